"""The fleet, one agent a row. The selection follows the agent, never the row."""

from rich.cells import cell_len

from console.model.report import Report
from console.views.fleet import Column, columns_for, squeezed
from console.views.tones import Line, Span, Tone, muted, text
from widgets.lines import Fresh, Rows, fitted

_LONGEST_NAME = 48


class FleetTable(Rows):
    heading = 1
    reports: list[Report] = []
    _now = 0.0
    _name_width = 0
    _rows: dict[int, tuple[Fresh, Line]] = {}
    _offered = columns_for([])
    _columns: list[Column] = []

    @property
    def selected(self) -> Report | None:
        return self.reports[self.cursor] if self.cursor < len(self.reports) else None

    def show(self, reports: list[Report], now: float) -> None:
        self._now = now
        if reports is self.reports:
            self.redraw(len(reports))
            return
        key = self.selected.key if self.selected else None
        self.reports, before = reports, self.cursor
        self.cursor = next(
            (i for i, each in enumerate(reports) if each.key == key), min(before, max(len(reports) - 1, 0))
        )
        self._offered = columns_for(reports)
        self._name_width = max((cell_len(report.name) for report in reports), default=0)
        self.on_resize()
        if self.cursor != before:
            self.move_to(self.cursor)

    def select(self, name: str) -> None:
        self.move_to(next((index for index, report in enumerate(self.reports) if report.name == name), self.cursor))

    def on_resize(self) -> None:
        room = self.scrollable_content_region.width - 1
        name = max(min(self._name_width, _LONGEST_NAME, room // 4), 5)
        columns = [self._offered[0]._replace(width=name), *self._offered[1:]]
        while sum(column.width + 1 for column in columns) > room and len(columns) > 2:
            columns.remove(max(columns, key=lambda column: column.keep))
        gap = min(max((room - sum(column.width for column in columns)) // len(columns), 1), 4)
        columns = [column._replace(width=column.width + gap) for column in columns]
        if columns != self._columns:
            self._columns, self._rows = columns, {}
        self.redraw(len(self.reports))

    def row(self, index: int) -> Line:
        report = self.reports[index] if index >= 0 else None
        fresh, line = self._rows.get(index) or (Fresh(), ())
        if not fresh.holds(report, self._now):
            line = self._built(report)
            self._rows = (self._rows if len(self._rows) < 200 else {}) | {
                index: (Fresh.of(report, self._now, line), line)
            }
        return line

    def _built(self, report: Report | None) -> Line:
        spans: list[Span] = []
        for column in self._columns:
            cell = column.cell(report, self._now) if report else text(muted(column.title))
            cell = squeezed(cell, column.width - 1) if not spans else cell
            spans += [(" ", Tone.PLAIN), *fitted(cell, column.width - 1)]
        return tuple(spans)
