"""A timeline drawn as lanes on one time axis."""

from typing import NamedTuple

from console.model.history import Incident, LineKind, StoryLine
from console.model.times import DAY, HOUR, MINUTE, clock, span
from console.model.verdict import State
from console.views.incidents import length_words, look_of
from console.views.tones import LOOKS, Line, Span, Tone, muted

LABEL = 9
LANES = ("turns", "wakes", "fairies", "monitors", "presence")


class Mark(NamedTuple):
    lane: int
    point: Span
    stretch: Span | None = None  # drawn from the event to its end


MARKS = {
    LineKind.TURN: Mark(0, ("█", Tone.BUSY), ("█", Tone.BUSY)),
    LineKind.FIRE: Mark(0, ("█", Tone.BUSY), ("█", Tone.BUSY)),
    LineKind.HUMAN: Mark(4, ("●", Tone.STRONG)),
    LineKind.END: Mark(0, ("█", Tone.BUSY)),
    LineKind.ERROR: Mark(0, ("!", Tone.BAD)),
    LineKind.COMPACTION: Mark(0, ("≈", Tone.WARN)),
    LineKind.MARKER: Mark(0, ("▪", Tone.MUTED)),
    LineKind.PROCESS: Mark(0, ("↑", Tone.STRONG)),
    LineKind.ARM: Mark(1, ("┝", Tone.GOOD), ("━", Tone.GOOD)),
    LineKind.FALLBACK: Mark(1, ("~", Tone.WARN), ("┅", Tone.WARN)),
    LineKind.CANCEL: Mark(1, ("×", Tone.BAD)),
    LineKind.STOP: Mark(1, ("×", Tone.MUTED)),
    LineKind.FAIRY: Mark(2, ("┝", Tone.BUSY), ("━", Tone.BUSY)),
    LineKind.FAIRY_END: Mark(2, ("┥", Tone.BUSY)),
    LineKind.MONITOR: Mark(3, ("├", Tone.MUTED), ("─", Tone.MUTED)),
    LineKind.MONITOR_END: Mark(3, ("┤", Tone.MUTED)),
    LineKind.PRESENCE: Mark(4, ("●", Tone.STRONG), ("━", Tone.STRONG)),
}
_TICKS = (10, 30, MINUTE, 300, 600, 900, 1800, HOUR, 2 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY)


def mark_of(event: StoryLine) -> Mark:
    """A verdict's text begins with its state, whose glyph it takes. One that has ended is dim."""
    if event.what is LineKind.VERDICT:
        state = State(event.text.partition(" ")[0])
        glyph, tone = LOOKS[state]
        return Mark(1 if state is State.DEAD else 0, (glyph, Tone.MUTED if event.until else tone))
    return MARKS[event.what]


class Window(NamedTuple):
    start: float
    end: float

    def around(self, at: float) -> "Window":
        """Moved, if need be, to show that time."""
        margin = (self.end - self.start) / 10
        shift = at - self.start - margin if at < self.start else at - self.end + margin if at > self.end else 0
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


def draw(
    events: list[StoryLine], incidents: list[Incident], window: Window, cursor: float | None, now: float, width: int
) -> list[Line]:
    """The lanes that have anything in them, the cursor and the axis. Only the incident that lasts is in colour."""
    columns = max(width - LABEL, 1)

    def column(at: float) -> int:
        return int((at - window.start) / (window.end - window.start) * (columns - 1) // 1)

    def fill(row: list[Span], first: int, last: int, cell: Span) -> None:
        for index in range(max(first, 0), min(last + 1, columns)):
            row[index] = cell

    def write(row: list[Span], first: int, words: str, tone: Tone) -> None:
        row[first : first + len(words)] = [(letter, tone) for letter in words]

    rows = [[(" ", Tone.PLAIN)] * columns for _ in range(len(LANES) + 2)]
    marked = [(event, mark_of(event)) for event in events]
    for event, mark in marked:
        if mark.stretch:
            fill(rows[mark.lane], column(event.at), column(min(event.until or now, now)), mark.stretch)
    for event, mark in sorted(marked, key=lambda pair: pair[1].point[1] is not Tone.MUTED):
        if event.what is LineKind.HUMAN:
            fill(rows[0], column(event.at), column(min(event.until or now, now)), ("█", Tone.BUSY))
        fill(rows[mark.lane], column(event.at), column(event.at), mark.point)
    for incident in incidents:
        glyph, tone = look_of(incident)
        ended, tone = (now, tone) if incident.lasting else (incident.ended, Tone.MUTED)
        row = rows[1 if incident.state == State.DEAD else 0]
        end_column = column(ended) if incident.lasting else column(ended) - 1
        first, last = max(column(incident.began), 0), min(end_column, columns - 1)
        fill(row, first, last, ("╌", tone))
        labels = (f" {length_words(incident, ended - incident.began)} ", f" {span(ended - incident.began)} ")
        if words := next((label for label in labels if len(label) < last - first), ""):
            write(row, (first + last - len(words)) // 2 + 1, words, tone)
        fill(row, column(incident.began), column(incident.began), (glyph, tone))
    axis, times = rows[-2:]
    fill(axis, 0, columns, muted("─"))
    step = next((tick for tick in _TICKS if column(window.start + tick) >= 14), _TICKS[-1])
    for at in range(int(window.start // step + 1) * step, int(window.end), step):
        axis[column(at)] = muted("┬")
        if 0 <= (first := column(at) - 2) <= columns - len(words := clock(at, now, seconds=step < MINUTE)):
            write(times, first, words, Tone.MUTED)
    if cursor is not None:
        fill(axis, column(cursor), column(cursor), ("▲", Tone.KEY))
    lanes = [(label, row) for label, row in zip(LANES, rows, strict=False) if any(cell[0] != " " for cell in row)]
    return [(muted(label.ljust(LABEL)), *row) for label, row in (*lanes, ("", axis), ("", times))]
