"""A timeline drawn as lanes on one time axis."""

import math
from typing import NamedTuple

from console.model.history import Incident, LineKind, StoryLine
from console.model.times import DAY, HOUR, MINUTE, clock, span
from console.model.verdict import State
from console.views.incidents import length_words, look_of
from console.views.tones import LOOKS, Line, Span, Tone, muted

LABEL = 9
LANES = ("turns", "wakes", "fairies", "monitors", "presence")
TURNS, WAKES, FAIRIES, MONITORS, PRESENCE = range(len(LANES))
_BLANK = (" ", Tone.PLAIN)
_LEAST_BETWEEN_TICKS = 14  # columns


class Mark(NamedTuple):
    lane: int
    point: Span
    stretch: Span | None = None  # drawn from the event to its end


MARKS = {
    LineKind.TURN: Mark(TURNS, ("█", Tone.BUSY), ("█", Tone.BUSY)),
    LineKind.FIRE: Mark(TURNS, ("█", Tone.BUSY), ("█", Tone.BUSY)),
    LineKind.HUMAN: Mark(PRESENCE, ("●", Tone.STRONG)),
    LineKind.END: Mark(TURNS, ("█", Tone.BUSY)),
    LineKind.ERROR: Mark(TURNS, ("!", Tone.BAD)),
    LineKind.COMPACTION: Mark(TURNS, ("≈", Tone.WARN)),
    LineKind.MARKER: Mark(TURNS, ("▪", Tone.MUTED)),
    LineKind.PROCESS: Mark(TURNS, ("↑", Tone.STRONG)),
    LineKind.ARM: Mark(WAKES, ("┝", Tone.GOOD), ("━", Tone.GOOD)),
    LineKind.FALLBACK: Mark(WAKES, ("~", Tone.WARN), ("┅", Tone.WARN)),
    LineKind.CANCEL: Mark(WAKES, ("×", Tone.BAD)),
    LineKind.STOP: Mark(WAKES, ("×", Tone.MUTED)),
    LineKind.FAIRY: Mark(FAIRIES, ("┝", Tone.BUSY), ("━", Tone.BUSY)),
    LineKind.FAIRY_END: Mark(FAIRIES, ("┥", Tone.BUSY)),
    LineKind.MONITOR: Mark(MONITORS, ("├", Tone.MUTED), ("─", Tone.MUTED)),
    LineKind.MONITOR_END: Mark(MONITORS, ("┤", Tone.MUTED)),
    LineKind.PRESENCE: Mark(PRESENCE, ("●", Tone.STRONG), ("━", Tone.STRONG)),
}
_TICKS = (10, 30, MINUTE, 300, 600, 900, 1800, HOUR, 2 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY)


def _lane_of(state: State) -> int:
    return WAKES if state is State.DEAD else TURNS


def mark_of(event: StoryLine) -> Mark:
    """A verdict's text begins with its state, whose glyph it takes. One that has ended is dim."""
    if event.what is not LineKind.VERDICT:
        return MARKS[event.what]
    state = State(event.text.partition(" ")[0])
    glyph, tone = LOOKS[state]
    return Mark(_lane_of(state), (glyph, Tone.MUTED if event.until else tone))


class Window(NamedTuple):
    start: float
    end: float

    def around(self, at: float) -> "Window":
        """Moved, if need be, to show that time."""
        margin = (self.end - self.start) / 10
        if at < self.start:
            shift = at - self.start - margin
        elif at > self.end:
            shift = at - self.end + margin
        else:
            return self
        return Window(self.start + shift, self.end + shift)

    def zoomed(self, factor: float, at: float) -> "Window":
        if not 20 <= (self.end - self.start) * factor <= 400 * DAY:
            return self
        return Window(at - (at - self.start) * factor, at + (self.end - at) * factor)


def opening_window(events: list[StoryLine], focus: float, until: float) -> Window:
    """Shows the time of interest, what led up to it, and all the silence since."""
    start = focus - max(40 * MINUTE, until - focus)
    turns = (event.at for event in events if event.what not in (LineKind.MARKER, LineKind.PROCESS, LineKind.VERDICT))
    start = max(start, min(min(turns, default=start), focus))
    return Window(min(start, until - MINUTE) - (until - start) / 50, until)


