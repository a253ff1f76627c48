"""An agent's last hour, and its next wake, as one row of cells."""

from itertools import groupby
from operator import itemgetter

from console.model.report import Report
from console.model.times import HOUR
from console.model.verdict import State
from console.views.tones import LOOKS, Line, Span, Tone, muted

PAST, FUTURE = 20, 6  # cells
STEP = HOUR / PAST
TITLE = "LAST HOUR".ljust(PAST + 1) + "NEXT".ljust(FUTURE)
_UNKNOWN, _REST, _TURN, _NOW = (" ", Tone.FAINT), ("▁", Tone.FAINT), muted("▃"), ("│", Tone.FAINT)
_DEATH, _DARK = ("✖", Tone.BAD), ("·", Tone.BAD)


def _joined(cells: list[Span]) -> Line:
    return tuple(("".join(sign for sign, _ in run), tone) for tone, run in groupby(cells, itemgetter(1)))


EMPTY = _joined([_UNKNOWN] * PAST + [_NOW] + [_UNKNOWN] * FUTURE)


def around_now(report: Report, now: float) -> Line:
    """Cells are fixed in time, so the strip scrolls and does not flicker."""
    return _joined([*_past(report, now), _NOW, *_future(report, now)])


def _past(report: Report, now: float) -> list[Span]:
    """Turns as blocks on a line; a trouble as its glyph, and the dark after a death as dots."""
    session, verdict = report.seen.session, report.verdict
    first = int(now // STEP) - PAST + 1

    def cell(at: float) -> int:
        return min(int(at // STEP) - first, PAST - 1)

    known = cell(session.known_since) if session and session.known_since else PAST
    cells = [_REST if index >= known else _UNKNOWN for index in range(PAST)]
    turns = list(session.busy) if session else []
    if verdict.state is State.WORKING and verdict.since:
        turns.append((verdict.since, now))
    for began, ended in turns:
        for index in range(max(cell(began), 0), cell(ended) + 1):
            cells[index] = _TURN
    on_call = report.seen.marker and report.seen.marker.on_call
    for began, ended in (*(session.dark if session and not on_call else ()), *report.deaths):
        for index in range(max(cell(began), 0), max(cell(ended), cell(began) + 1)):
            cells[index] = _DEATH if index == cell(began) else _DARK
    if verdict.since and verdict.state not in (State.WORKING, State.SLEEPING, State.ON_CALL):
        start = cell(verdict.since) if verdict.state.troubled else cell(verdict.since) + 1
        for index in range(max(start, 0), PAST):
            cells[index] = _lasting(verdict.state, begins=index == start)
    return cells


def _lasting(state: State, *, begins: bool) -> Span:
    if state is State.OFF:
        return _UNKNOWN
    if state is State.DEAD:
        return _DEATH if begins else _DARK
    return LOOKS[state] if state.rank <= State.LATE.rank else muted(LOOKS[state][0])


def _future(report: Report, now: float) -> list[Span]:
    """A ring where the wake is due, or an arrow if that is further off."""
    cells = [_UNKNOWN] * FUTURE
    if report.wake and not report.verdict.state.troubled:
        ahead = max(int(report.wake.due // STEP) - int(now // STEP), 0)
        cells[min(ahead, FUTURE - 1)] = ("◦", Tone.STRONG) if ahead < FUTURE else muted("→")
    return cells
