"""Rules for a loop that is alive, and gets nowhere."""

from console.judge.case import Case, make_verdict
from console.model.keys import Action
from console.model.progress import Streak
from console.model.session import Origin
from console.model.times import MINUTE, span
from console.model.verdict import Cause, State, Verdict

TURNS_IN_A_SPIN = 20
NOTICES_IN_A_SPIN = 60  # a monitor can have a burst of news, none of which calls for work
TIMES_ITS_PACE = 10
USUAL_GAP_OF_A_SPIN = 20  # seconds, for a loop that has no pace
COMPACTIONS_IN_A_SPIRAL = 5
_SHORTEST_PAUSE = 15  # seconds without a turn, after which a spin is over


def _is_a_spin(case: Case, turns: Streak, origin: Origin) -> bool:
    if origin is Origin.NOTICE:
        return turns.count >= NOTICES_IN_A_SPIN and turns.usual_gap <= USUAL_GAP_OF_A_SPIN
    longest_gap: float = USUAL_GAP_OF_A_SPIN
    if case.marker and case.marker.declared and not case.marker.on_call:
        longest_gap = min(case.marker.cadence / TIMES_ITS_PACE, MINUTE)
    return turns.count >= TURNS_IN_A_SPIN and turns.usual_gap <= longest_gap


def spinning(case: Case) -> Verdict | None:
    session = case.loop.session
    if session is None or session.turn is None or case.loop.gone:
        return None
    turns = session.stagnation.empty_turns
    if turns is None or not _is_a_spin(case, turns, session.turn.origin):
        return None
    if case.passed(turns.last_at + max(4 * turns.usual_gap, _SHORTEST_PAUSE)):
        return None
    summary = f"Its last {turns.count:,} turns did no work, and came in {span(turns.last_at - turns.since)}."
    evidence = case.loop.at_last_turn("the newest of those turns")
    return make_verdict(State.RUNAWAY, Cause.SPINNING, turns.since, evidence, summary=summary)


def compacting_in_circles(case: Case) -> Verdict | None:
    session = case.loop.session
    compactions = session.stagnation.compactions if session else None
    if compactions is None or compactions.count < COMPACTIONS_IN_A_SPIRAL or case.loop.open_turn is None:
        return None
    return make_verdict(
        State.STUCK,
        Cause.NO_PROGRESS,
        compactions.since,
        case.loop.at_last_turn("the turn's newest record"),
        summary=f"Its turn has compacted {compactions.count:,} times in a row, with no new work between them.",
        advice="Interrupt it. Then have it read less at once, or run /clear in its terminal.",
        remedy=Action.INTERRUPT,
    )