class _Canvas:
    """A row of cells for each lane, and two for the axis and its times."""

    def __init__(self, window: Window, now: float, columns: int) -> None:
        self._window = window
        self._now = now
        self._columns = columns
        self.lanes = [[_BLANK] * columns for _ in LANES]
        self.axis = [muted("─")] * columns
        self.times = [_BLANK] * columns

    def _column(self, at: float) -> int:
        start, end = self._window
        return math.floor((at - start) / (end - start) * (self._columns - 1))

    def _fill(self, row: list[Span], first: int, last: int, cell: Span) -> None:
        for index in range(max(first, 0), min(last + 1, self._columns)):
            row[index] = cell

    def put(self, row: list[Span], at: float, cell: Span) -> None:
        self._fill(row, self._column(at), self._column(at), cell)

    def stretch(self, lane: int, event: StoryLine, cell: Span) -> None:
        until = min(event.until or self._now, self._now)
        self._fill(self.lanes[lane], self._column(event.at), self._column(until), cell)

    def draw_incident(self, incident: Incident) -> None:
        glyph, tone = look_of(incident)
        if incident.lasting:
            ended = self._now
            last = self._column(ended)
        else:
            ended = incident.ended
            last = self._column(ended) - 1
            tone = Tone.MUTED
        row = self.lanes[_lane_of(incident.state)]
        first = max(self._column(incident.began), 0)
        last = min(last, self._columns - 1)
        self._fill(row, first, last, ("╌", tone))
        seconds = ended - incident.began
        for label in (f" {length_words(incident, seconds)} ", f" {span(seconds)} "):
            if len(label) < last - first:
                _write(row, (first + last - len(label)) // 2 + 1, label, tone)
                break
        self.put(row, incident.began, (glyph, tone))

    def draw_ticks(self) -> None:
        start, end = self._window
        step = next((tick for tick in _TICKS if self._column(start + tick) >= _LEAST_BETWEEN_TICKS), _TICKS[-1])
        for at in range(int(start // step + 1) * step, int(end), step):
            self.put(self.axis, at, muted("┬"))
            words = clock(at, self._now, seconds=step < MINUTE)
            first = self._column(at) - 2
            if 0 <= first <= self._columns - len(words):
                _write(self.times, first, words, Tone.MUTED)

    def lines(self) -> list[Line]:
        rows = [(label, row) for label, row in zip(LANES, self.lanes, strict=True) if _has_marks(row)]
        rows += [("", self.axis), ("", self.times)]
        return [(muted(label.ljust(LABEL)), *row) for label, row in rows]


def _write(row: list[Span], first: int, words: str, tone: Tone) -> None:
    row[first : first + len(words)] = [(letter, tone) for letter in words]


def _has_marks(row: list[Span]) -> bool:
    return any(glyph != " " for glyph, _ in row)


def draw(
    events: list[StoryLine], incidents: list[Incident], window: Window, cursor: float | None, now: float, width: int
) -> list[Line]:
    """The lanes that have anything in them, the cursor and the axis. Only the incident that lasts is in colour."""
    canvas = _Canvas(window, now, max(width - LABEL, 1))
    marked = [(event, mark_of(event)) for event in events]
    for event, mark in marked:
        if mark.stretch:
            canvas.stretch(mark.lane, event, mark.stretch)
    dim_first = sorted(marked, key=lambda pair: pair[1].point[1] is not Tone.MUTED)
    for event, mark in dim_first:
        if event.what is LineKind.HUMAN:
            canvas.stretch(TURNS, event, ("█", Tone.BUSY))
        canvas.put(canvas.lanes[mark.lane], event.at, mark.point)
    for incident in incidents:
        canvas.draw_incident(incident)
    canvas.draw_ticks()
    if cursor is not None:
        canvas.put(canvas.axis, cursor, ("▲", Tone.KEY))
    return canvas.lines()
