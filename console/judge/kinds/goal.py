"""A loop that a Stop hook keeps going: /goal, or Ralph. The rules at the foot of this file are tried in order."""

from collections.abc import Iterator

from msgspec.structs import replace

from console.judge import reach
from console.judge.case import Case, RuleSet, Sight, first_verdict
from console.judge.findings import checks, stagnation
from console.judge.kinds import plain
from console.judge.rules import blindness, errors, goals, nowhere, process, runaway, turns, waits
from console.judge.timeline.goals import with_ralph_file
from console.model.goal import GoalKind, GoalOutcome
from console.model.keys import Action
from console.model.observation import Observation
from console.model.session import TaskKind
from console.model.status import AgentStatus
from console.model.text import safe_line
from console.model.verdict import Code, Finding, State, Verdict


def idled_for_a_task(case: Case) -> Verdict | None:
    """Ralph's hook sends on an agent that only waits, until the client stops that. A task's notice restarts it."""
    if goals.got_nowhere(case) is None:
        return None
    return waits.fairy_wait(case) or plain.task_wait(case)


def long_wait(case: Case, verdict: Verdict) -> Iterator[Finding]:
    if verdict.state is not State.ON_CALL or case.loop.running(TaskKind.FAIRY):
        return
    began = min((task.started for task in case.loop.tasks), default=case.loop.last_turn_at)
    if case.passed(began + case.limits.quiet_turn):
        yield Finding(Code.NO_HEARTBEAT, "Its goal is not checked while a command runs, and this one may never end.")


def _as_it_was(seen: Observation, at: float) -> Observation:
    file = seen.ralph
    if file is None or seen.session is None or at < file.there_since:
        return replace(seen, ralph=None)
    return replace(seen, session=replace(seen.session, goal=with_ralph_file(seen.session.goal, file)))


def _handoff(seen: Observation) -> Iterator[str]:
    goal = seen.session.goal if seen.session else None
    if goal is None:
        return
    yield f"{'Task' if goal.kind is GoalKind.RALPH else 'Goal'}, in round {goal.round:,}: {safe_line(goal.text, 1000)}"
    if goal.reason:
        yield f"Last check: {goal.reason}"


def _sight(seen: Observation) -> Sight:
    return Sight(seen=("its state file",) if seen.ralph and not seen.ralph.why else ())


def _out_of_reach(status: AgentStatus) -> tuple[Action, ...]:
    """Only a typed command clears a goal, or sets it again."""
    actions = reach.out_of_reach(status)
    goal = status.goal
    if goal is None or goal.kind is GoalKind.RALPH or status.seen.reach is None or status.seen.reach.pane:
        return actions
    if goal.outcome is GoalOutcome.DROPPED:
        return (*actions, Action.REVIVE)
    return (*actions, Action.END) if goal.is_open and not status.verdict.state.troubled else actions


_WITH_A_GOAL = RuleSet(
    rules=(
        process.twin,
        blindness.transcript_is_cut,
        goals.over,
        goals.state_file_unusable,
        runaway.wake_storm,
        runaway.over_budget,
        goals.dropped,
        process.client_stopped,
        process.waiting_on_person,
        process.process_gone,
        process.heir_unknown,
        goals.stranded,
        blindness.transcript_is_behind,
        nowhere.spinning,
        nowhere.compacting_in_circles,
        errors.failing_turns,
        turns.hung_turn,
        goals.last_round,
        turns.working,
        waits.queue_is_stuck,
        turns.between_turns,
        goals.api_error,
        goals.check_is_retried,
        goals.woken_anyway,
        idled_for_a_task,
        goals.got_nowhere,
        goals.interrupted,
        goals.waits_for_a_task,
        goals.restarted,
        goals.stopped_short,
    ),
    checks=(long_wait, checks.fairies, stagnation.findings, checks.sight),
    wake=goals.next_wake,
    as_it_was=_as_it_was,
    handoff=_handoff,
    sight=_sight,
    out_of_reach=_out_of_reach,
)


def _as_the_loop_that_it_runs(case: Case) -> Verdict:
    """One session can run /loop and later a goal, so each past moment is judged as what it then was."""
    session = case.loop.session
    return first_verdict(case, _WITH_A_GOAL if session and session.shown_goal else plain.RULES)


RULES = _WITH_A_GOAL._replace(rules=(_as_the_loop_that_it_runs,))
PLAIN_RULES = plain.RULES._replace(rules=(_as_the_loop_that_it_runs,))
