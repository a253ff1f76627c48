"""The steps that follow a goal: set, checked, halted and ended."""

from msgspec.structs import replace

from console.judge.timeline import progress, tally
from console.judge.timeline.state import LoopState
from console.model import events
from console.model.base import Status
from console.model.events import Event
from console.model.goal import Goal, GoalKind, GoalOutcome, RalphFile
from console.model.session import Ending, Fault, Origin, Session, SinceLastArm, Turn

_SAME_MOMENT = 2
_PASSING_FAULTS = (Fault.OTHER, Fault.QUOTA)


def _open_goal(state: LoopState, kind: GoalKind) -> Goal | None:
    goal = state.goal
    return goal if goal and goal.is_open and goal.kind is kind else None


def _gives_way(state: LoopState, kind: GoalKind) -> bool:
    """A session can run both kinds at once. We then follow /goal, as nothing but its records shows it."""
    return kind is GoalKind.RALPH and _open_goal(state, GoalKind.GOAL) is not None


def _go_on(state: LoopState, goal: Goal) -> None:
    """For a goal, this is what arming a wake is for another loop."""
    state.goal = goal
    state.fatal_turn = None
    state.since_last_arm = SinceLastArm()


def _ended(goal: Goal, outcome: GoalOutcome, event: Event, reason: str = "") -> Goal:
    return replace(goal, outcome=outcome, outcome_at=event.at, outcome_offset=event.offset, reason=reason)


def goal_known(state: LoopState, event: events.GoalKnown) -> None:
    state.goal = event.goal


def goal_set(state: LoopState, event: events.GoalSet) -> None:
    known = _open_goal(state, GoalKind.GOAL)
    is_restated = known is not None and known.text == event.text  # as after each compaction
    if not (is_restated or _gives_way(state, event.kind)):
        _go_on(state, Goal(event.kind, event.text, event.at, event.offset))


def turn_began(state: LoopState, event: events.TurnBegan) -> None:
    goal = state.goal
    if goal and goal.is_open and event.prompt.startswith("/goal "):
        _go_on(state, Goal(goal.kind, goal.text, event.at, event.offset))
    elif goal and goal.halt:
        state.goal = replace(goal, halt=None)


def goal_unmet(state: LoopState, event: events.GoalUnmet) -> None:
    if _gives_way(state, event.kind):
        return
    goal = _open_goal(state, event.kind) or Goal(event.kind, event.text, event.at, event.offset)
    if state.turn:  # a round that gets nowhere is known by the same signs as a turn
        began = max(goal.active_at, state.turn.started)
        last_round = replace(state.turn, started=began, origin=Origin.UNSTATED, ending=Ending.CLOSED)
        progress.turn_began(state.progress, last_round, Origin.UNSTATED)
    next_round = event.next_round or goal.round + 1
    _go_on(
        state, replace(goal, text=event.text or goal.text, round=next_round, checked_at=event.at, reason=event.reason)
    )
    tally.count_wake(state.tally, event.at)


def goal_halted(state: LoopState, event: events.GoalHalted) -> None:
    goal = state.goal
    if goal and goal.is_open and not (goal.halt and goal.halt.got_nowhere):
        state.goal = replace(goal, halt=event.halt)


def _has_just_failed_for_good(turn: Turn | None, at: float) -> bool:
    if turn is None or turn.error is None or at - turn.last_at > _SAME_MOMENT:
        return False
    return turn.error.needs_person or turn.error.fault not in _PASSING_FAULTS


def goal_ended(state: LoopState, event: events.GoalEnded) -> None:
    """The client clears a goal after a fatal error with the very record that a person's /goal clear leaves."""
    if _gives_way(state, event.kind):
        return
    goal = state.goal
    if goal is None or goal.kind is not event.kind:
        goal = Goal(event.kind, event.text, event.at, event.offset)
    outcome = event.outcome
    if outcome is GoalOutcome.CLEARED and _has_just_failed_for_good(state.turn, event.at):
        outcome = GoalOutcome.DROPPED
    state.goal = _ended(replace(goal, text=event.text or goal.text), outcome, event, event.reason)


def hooks_passed(state: LoopState, event: events.HooksPassed) -> None:
    """Ralph's hook lets a turn end in silence once its state file has gone."""
    if goal := _open_goal(state, GoalKind.RALPH):
        state.goal = _ended(goal, GoalOutcome.CLEARED, event)


def conversation_cleared(state: LoopState, event: events.ConversationCleared) -> None:
    """/clear takes a goal with it. It leaves Ralph's file behind, under the old id."""
    goal = state.goal
    if goal and goal.is_open:
        outcome = GoalOutcome.STRANDED if goal.kind is GoalKind.RALPH else GoalOutcome.CLEARED
        state.goal = _ended(goal, outcome, event)


def with_ralph_file(recorded: Goal | None, file: RalphFile) -> Goal | None:
    """The goal of a session whose state file is there. While it is, the loop is not over, whatever the records say."""
    if recorded and recorded.is_open and recorded.kind is GoalKind.GOAL:
        return recorded
    goal = Goal(GoalKind.RALPH, "", file.there_since)
    if recorded and recorded.kind is GoalKind.RALPH and recorded.active_at >= file.there_since - _SAME_MOMENT:
        goal = recorded
    if goal.outcome is not GoalOutcome.STRANDED:
        goal = replace(goal, outcome=GoalOutcome.OPEN, outcome_at=0, outcome_offset=0, reason="")
    if file.status is not Status.PRESENT:
        return goal
    return replace(goal, text=file.prompt, set_at=file.started or goal.set_at, round=file.round)


def without_ralph_file(session: Session) -> Goal | None:
    """Nothing records when a file was removed, so the loop is taken to have ended with its last round's turn."""
    goal = session.goal
    if goal is None or goal.kind is not GoalKind.RALPH or goal.is_over or goal.outcome is GoalOutcome.DROPPED:
        return goal
    turn = session.turn
    ended_at = goal.active_at
    if turn and turn.started <= goal.active_at:
        ended_at = max(turn.last_at, ended_at)
    return replace(goal, outcome=GoalOutcome.CLEARED, outcome_at=ended_at, outcome_offset=session.last_offset)
