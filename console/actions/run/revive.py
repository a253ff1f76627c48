"""Reviving a run: a round at once if its wrapper waits, and a new wrapper if that is gone."""

import sys

from console.actions.context import ActionContext
from console.actions.plans import hold_to
from console.actions.run import wrapper
from console.actions.waiting import wait_for
from console.host import writing
from console.host.files import Look
from console.model.action import Outcome, PlanRevive, Result, Revive, TryResuming, TryTyping, refused
from console.model.base import Refusal
from console.model.terminal import Plan
from console.model.verdict import State
from console.sources.run.folder import REFUSAL_FILE
from console.sources.run.start import RunStart, restartable

_SUCCESSOR = "console.loop.run.again"
_START_WAIT = 40


def _by_hand(context: ActionContext) -> str:
    plan = wrapper.run_of(context).plan
    where = f" in {plan.folder}" if plan else ""
    return f"Run `engram-console run` again{where}, with the same --name, and it takes this one's place."


def _not_started(context: ActionContext, why: str, *details: str) -> Outcome:
    return refused(f"its wrapper is gone, and was not started again: {why}", *details, _by_hand(context))


def _lacking(context: ActionContext, start: RunStart, *, for_later: bool = False) -> list[str]:
    """The variables whose values are not stored, and that a new wrapper would not be given."""
    needed = sorted(start.environment.checks)
    if not needed:
        return []
    if not start.tmux_socket:
        return context.host.panes.lacking_in_no_pane(needed, for_later=for_later)
    ending = start.process.pid if for_later else None
    return context.host.panes.lacking(start.tmux_socket, _session(start), needed, ending)


def _session(start: RunStart) -> str:
    return start.tmux_session or start.name


def _doubt(lacking: list[str]) -> str:
    return f"its wrapper had {' and '.join(lacking)}, which a new one would lack"


def _fix(lacking: list[str]) -> str:
    return f"export {' and '.join(lacking)} in its login profile, or start the run without"


def _check_needs_it(context: ActionContext) -> None:
    state = context.status.verdict.state
    end = wrapper.run_of(context).progress.end
    if state in (State.OFF, State.STOPPING) or (end and end.is_over):
        raise Refusal("its run is over; start another with `engram-console run`")
    if state not in (State.DEAD, State.BLOCKED, State.STUCK, State.LATE):
        raise Refusal(f"it is {state}, and needs no reviving")


def _planned_restart(start: RunStart, lacking: list[str]) -> Outcome:
    doubts = (_doubt(lacking),) if lacking else ()
    plan = Plan(command=start.plan.command, folder=start.plan.folder, doubts=doubts)
    where = "in a new tmux window" if start.tmux_socket else "with no terminal"
    details = (f"In {plan.folder}, repeat: {start.plan.command_line}", *(f"Take care: {each}." for each in doubts))
    return Outcome(f"Its wrapper is gone. It will be started again, {where}:", details=details, plan=plan)


def plan_revive(context: ActionContext, request: PlanRevive) -> Outcome:
    _check_needs_it(context)
    if context.status.client:
        return wrapper.plan_round(context)
    try:
        start = restartable(wrapper.folder_of(context))
    except Refusal as error:
        return _not_started(context, str(error))
    lacking = _lacking(context, start)
    if lacking and request.unattended:
        return _left_to_a_person(context, lacking)
    return _planned_restart(start, lacking)


def _left_to_a_person(context: ActionContext, lacking: list[str]) -> Outcome:
    why = f"{_doubt(lacking)}. Run `revive` without --yes to decide"
    return _not_started(context, why, f"For next time: {_fix(lacking)}.")


def revive(context: ActionContext, request: Revive) -> Outcome:
    """Only a person who has read the plan may accept its doubts."""
    is_unread = request.agreed is None or request.unattended
    planned = plan_revive(context, PlanRevive(request.resume, unattended=is_unread))
    if planned.plan is None:
        return planned
    hold_to(request.agreed, planned.plan)
    if context.status.client:
        return wrapper.begin_round(context)
    if request.resume is None:
        raise Refusal("its wrapper has just gone; look again")
    start = restartable(wrapper.folder_of(context))
    return _restart(context, start, _lacking(context, start) if planned.plan.doubts else [])


def _restart(context: ActionContext, start: RunStart, may_lack: list[str]) -> Outcome:
    """The new wrapper reads its command from the record, so no shell ever sees that."""
    folder = wrapper.folder_of(context)
    writing.remove(f"{folder}/{REFUSAL_FILE}")
    command = (sys.executable, "-P", "-m", _SUCCESSOR, folder, *may_lack)
    if start.tmux_socket:
        pane = context.host.panes.open(start.tmux_socket, _session(start), start.plan.folder, command)
        where = f"in tmux pane {pane.id}"
    else:
        context.host.panes.start_in_no_pane(start.plan.folder, command)
        where = "with no terminal"
    arrival = wait_for(context, lambda: _arrival(context, where), _START_WAIT)
    return arrival or Outcome(f"a wrapper was started {where}, and gave no sign in {_START_WAIT} s", Result.UNKNOWN)


def _arrival(context: ActionContext, where: str) -> Outcome | None:
    refusal = Look(0).text(f"{wrapper.folder_of(context)}/{REFUSAL_FILE}")
    if refusal:
        return _not_started(context, refusal)
    before = [client.started for client in context.seen.clients]
    if any(client.started not in before for client in context.look_again().seen.clients):
        return Outcome(f"revived: its wrapper was started again, {where}")
    return None


def try_typing(context: ActionContext, _: TryTyping) -> Outcome:
    return Outcome("its wrapper would be asked for a round")


def try_resuming(context: ActionContext, _: TryResuming) -> Outcome:
    """A detail is the fix for a refusal."""
    try:
        start = restartable(wrapper.folder_of(context))
    except Refusal as error:
        return refused(str(error), "end it, mend that, and start the run again")
    lacking = _lacking(context, start, for_later=True)
    if lacking:
        return refused(_doubt(lacking), _fix(lacking))
    return Outcome(f"would repeat {start.plan.command_line} in {start.plan.folder}.")
