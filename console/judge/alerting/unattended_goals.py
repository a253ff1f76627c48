"""What a watcher leaves to a person, of a goal or a Ralph loop. Any message sets one going, so none is a mere check."""

from console.judge.alerting import unattended
from console.model.goal import Goal, GoalOutcome
from console.model.session import Origin, Turn
from console.model.status import AgentStatus
from console.model.verdict import Cause


def _why_the_stop_stands(goal: Goal, turn: Turn | None, cause: Cause | None) -> str:
    if goal.outcome is GoalOutcome.DROPPED:
        return "its goal was dropped, and only a person sets one"
    if goal.outcome is GoalOutcome.STRANDED:
        return "someone gave its session a new id, perhaps to stop it"
    if goal.halt and goal.halt.got_nowhere:
        return "the client stopped it for getting nowhere"
    if cause is Cause.WAKE_CANCELLED:
        return "someone interrupted it, perhaps on purpose"
    if cause is not Cause.NO_REARM:
        return ""
    if goal.halt:
        return "the client paused it"
    if turn and turn.origin is Origin.REVIVE and goal.checked_at < turn.started:
        return "it was woken once, and stopped short again"
    return ""


def left_to_a_person(status: AgentStatus) -> str:
    session = status.seen.session
    if session is None or session.goal is None:
        return "its transcript cannot be read"
    stop = status.before_its_client_went or status.verdict
    return _why_the_stop_stands(session.goal, session.turn, stop.cause) or unattended.left_to_a_person(status)
