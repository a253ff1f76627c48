"""The main screen: the fleet, the selected agent's verdict, and its six panels."""

from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Grid
from textual.screen import Screen
from textual.widget import Widget

from console.model.keys import Shortcut
from console.model.report import Report
from console.model.text import safe_line
from console.views.tones import Line, Tone, muted, text
from widgets import chrome
from widgets.fleet_table import FleetTable
from widgets.lines import TONES, Fresh, Lines, Page, packed, wrapped
from widgets.pages import empty_page
from widgets.panels import PLACES, TITLES
from widgets.panels.panel import Panel

if TYPE_CHECKING:
    from widgets.app import ConsoleApp


_SMALLEST_PANEL, _TALLEST_PANEL = 5, 10


def _matches(report: Report, wanted: str) -> bool:
    verdict, marker = report.verdict, report.seen.marker
    words = (report.name, verdict.state, verdict.cause or "", report.seen.kind, marker.topic if marker else "")
    haystack = " ".join((*words, *(finding.code for finding in report.findings))).casefold()
    return all(word in haystack for word in wanted.casefold().split())


class MainScreen(Screen[None]):
    COMPONENT_CLASSES = TONES
    AUTO_FOCUS = "FleetTable"
    BINDINGS = [
        Binding("down,j", "step(1)", show=False),
        Binding("up,k", "step(-1)", show=False),
        Binding("right", "app.focus_next", show=False),
        Binding("left", "app.focus_previous", show=False),
        Binding("escape", "unfilter", show=False),
        Binding("d", "demo", show=False),
    ]

    def __init__(self, console: "ConsoleApp") -> None:
        super().__init__()
        self._owner = console
        self.table = FleetTable()
        self.panels = [Panel(title, fillers) for title, fillers in zip(TITLES, PLACES, strict=True)]
        self._header, self._banner, self._verdict = Lines(id="header"), Lines(id="banner"), Lines(id="verdict")
        self._feed, self._footer, self._empty = Lines(id="feed"), chrome.Footer(), Page(id="empty")
        self._grid = Grid(*self.panels)
        self._filter = self._spotlight = ""
        self._typing = False
        self._keys_for: object = None
        self._everyone: list[Report] | None = None
        self._shown: list[Report] = []
        self._counts: Line = ()
        self._heights: dict[Widget, int] = {}
        self._verdict_fresh = self._feed_fresh = Fresh()

    def compose(self) -> ComposeResult:
        yield from (
            self._header,
            self._banner,
            self.table,
            self._verdict,
            self._grid,
            self._empty,
            self._feed,
            self._footer,
        )

    def on_mount(self) -> None:
        self.repaint()

    def on_resize(self) -> None:
        self._heights = {}
        self.repaint()
        self.call_after_refresh(self.repaint)

    def on_rows_moved(self) -> None:
        self.repaint()

    def on_rows_opened(self) -> None:
        self._owner.action_do("details")

    def action_step(self, rows: int) -> None:
        self.table.action_step(rows)

    def action_demo(self) -> None:
        if self._empty.display:
            self.app.exit("demo")

    def action_unfilter(self) -> None:
        self._set_filter("", typing=False)

    def ask_filter(self) -> None:
        self._set_filter(self._filter, typing=True)

    def _set_filter(self, wanted: str, *, typing: bool) -> None:
        self._filter, self._typing, self._everyone = wanted, typing, None
        self.repaint()

    def takes(self, event: events.Key | events.Paste) -> bool:
        """Whether this is part of a filter. The app asks before any binding can run, so a burst of keys never acts."""
        if isinstance(event, events.Paste):
            typed = safe_line(event.text) if self._typing else ""
        elif not self._typing:
            if opens := self._owner.actions["filter"].key in (event.character, event.key):
                self.ask_filter()
            return opens
        elif event.key in ("enter", "escape", "backspace"):
            edited = {"enter": self._filter, "escape": "", "backspace": self._filter[:-1]}[event.key]
            self._set_filter(edited, typing=event.key == "backspace")
            return True
        else:
            typed = event.character or "" if event.is_printable else ""
        if typed:
            self._set_filter((self._filter + typed)[:80], typing=True)
        return bool(typed)

    def repaint(self) -> None:
        console, width = self._owner, max(self.app.size.width - 2, 1)
        fleet, now = console.fleet, console.fleet.now()
        if (everyone := fleet.reports()) is not self._everyone:
            self._everyone, self._counts = everyone, chrome.counts_of(everyone)
            self._shown = (
                [report for report in everyone if _matches(report, self._filter)] if self._filter else everyone
            )
        self.table.show(self._shown, now)
        if self._spotlight != (name := console.extension.spotlight()):
            self._spotlight = name
            self.table.select(name)
        mode = "read-only" if fleet.read_only else ""
        self._header.show([chrome.header(everyone, self._counts, now, console.feed.coverage, mode, width)])
        self._banner.show([row for each in self._banner_lines() for row in wrapped(each, width)][:5])
        self._arrange(empty=not everyone and fleet.ready.is_set())
        report = self.table.selected
        for panel in self.panels:
            panel.fill(report, now)
        if not self._verdict_fresh.holds(report, now):
            verdict = chrome.verdict_lines(report, now, console.usable(report)) if report else []
            self._verdict.show(packed(verdict, width, self._heights[self._verdict] - 1))
            self._verdict_fresh = Fresh.of(report, now, *verdict)
        if not self._feed_fresh.holds(feed := console.feed.feed, now):
            self._feed.show(chrome.entry_lines(feed[: self._heights[self._feed]], now))
            self._feed_fresh = Fresh.of(feed, now)
        if self._keys_for != (wanted := (report and report.seen.kind, bool(everyone), self._footer.size.width)):
            self._keys_for = wanted
            listed = [each for each in console.actions.values() if each.label]
            listed = listed if everyone else [Shortcut("demo", "d", "demo", ""), *listed[-2:]]
            self._footer.list_keys(listed, console.actions.keys() - console.usable(report).keys())

    def _banner_lines(self) -> list[Line]:
        console = self._owner
        troubles = [*console.fleet.notices, *console.feed.coverage.troubles]
        lines = console.extension.banner() + [text((f"! {notice}", Tone.WARN)) for notice in troubles if notice]
        if not console.fleet.ready.is_set():
            lines.append(text(muted("Still waiting to hear from some agents…")))
        if self._filter or self._typing:
            wanted = (self._filter, Tone.STRONG) if self._filter else None
            shown = muted(f"  {len(self._shown)} of {len(self._everyone or ())} agents  ")
            done = text(("▏", Tone.KEY), shown, ("⏎", Tone.KEY), " keep  ") if self._typing else text(shown)
            lines.append(text("Filter: ", wanted, *done, ("esc", Tone.KEY), " show all"))
        return lines

    def _arrange(self, *, empty: bool) -> None:
        """Shares the height out: the table and the verdict first, then the panels, then the feed."""
        room = self.app.size.height - 2 - len(self._banner.lines)
        wanted = len(self._everyone or ()) + 1
        verdict = 5 if room >= 34 else 4 if room >= 20 else 3 if room >= 7 else 0
        panel = _SMALLEST_PANEL if room >= verdict + 2 * _SMALLEST_PANEL + 3 and self.app.size.width >= 60 else 0
        table = max(min(wanted, room - verdict - 2 * panel - (room > 30) * 6), 1)
        spare = room - verdict - table - 2 * panel
        panel += min(max((spare - 1 - spare // 4) // 2, 0), _TALLEST_PANEL - panel) if panel else 0
        heights: dict[Widget, int] = {self.table: table, self._verdict: verdict, self._grid: 2 * panel}
        heights[self._feed] = max(room - sum(heights.values()), 0)
        heights = (dict.fromkeys(heights, 0) if empty else heights) | {self._empty: room * empty}
        heights[self._banner] = len(self._banner.lines)
        if heights != self._heights:
            self._heights, self._verdict_fresh, self._feed_fresh = heights, Fresh(), Fresh()
            self._empty.show(
                empty_page(self._owner.fleet.roster.looked, self._owner.fleet.all_names()) if empty else []
            )
            for widget, height in heights.items():
                widget.display, widget.styles.height = height > 0, height
            if self.focused is None and not empty:
                self.table.focus()
