"""Widgets that draw lines of toned text, and repaint only the lines that changed. No text is ever read as markup."""

from functools import lru_cache
from itertools import groupby, zip_longest
from operator import itemgetter

from rich.cells import cell_len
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
from console.views.tones import Line, Tone, text
from widgets.drawing.fitting import fitted, hanging
from widgets.tasks import contained

UNDRAWABLE = text(("cannot be drawn", Tone.WARN))
TONES = {f"tone-{tone}" for tone in Tone}
_KEY_SIGNS = {"enter": "⏎", "escape": "esc", "ctrl+@": "ctrl+space"}
_SIGNED_KEYS = {sign: key for key, sign in _KEY_SIGNS.items()}


def key_sign(key: str) -> str:
    return _KEY_SIGNS.get(key, key)


def button(key: str, label: str) -> Line:
    """A key and what it does. A click on either presses the key."""
    return text((key_sign(key), Tone.BUTTON), (f" {label}", Tone.LABEL)) if key else ()


def progress_line(share: float, width: int) -> Line:
    length = max(width - 28, 1)
    done = int(share * length)
    return text("Reading the history  ", ("━" * done, Tone.KEY), ("─" * (length - done), Tone.MUTED), f" {share:4.0%}")


def _click_button(widget: Widget, line: Line, column: int) -> None:
    sign = ""
    for words, tone in line:
        if tone is not Tone.LABEL:
            sign = words if tone is Tone.BUTTON else ""
        column -= cell_len(words)
        if column < 0:
            if sign:
                widget.app.simulate_key(_SIGNED_KEYS.get(sign, sign))
            return


@lru_cache(256)
def _ink(style: Style, tone: Tone) -> Style:
    """Only an alarm brings its own background."""
    return Style(color=style.color, bgcolor=style.bgcolor if tone is Tone.ALARM else None, bold=style.bold or None)


def strip_of(widget: Widget, line: Line, width: int, over: Style | None = None) -> Strip:
    with contained("drawing a line"):
        return _strip(widget, line, width, over)
    return _strip(widget, UNDRAWABLE, width, over)


def _strip(widget: Widget, line: Line, width: int, over: Style | None) -> Strip:
    """The tones are looked up on the main screen, since resolving them for each widget would slow the first frame."""
    base = widget.rich_style + over
    tones = widget.app.screen_stack[0]
    segments = [
        Segment(
            printable("".join(words for words, _ in spans)).replace("\n", " "),
            base + _ink(tones.get_component_rich_style(f"tone-{tone}"), tone),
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

    def on_click(self, event: events.Click) -> None:
        spot = event.get_content_offset(self)
        if spot and spot.y < len(self.lines):
            _click_button(self, self.lines[spot.y], spot.x)


class Rows(ScrollView, can_focus=True):
    """A list with a cursor, of which only the visible rows are ever built."""

    COMPONENT_CLASSES = {"cursor"}
    ALLOW_SELECT = False
    BINDINGS = [  # with priority they run as they are read, so the next key of a burst finds the cursor moved
        Binding("down,j", "step(1)", priority=True),
        Binding("up,k", "step(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("home", "page(-1000000)", priority=True),
        Binding("end", "page(1000000)", priority=True),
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
        line = UNDRAWABLE
        with contained("drawing a row"):
            line = self.row(index)
        return (("▌" if chosen else " ", Tone.KEY), *line), chosen

    def redraw(self, count: int) -> None:
        if count != self.count:
            self.count = count
            self.virtual_size = Size(1, count + self.heading)
        wanted = {y: self._wanted(y) for y in range(self.size.height)}
        changed = [y for y in wanted if self._drawn.get(y) != wanted[y]]
        self._drawn = wanted
        if changed:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        self._drawn = {}
        super().watch_scroll_y(old_value, new_value)

    def render_line(self, y: int) -> Strip:
        line, chosen = self._drawn.get(y) or self._wanted(y)
        over = Style.from_color(None, self.get_component_rich_style("cursor").bgcolor) if chosen else None
        return strip_of(self, line, self.scrollable_content_region.width, over)

    def move_to(self, index: int) -> None:
        self.cursor = max(min(index, self.count - 1), 0)
        top = min(max(self.scroll_offset.y, self.cursor - max(self.size.height - self.heading, 1) + 1), self.cursor)
        if top != self.scroll_offset.y:
            self.scroll_to(y=top, animate=False, immediate=True, force=True)  # its scroll bar may not be there yet
        self.redraw(self.count)

    def action_step(self, rows: int) -> None:
        self.move_to(self.cursor + rows)
        self.post_message(self.Moved())

    def action_page(self, pages: int) -> None:
        self.action_step(pages * max(self.size.height - self.heading - 1, 1))

    def on_click(self, event: events.Click) -> None:
        spot = event.get_content_offset(self)
        if spot and spot.y >= self.heading:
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
        return [row for line in self.lines for row in hanging(line, max(width - 2, 2))]

    def on_resize(self) -> None:
        self._rows = self.rows_at(self.size.width) if self.size.width else []
        self.virtual_size = Size(1, len(self._rows))
        self.refresh()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.rows_at(width))

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        return strip_of(self, self._rows[y] if y < len(self._rows) else (), self.scrollable_content_region.width)

    def on_click(self, event: events.Click) -> None:
        spot = event.get_content_offset(self)
        if spot and (y := spot.y + self.scroll_offset.y) < len(self._rows):
            _click_button(self, self._rows[y], spot.x)
