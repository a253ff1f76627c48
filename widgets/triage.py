"""The triage screen: the verdict at once, and the history as it is read."""

from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.screen import Screen

from console.model.action import ReadRecord
from console.model.base import Evidence, Refusal
from console.model.history import Event, EventKind, History
from console.model.keys import Shortcut
from console.model.report import Report
from console.model.times import clock
from console.model.verdict import State
from console.views import lanes, triage
from console.views.tones import Line, Tone, muted, text
from widgets import chrome
from widgets.dialogs import Question, Reader, numbered
from widgets.lines import Lines, Page, Rows, wrapped
from widgets.pages import section_lines
from widgets.threads import off_thread

if TYPE_CHECKING:
    from widgets.app import ConsoleApp

_KEYS = (
    Shortcut("record", "enter", "record", "Open the record of the event under the cursor"),
    Shortcut("evidence", "v", "evidence", "Open a record that the verdict rests on"),
    Shortcut("incidents", "i", "incidents", "Go to an earlier gap"),
    Shortcut("zoom(0.5)", "+", "zoom", "Zoom in"),
    Shortcut("zoom(2)", "-", "out", "Zoom out"),
    Shortcut("export", "x", "export", "Save an incident report"),
    Shortcut("dismiss", "escape", "back", "Back to the fleet"),
)


class EventList(Rows):
    events: list[Event] = []
    now = 0.0

    def row(self, index: int) -> Line:
        event = self.events[index]
        glyph, tone = lanes.mark_of(event).point
        words = (event.text, Tone.BAD if tone is Tone.BAD else Tone.PLAIN)
        return text(muted(clock(event.at, self.now, seconds=True)), (f" {glyph.replace('█', '▪')} ", tone), words)


