"""An agent's last hour, and its next wake, as one row of cells."""

from itertools import groupby
from operator import itemgetter

from console.model.history import History
from console.model.status import AgentStatus
from console.model.times import HOUR
from console.model.verdict import State
from console.views.tones import LOOKS, Line, Span, Tone, muted

PAST = 20  # cells
FUTURE = 6
STEP = HOUR / PAST
TITLE = "LAST HOUR".ljust(PAST + 1) + "NEXT".ljust(FUTURE)
_UNKNOWN = (" ", Tone.FAINT)
_REST = ("▁", Tone.FAINT)
_TURN = muted("▃")
_NOW = ("│", Tone.FAINT)
_DEATH = ("✖", Tone.BAD)
_DARK = ("·", Tone.BAD)


def _joined(cells: list[Span]) -> Line:
    return tuple(("".join(sign for sign, _ in run), tone) for tone, run in groupby(cells, itemgetter(1)))


EMPTY = _joined([_UNKNOWN] * PAST + [_NOW] + [_UNKNOWN] * FUTURE)


def around_now(status: AgentStatus, now: float) -> Line:
    """Cells are fixed in time, so the strip scrolls and does not flicker."""
    return _joined([*_past(status, now), _NOW, *_future(status, now)])


def _cell_of(at: float, now: float) -> int:
    return min(int(at // STEP) - int(now // STEP) + PAST - 1, PAST - 1)


def _fill(cells: list[Span], first: int, last: int, sign: Span) -> None:
    for index in range(max(first, 0), last + 1):
        cells[index] = sign


def _draw_turns(cells: list[Span], past: History, now: float) -> None:
    for began, ended in past.runs:
        _fill(cells, _cell_of(began, now), _cell_of(now if ended >= past.recent[-1].ended else ended, now), _REST)
    for span in past.recent:
        if span.state is State.WORKING:
            _fill(cells, _cell_of(span.began, now), _cell_of(span.ended, now), _TURN)
        if span.turn:
            _fill(cells, _cell_of(span.turn.at, now), _cell_of(span.turn.at, now), _TURN)


def _draw_trouble(cells: list[Span], state: State, first: int, last: int) -> None:
    _fill(cells, first, last, _lasting(state, begins=False))
    _fill(cells, first, first, _lasting(state, begins=True))


def _past(status: AgentStatus, now: float) -> list[Span]:
    """Turns as blocks on a line; a trouble as its glyph, and the dark after a death as dots."""
    cells = [_UNKNOWN] * PAST
    if status.past:
        _draw_turns(cells, status.past, now)
        for incident in (*status.past.holdups, *status.past.deaths):
            first = _cell_of(incident.began, now)
            ended = max(status.verdict.since or 0, incident.ended) if incident.lasting else incident.ended
            _draw_trouble(cells, incident.state, first, max(_cell_of(ended, now) - 1, first))
    verdict = status.verdict
    if verdict.since is None or verdict.state in (State.SLEEPING, State.ON_CALL):
        return cells
    first = _cell_of(verdict.since, now)
    if verdict.state is State.WORKING:
        _fill(cells, first, PAST - 1, _TURN)
    elif verdict.state.troubled:
        _draw_trouble(cells, verdict.state, first, PAST - 1)
    else:
        _fill(cells, first + 1, PAST - 1, _lasting(verdict.state, begins=False))
    return cells


def _lasting(state: State, *, begins: bool) -> Span:
    if state is State.OFF:
        return _UNKNOWN
    if state is State.DEAD:
        return _DEATH if begins else _DARK
    return LOOKS[state] if state.rank <= State.LATE.rank else muted(LOOKS[state][0])


def _future(status: AgentStatus, now: float) -> list[Span]:
    """A ring where the wake is due, or an arrow if that is further off."""
    cells = [_UNKNOWN] * FUTURE
    if status.wake and not status.verdict.state.troubled:
        ahead = max(int(status.wake.due // STEP) - int(now // STEP), 0)
        cells[min(ahead, FUTURE - 1)] = ("◦", Tone.STRONG) if ahead < FUTURE else muted("→")
    return cells
