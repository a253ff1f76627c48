"""Rules for a loop that cannot be seen, or whose transcript cannot be believed."""

from console.judge.case import Case, make_verdict
from console.judge.situation import SLOW_WRITE, WELL_AFTER
from console.model.session import (
    Activity,
    Session,
)
from console.model.times import MINUTE, clock
from console.model.verdict import Cause, State, Verdict


def blind(case: Case) -> Verdict | None:
    blindness = case.seen.blind
    if blindness is None:
        return None
    cause = Cause.UNREACHABLE if blindness.unreachable else Cause.UNREADABLE
    advice = "Check its path, in --home or the settings." if blindness.misplaced else ""
    return make_verdict(State.UNKNOWN, cause, None, summary=blindness.why.rstrip(".") + ".", advice=advice)


def _is_shorter_than_it_was(case: Case, session: Session) -> bool:
    known = case.memory.read_up_to
    if known is None or known.session != session.id or session.last_offset >= known.offset:
        return False
    return (session.last_at or 0) <= known.at and case.passed(known.at + SLOW_WRITE)


def _stops_in_mid_turn(case: Case) -> bool:
    """However a turn that the model has answered ends, its client records that."""
    loop = case.loop
    turn = loop.last_turn
    if turn is None or turn.ending or not turn.replied or turn.started < loop.started:
        return False
    if loop.client is None or loop.recorded_turn:
        return False
    return loop.wake is None or loop.client.activity_at > turn.last_at + WELL_AFTER


def transcript_is_cut(case: Case) -> Verdict | None:
    """A transcript only grows. What is left of one would pass for a loop that has ended, died or is well."""
    session = case.loop.session
    if session is None or not (_is_shorter_than_it_was(case, session) or _stops_in_mid_turn(case)):
        return None
    summary = "Its transcript was cut short, so it no longer shows how the loop stands."
    advice = "Look at its terminal. We can see it again after its next turn."
    evidence = case.loop.at(session.last_offset, "the last record that is left")
    return make_verdict(State.UNKNOWN, Cause.UNREADABLE, None, evidence, summary=summary, advice=advice)


def _weak_signs_of_work(case: Case, session: Session) -> dict[str, float]:
    """These have other causes too, so they count only where a wake has come due and no turn or task was under way."""
    wake = case.loop.wake
    if wake is None or session.turn is None or session.turn.ending is None or session.tasks:
        return {}
    signs = {"a subagent wrote": session.subagent_at or 0}
    client = case.loop.client
    if client and client.activity is Activity.IDLE and client.activity_at > client.started + MINUTE:
        signs["it went idle"] = client.activity_at
    return {sign: at for sign, at in signs.items() if at >= wake.due}


def _signs_of_work(case: Case, session: Session) -> dict[str, float]:
    """What shows, outside the transcript, that its session did something, and when."""
    signs = {"its Stop hook ran": session.hook_at or 0}
    if case.loop.client:
        signs["a person sent it a prompt"] = case.loop.client.prompted_at
    return signs | _weak_signs_of_work(case, session)


def transcript_is_behind(case: Case) -> Verdict | None:
    """A transcript can stop growing while its session works on. What it says is then no guide."""
    loop = case.loop
    session = loop.session
    if session is None or not session.last_at or loop.gone:
        return None
    signs = _signs_of_work(case, session)
    sign = max(signs, key=signs.__getitem__)
    if signs[sign] < session.last_at + WELL_AFTER or loop.just_now(signs[sign]) or loop.client_just_stirred:
        return None
    ended = clock(session.last_at, case.now)
    summary = f"Its transcript has stopped growing: it ends at {ended}, but {sign} at {clock(signs[sign], case.now)}."
    advice = "Look at its terminal. Until the client saves its transcript again, we cannot see its wake."
    evidence = loop.at(session.last_offset, "the last record")
    return make_verdict(State.UNKNOWN, Cause.NO_EVIDENCE, None, evidence, summary=summary, advice=advice)