class TriageScreen(Screen[None]):
    AUTO_FOCUS = "EventList"
    BINDINGS = [
        *(Binding(key.key, key.name, show=False) for key in _KEYS),
        Binding("q", "dismiss", show=False),
        Binding("equals_sign", "zoom(0.5)", show=False),
        Binding("right", "step(1)", show=False, priority=True),
        Binding("left", "step(-1)", show=False, priority=True),
    ]

    def __init__(self, console: "ConsoleApp", report: Report) -> None:
        super().__init__()
        self._owner, self.report = console, report
        self.history = History()
        self.progress: float | None = 0
        self._trouble = ""
        self._gone = False
        self._window = lanes.Window(0, 1)
        self._verdict, self._lanes, self._footer = Lines(id="summary"), Lines(id="lanes"), chrome.Footer()
        self._events, self._story = EventList(), Page(id="story")

    def compose(self) -> ComposeResult:
        self._lanes.border_title, self._events.border_title, self._story.border_title = "Timeline", "Events", "Story"
        yield from (self._verdict, self._lanes, Horizontal(self._events, self._story), self._footer)

    def on_mount(self) -> None:
        self.repaint()
        self._recall()

    def on_unmount(self) -> None:
        self._gone = True

    def on_resize(self) -> None:
        self._lanes.display = self.size.height >= 20
        self.call_after_refresh(self.repaint)

    @property
    def _now(self) -> float:
        return self._owner.fleet.now()

    @property
    def _current(self) -> Event | None:
        return self._events.events[self._events.cursor] if self._events.events else None

    def _advanced(self, share: float) -> None:
        if self._gone:
            raise Refusal("the screen was closed")
        self.progress = share
        self._owner.request_repaint()

    @work(exclusive=True, group="recall")
    async def _recall(self) -> None:
        report = self.report
        outcome = await off_thread(lambda: self._owner.operator.recall(report, self._advanced))
        self.history, self.progress = outcome.history or History(), None
        self._trouble = "" if outcome.done else outcome.message
        events = self._events.events = triage.timeline(report, self.history)
        self._events.redraw(len(events))
        verdict = next((i for i, event in enumerate(events) if event.what is EventKind.VERDICT), len(events) - 1)
        self._window = lanes.opening_window(events, events[verdict].at if events else self._now, self._now)
        self.repaint()
        self.call_after_refresh(self._go_to, verdict)

    def _go_to(self, index: int) -> None:
        self._events.move_to(index + 2)
        self._events.move_to(index)
        self.on_rows_moved()

    def repaint(self) -> None:
        console, before = self._owner, self.report.verdict
        report = self.report = console.fleet.report(self.report.key) or self.report
        if (report.verdict.state, report.verdict.since) != (before.state, before.since):
            self._recall()
        now, usable = self._now, console.usable(report)
        summary = chrome.verdict_lines(replace(report, findings=()), now, usable, brief=False)
        self._verdict.show([row for line in summary for row in wrapped(line, max(self.app.size.width - 2, 4))][:6])
        self._verdict.styles.height = len(self._verdict.lines)
        self._lanes.show(self._drawing(now))
        self._events.now = now
        self._events.border_subtitle = f"{self.history.left_out:,} older left out" if self.history.left_out else None
        incidents = triage.Section("Earlier incidents", list(self._incidents()))
        self._story.show(
            section_lines([*triage.doing(report), *triage.grounds(report, self.history, triage.short_place), incidents])
        )
        fixes = [usable[name] for name in ("revive", "attach") if name in usable]
        self._footer.list_keys([*fixes, Shortcut("", "←→", "move", ""), *_KEYS], set())

    def _drawing(self, now: float) -> list[Line]:
        width = self._lanes.size.width
        if self.progress is not None:
            length = max(width - 28, 1)
            done = int(self.progress * length)
            bar = text(
                "Reading the history  ", ("━" * done, Tone.KEY), muted("─" * (length - done)), f" {self.progress:4.0%}"
            )
            return [(), (), (), bar]
        if not (current := self._current):
            return [(), (), (), text(muted(self._trouble or "Its files hold no history."))]
        verdict, gaps = self.report.verdict, [(each.began, each.ended) for each in self.history.incidents]
        gaps += [(verdict.since, now)] if verdict.state is State.DEAD and verdict.since else []
        return lanes.draw(self._events.events, gaps, self._window, current.at, now, width)

    def _incidents(self) -> dict[str, float]:
        found = reversed(self.history.incidents)
        return {triage.incident_line(each, clock(each.began, self._now, seconds=True)): each.began for each in found}

    def on_rows_moved(self) -> None:
        if event := self._current:
            self._window = self._window.around(event.at)
        self.repaint()

    def on_rows_opened(self) -> None:
        self.action_record()

    def action_step(self, rows: int) -> None:
        self._events.action_step(rows)

    def action_zoom(self, factor: float) -> None:
        if event := self._current:
            self._window = self._window.zoomed(factor, event.at)
            self.repaint()

    def action_record(self) -> None:
        if event := self._current:
            self._open(event)

    @work
    async def _open(self, where: Event | Evidence) -> None:
        request = ReadRecord(where.path, where.offset)
        outcome = await off_thread(lambda: self._owner.operator.perform(self.report, request))
        body = outcome.message.split("\n") if where.path else ["No single record holds this."]
        head = [text((where.text, Tone.STRONG)), text(muted(triage.place(where))), ()]
        self.app.push_screen(
            Reader(f"Record, line {where.line}" if where.line else "Record", [*head, *map(text, body)])
        )

    @work
    async def action_evidence(self) -> None:
        options = {each.text: each for each in self.history.evidence or self.report.verdict.evidence}
        if not options:
            self._owner.toast(self.report.name, "this verdict rests on no single record")
        elif chosen := await self.app.push_screen_wait(Question("Evidence", [], numbered(options))):
            self._open(chosen)

    @work
    async def action_incidents(self) -> None:
        if not (options := self._incidents()):
            self._owner.toast(self.report.name, "this transcript has no earlier gap")
        elif began := await self.app.push_screen_wait(Question("Earlier incidents", [], numbered(options))):
            ended = next(each.ended for each in self.history.incidents if each.began == began)
            self._window = lanes.opening_window(self._events.events, began, ended + (ended - began) / 4)
            self._go_to(max((i for i, event in enumerate(self._events.events) if event.at <= began), default=0))

    @work
    async def action_export(self) -> None:
        if self.progress is not None:
            return self._owner.toast(self.report.name, "the history is still being read")
        report = triage.markdown(self.report, self.history, self._owner.fleet.now())
        outcome = await off_thread(lambda: self._owner.operator.export(self.report, report), finish=True)
        self.app.copy_to_clipboard(report)
        return self._owner.toast(self.report.name, outcome.message, "information" if outcome.done else "error")
