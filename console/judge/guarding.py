"""Whether the guard asks a loop, at the end of a turn, to arm a wake. The verdict decides, by the loop's own rules."""

from console.judge.case import Case, RuleSet, first_verdict
from console.judge.situation import SLOW_WRITE
from console.model.memory import Memory
from console.model.observation import Observation
from console.model.session import Origin, Session, Turn, WakeOutcome
from console.model.settings import AgentSettings, Limits
from console.model.verdict import Cause, State, Verdict

_NOTHING_ARMED = (Cause.NO_REARM, Cause.WAKE_LOST, Cause.WAKE_CANCELLED)
_SETTLED = SLOW_WRITE + 1  # by then, no rule waits for a further record


def coming_verdict(rules: RuleSet, seen: Observation, now: float) -> Verdict:
    """What the console will say once the end of the turn has sunk in. `seen` shows that turn as over."""
    return first_verdict(Case(seen, Memory(), AgentSettings(), Limits(), now + _SETTLED), rules)


def should_ask(seen: Observation, verdict: Verdict) -> bool:
    session = seen.session
    if session is None or session.turn is None:
        return False
    if verdict.state is not State.DEAD or verdict.cause not in _NOTHING_ARMED:
        return False
    if _has_been_asked(session, session.turn):
        return False
    if seen.marker:
        return not _has_stopped_itself(session, seen.marker.activated or 0)
    return _is_self_paced(session) and _is_the_loops_turn(session, session.turn, verdict)


def _has_been_asked(session: Session, turn: Turn) -> bool:
    """A revive tells the loop to go on, so what it answered before that no longer stands."""
    since = session.since_last_arm
    if turn.origin is Origin.REVIVE:
        return since.asked_at >= turn.started
    return since.was_asked


def _has_stopped_itself(session: Session, declared_at: float) -> bool:
    wake = session.wake
    return wake is not None and wake.outcome is WakeOutcome.STOPPED and wake.outcome_at >= declared_at


def _is_self_paced(session: Session) -> bool:
    if session.loop_asked:
        return True
    return session.wake is not None and session.wake.outcome is not WakeOutcome.STOPPED


def _is_the_loops_turn(session: Session, turn: Turn, verdict: Verdict) -> bool:
    """With no marker to say that the loop goes on, a person who talks to its session has taken it over."""
    person_wrote = session.since_last_arm.person_wrote
    if turn.origin in (Origin.WAKE, Origin.REVIVE) or session.loop_typed_at >= turn.started:
        return not (person_wrote and (session.human_at or 0) >= turn.started)
    return turn.origin is Origin.NOTICE and verdict.cause is Cause.NO_REARM and not person_wrote
