"""The fleet, one agent a row. The selection follows the agent, never the row."""

from typing import NamedTuple

from rich.cells import cell_len
from textual import events
from textual.message import Message

from console.model.status import AgentStatus
from console.views import strip
from console.views.fleet import COLUMNS, Column, columns_for, fitting, squeezed
from console.views.tones import LOOKS, Line, Tone, muted, plain, text
from widgets.drawing.fitting import fitted
from widgets.drawing.lines import Rows
from widgets.tasks import contained

_LONGEST_NAME = 48
_ROOMY = 150
_MOST_KEPT_ROWS = 200


class BuiltRow(NamedTuple):
    """A row's cells, which hold while the agent's status and the strip's step are the same, but for those that tick."""

    status: AgentStatus
    step: float
    cells: list[Line]


class FleetTable(Rows):
    heading = 1

    class MarkClicked(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.statuses: list[AgentStatus] = []
        self._marked: frozenset[str] = frozenset()
        self._now = 0.0
        self._was_complete = False
        self._name_width = 0
        self._offered = list(COLUMNS[:2])
        self._columns: list[Column] = []
        self._titles: Line = ()
        self._built: dict[str, BuiltRow] = {}

    @property
    def selected(self) -> AgentStatus | None:
        return self.statuses[self.cursor] if self.cursor < len(self.statuses) else None

    @property
    def pages_in_sight(self) -> list[AgentStatus]:
        """Whole pages of rows, so that scrolling asks for more once a page, and not at each key."""
        height = max(self.size.height, 1)
        first_page = self.scroll_offset.y // height
        last_page = (self.scroll_offset.y + height - 1) // height
        return self.statuses[first_page * height : (last_page + 1) * height]

    def show(self, statuses: list[AgentStatus], now: float, *, complete: bool) -> None:
        """Until the list is first complete, a selection on the top row stays there: the worst may come in last."""
        stays_on_top = self.cursor == 0 and not self._was_complete
        self._now = now
        self._was_complete = complete
        if statuses is self.statuses:
            self.redraw(len(statuses))
            return
        key = self.selected.key if self.selected else None
        before = self.cursor
        self.statuses = statuses
        nearest = min(before, max(len(statuses) - 1, 0))
        if not stays_on_top:
            self.cursor = next((index for index, status in enumerate(statuses) if status.key == key), nearest)
        self._offered = list(COLUMNS)
        with contained("choosing the columns"):
            self._offered = columns_for(statuses, now)
        self._name_width = max((cell_len(status.name) for status in statuses), default=0)
        self.on_resize()
        if self.cursor != before:
            self.move_to(self.cursor)

    def select(self, name: str) -> None:
        self.move_to(next((index for index, status in enumerate(self.statuses) if status.name == name), self.cursor))

    def show_marks(self, keys: frozenset[str]) -> None:
        if keys != self._marked:
            self._marked = keys
            self.on_resize()

    def on_click(self, event: events.Click) -> None:
        """A click at the left edge, or with ctrl, marks the row."""
        spot = event.get_content_offset(self)
        if spot is None or not (event.ctrl or spot.x <= (2 if self._marked else 1)):
            return
        event.prevent_default()
        index = spot.y - self.heading + self.scroll_offset.y
        if spot.y >= self.heading and index < self.count:
            self.move_to(index)
            self.post_message(self.MarkClicked())

    def _mark(self, index: int) -> Line:
        """A column that is there only while something is marked."""
        if not self._marked:
            return ()
        if index < 0:
            return text("  ")
        return text(("✓ ", Tone.KEY) if self.statuses[index].key in self._marked else ("· ", Tone.FAINT))

    def on_resize(self) -> None:
        room = self.scrollable_content_region.width - (3 if self._marked else 1)
        name = max(min(self._name_width, _LONGEST_NAME, room // 4), 5)
        columns = [self._offered[0]._replace(width=name), *self._offered[1:]]
        gap = 2 if room >= _ROOMY else 1
        columns = [column._replace(width=column.width + gap) for column in fitting(columns, room, gap)]
        if columns != self._columns:
            self._columns = columns
            self._built = {}
            self._titles = text(muted("".join(f" {column.title}".ljust(column.width) for column in columns)))
        self.redraw(len(self.statuses))

    def row(self, index: int) -> Line:
        if index < 0:
            return self._mark(index) + self._titles
        status = self.statuses[index]
        step = self._now // strip.STEP
        built = self._built.get(status.key)
        if built and built.status is status and built.step == step:
            for place, column in enumerate(self._columns):
                if column.ticks:
                    built.cells[place] = self._cell(place, status)
        else:
            if len(self._built) > _MOST_KEPT_ROWS:
                self._built.clear()
            cells = [self._cell(place, status) for place in range(len(self._columns))]
            built = BuiltRow(status, step, cells)
            self._built[status.key] = built
        return self._mark(index) + tuple(span for cell in built.cells for span in cell)

    def _cell(self, place: int, status: AgentStatus) -> Line:
        """With the space before it. The name and state of an agent that is dead or running away make one red bar."""
        column = self._columns[place]
        cell = text(("?", Tone.WARN))
        with contained("drawing an agent's row"):
            cell = column.cell(status, self._now)
        if place == 0:
            cell = squeezed(cell, column.width - 1)
        cell = (*text(" "), *fitted(cell, column.width - 1))
        if place < 2 and LOOKS[status.verdict.state][1] is Tone.BAD:
            return text((plain(cell), Tone.ALARM))
        return cell
