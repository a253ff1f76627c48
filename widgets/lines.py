"""Widgets that draw lines of toned text, and repaint only the lines that changed. No text is ever read as markup."""

import re
from functools import lru_cache
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from console.model.text import printable
from console.views.tones import Line, Span, Tone

TONES = {f"tone-{tone}" for tone in Tone}
_SECONDS = re.compile(r"\ds\b")
_MINUTES_LAST = 5  # what counts in minutes is built again only this often


def width_of(line: Line) -> int:
    return sum(cell_len(words) for words, _ in line)


class Fresh(NamedTuple):
    """For how long some lines need not be built again."""

    source: object = None
    built: float = 0
    lasts: float = 0

    @classmethod
    def of(cls, source: object, now: float, *lines: Line) -> "Fresh":
        ticks = any(_SECONDS.search(words) for line in lines for words, _ in line)
        return cls(source, now, 0.5 if ticks else _MINUTES_LAST)

    def holds(self, source: object, now: float) -> bool:
        return source is self.source and 0 <= now - self.built < self.lasts


def fitted(line: Line, width: int) -> Line:
    """Exactly that wide: padded, or cut with an ellipsis."""
    if (spare := width - width_of(line)) >= 0:
        return (*line, (" " * spare, Tone.PLAIN)) if spare else line
    kept: list[Span] = []
    for words, tone in line:
        if (size := cell_len(words)) >= width:
            return (*kept, (set_cell_size(words, width - 1) + "…", tone)) if width > 0 else ()
        kept.append((words, tone))
        width -= size
    return tuple(kept)


def wrapped(line: Line, width: int, indent: int = 0) -> list[Line]:
    """Broken at spaces and line breaks. Rows after the first are indented."""
    indent = min(indent, width // 2)
    rows: list[list[Span]] = [[]]
    room, full = width, max(width - indent, 2)
    for words, tone in line:
        for word in re.findall(r"\n| +|[^ \n]+", words):
            for piece in chop_cells(word, full) if cell_len(word) > full else (word,):
                if piece == "\n" or cell_len(piece) > room:
                    rows.append([(" " * indent, Tone.PLAIN)])
                    room = full
                    if piece.isspace():
                        continue
                rows[-1].append((piece, tone))
                room -= cell_len(piece)
    return [tuple(row) for row in rows]


def packed(lines: list[Line], width: int, height: int) -> list[Line]:
    """Every line gets a row before any gets a second. What is left over is cut with an ellipsis."""
    spare, rows = height - len(lines), []
    for line in lines[:height]:
        parts = wrapped(line, width) if width_of(line) > width or any("\n" in words for words, _ in line) else [line]
        allowed = 1 + max(min(spare, len(parts) - 1), 0)
        spare -= allowed - 1
        rest = tuple(span for part in parts[allowed : allowed + 2] for span in ((" ", Tone.PLAIN), *part))
        last = parts[allowed - 1]
        rows += [*parts[: allowed - 1], (*(last[:-1] if rest and last and last[-1][0].isspace() else last), *rest)]
    return rows


@lru_cache(256)
def _ink(style: Style) -> Style:
    return Style(color=style.color, bold=style.bold or None)


def strip_of(widget: Widget, line: Line, width: int, over: Style | None = None) -> Strip:
    """The tones are looked up on the main screen, since resolving them for each widget would slow the first frame."""
    base, tones = widget.rich_style + over, widget.app.screen_stack[0]
    segments = [
        Segment(
            printable("".join(words for words, _ in spans)).replace("\n", " "),
            base + _ink(tones.get_component_rich_style(f"tone-{tone}")),
        )
        for tone, spans in groupby(fitted(line, width), itemgetter(1))
    ]
    return Strip(segments).adjust_cell_length(width, base)


class Lines(Widget):
    ALLOW_SELECT = False
    lines: list[Line] = []

    def show(self, lines: list[Line]) -> None:
        changed = [y for y, (old, new) in enumerate(zip_longest(self.lines, lines)) if old != new]
        self.lines = lines
        if changed:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        return strip_of(self, self.lines[y] if y < len(self.lines) else (), self.size.width)


class Rows(ScrollView, can_focus=True):
    """A list with a cursor, of which only the visible rows are ever built."""

    COMPONENT_CLASSES = {"cursor"}
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("down,j", "step(1)", show=False),
        Binding("up,k", "step(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("home", "page(-1000000)", show=False),
        Binding("end", "page(1000000)", show=False),
    ]
    heading = 0  # rows at the top that do not scroll
    count = 0
    cursor = 0

    class Moved(Message):
        pass

    class Opened(Message):
        pass

    _drawn: dict[int, tuple[Line, bool]] = {}

    def row(self, index: int) -> Line:
        """A negative index is a heading."""
        raise NotImplementedError

    def _wanted(self, y: int) -> tuple[Line, bool]:
        index = y - self.heading + (self.scroll_offset.y if y >= self.heading else 0)
        if index >= self.count:
            return (), False
        chosen = index == self.cursor
        return (("▌" if chosen else " ", Tone.KEY), *self.row(index)), chosen

    def redraw(self, count: int) -> None:
        if count != self.count:
            self.count, self.virtual_size = count, Size(1, count + self.heading)
        changed = [y for y in range(self.size.height) if self._drawn.get(y) != self._wanted(y)]
        if changed:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        line, chosen = wanted = self._wanted(y)
        self._drawn = self._drawn | {y: wanted}
        over = Style.from_color(None, self.get_component_rich_style("cursor").bgcolor) if chosen else None
        return strip_of(self, line, self.scrollable_content_region.width, over)

    def move_to(self, index: int) -> None:
        self.cursor = max(min(index, self.count - 1), 0)
        top = min(max(self.scroll_offset.y, self.cursor - max(self.size.height - self.heading, 1) + 1), self.cursor)
        if top != self.scroll_offset.y:
            self.scroll_to(y=top, animate=False, immediate=True)
        self.redraw(self.count)

    def action_step(self, rows: int) -> None:
        self.move_to(self.cursor + rows)
        self.post_message(self.Moved())

    def action_page(self, pages: int) -> None:
        self.action_step(pages * max(self.size.height - self.heading - 1, 1))

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) and spot.y >= self.heading:
            self.action_step(spot.y - self.heading + self.scroll_offset.y - self.cursor)
            if event.chain > 1:
                self.post_message(self.Opened())


class Page(ScrollView, can_focus=True):
    """Wrapped text that scrolls."""

    ALLOW_SELECT = False
    BINDINGS = [Binding("j", "scroll_down", show=False), Binding("k", "scroll_up", show=False)]
    lines: list[Line] = []
    _rows: list[Line] = []

    def show(self, lines: list[Line]) -> None:
        if lines != self.lines:
            self.lines = lines
            self.on_resize()

    def rows_at(self, width: int) -> list[Line]:
        return [row for line in self.lines for row in wrapped(line, width - 2, _hanging(line))]

    def on_resize(self) -> None:
        self._rows = self.rows_at(self.size.width) if self.size.width else []
        self.virtual_size = Size(1, len(self._rows))
        self.refresh()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.rows_at(width))

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        return strip_of(self, self._rows[y] if y < len(self._rows) else (), self.scrollable_content_region.width)


def _hanging(line: Line) -> int:
    """A line that begins with a label, such as a bullet or a key, wraps to the label's end."""
    label = line[0][0] if len(line) > 1 else ""
    return cell_len(label) if label.endswith(" ") and len(label) < 16 else 0
