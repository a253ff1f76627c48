"""The console's side of `end` and its undo: what must be in the journal, before and after the agent's side acts."""

from msgspec.structs import replace

from console.fleet.operating.dispatcher import Dispatcher
from console.model.action import EndLoop, Outcome, PlanEnd, Result, SavedFile, StopLoop, UndoEnd, refused
from console.model.base import Refusal
from console.model.keys import Action
from console.model.memory import End, Memory
from console.model.status import AgentStatus
from console.model.terminal import Plan


def _has_vanished(agent: AgentStatus) -> bool:
    return agent.seen.blind is not None and agent.seen.blind.vanished


def plan_end(dispatcher: Dispatcher, agent: AgentStatus, jobs: tuple[str, ...]) -> Outcome:
    if obstacle := dispatcher.obstacle(agent, Action.END):
        return refused(obstacle)
    if _has_vanished(agent):
        return Outcome("Its files are gone. Ending it takes it off the list, until they are back.")
    return dispatcher.ask(agent, PlanEnd(jobs))


def end(dispatcher: Dispatcher, agent: AgentStatus, agreed: Plan | None, jobs: tuple[str, ...]) -> Outcome:
    planned = plan_end(dispatcher, agent, jobs)
    if not planned.done:
        outcome = planned
    elif _has_vanished(agent):
        outcome = dispatcher.stored(agent, lambda memory: replace(memory, running_as=""), Outcome("taken off the list"))
    elif planned.plan:
        outcome = _stop_at_its_prompt(dispatcher, agent, StopLoop(agreed, jobs), planned.spared_jobs)
    else:
        outcome = _remove_markers(dispatcher, agent, planned.saved)
    return dispatcher.logged(agent, "end", outcome)


def _stop_at_its_prompt(
    dispatcher: Dispatcher, agent: AgentStatus, request: StopLoop, spared: tuple[str, ...]
) -> Outcome:
    """The stop is remembered first, so that no watcher takes the cancelled wake for a death."""
    fleet = dispatcher.fleet
    began = fleet.now()
    noted = dispatcher.stored(agent, lambda memory: replace(memory, stopped_at=began, spared_jobs=spared), Outcome(""))
    if not noted.done:
        return noted
    outcome = dispatcher.ask(agent, request)
    if outcome.done:
        fleet.amend(agent.key, lambda memory: replace(memory, stopped_at=outcome.at, spared_jobs=outcome.spared_jobs))
    else:
        fleet.amend(agent.key, lambda memory: replace(memory, stopped_at=0))
    return outcome


def _remove_markers(dispatcher: Dispatcher, agent: AgentStatus, markers: tuple[SavedFile, ...]) -> Outcome:
    """They are in the journal before they are removed, so no end is ever beyond undoing."""
    journal = dispatcher.fleet.journal
    try:
        copy = journal.save_markers(agent.key, markers) if markers else None
    except Refusal as error:
        return refused(f"nothing was ended: {error}")
    outcome = dispatcher.ask(agent, EndLoop(markers))
    if outcome.ended:
        return _remember_end(dispatcher, agent, outcome)
    if copy and outcome.result is Result.REFUSED:
        journal.settle_markers(copy, restored=False)
    return outcome


def _remember_end(dispatcher: Dispatcher, agent: AgentStatus, outcome: Outcome) -> Outcome:
    def change(memory: Memory) -> Memory:
        ours = End(outcome.at, ours=True, activated=outcome.activated, stamp=outcome.stamp)
        return replace(memory, end=ours, declared=False)

    if agent.seen.found_by_sweep:  # a plain loop has no marker to remove, so its end is only in the journal
        return dispatcher.stored(agent, change, outcome)
    dispatcher.fleet.amend(agent.key, change)
    return outcome


def undo(dispatcher: Dispatcher, agent: AgentStatus) -> Outcome:
    fleet = dispatcher.fleet
    if obstacle := dispatcher.obstacle(agent, Action.UNDO):
        return refused(obstacle)
    saved = fleet.journal.saved_markers(agent.key)
    if saved is None:
        nothing = "no loop of this agent was ended from here, so there is nothing to undo"
        return refused(fleet.journal.trouble or nothing)
    copy, markers = saved
    last_end = dispatcher.memory_of(agent).end
    disowned = replace(last_end, ours=False) if last_end else None  # the marker that comes back is no zombie
    fleet.amend(agent.key, lambda memory: replace(memory, end=disowned))
    outcome = dispatcher.ask(agent, UndoEnd(markers))
    if outcome.result is Result.REFUSED:
        fleet.amend(agent.key, lambda memory: replace(memory, end=last_end))
    elif outcome.done:
        fleet.journal.settle_markers(copy, restored=True)
    return dispatcher.logged(agent, "undo", outcome)
