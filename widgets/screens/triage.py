"""The triage screen: the verdict at once, and the history as it is read."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from console.model.action import ReadRecord
from console.model.base import Evidence, Refusal
from console.model.history import History, Incident, LineKind, StoryLine
from console.model.keys import Action, Shortcut
from console.model.status import AgentStatus
from console.model.times import clock
from console.views import lanes, timeline, triage
from console.views.tones import Line, Tone, muted, text
from widgets.context import ScreenContext
from widgets.dialogs.base import Question, numbered
from widgets.dialogs.details import section_lines
from widgets.dialogs.pages import triage_help
from widgets.drawing.fitting import hanging
from widgets.drawing.lines import UNDRAWABLE, Lines, Page, Rows, progress_line
from widgets.parts import chrome
from widgets.parts.footer import Footer
from widgets.screens.base import BACK, ConsoleScreen
from widgets.tasks import contained, off_thread

_PROGRESS_STEPS = 20  # drawing takes the interpreter from the thread that reads


class EventList(Rows):
    events: list[StoryLine] = []
    now = 0.0
    incident_began = 0.0  # what came before is dim

    def on_resize(self) -> None:
        self.show_event(self.cursor)

    def show_event(self, index: int) -> None:
        """With a little of what followed it."""
        self.move_to(index + 2)
        self.move_to(index)

    def row(self, index: int) -> Line:
        event = self.events[index]
        glyph, tone = lanes.mark_of(event).point
        is_loud = tone is Tone.BAD or event.what is LineKind.VERDICT
        words = (event.text, tone if is_loud else Tone.PLAIN)
        if event.at < self.incident_began:
            tone = Tone.MUTED
            words = muted(event.text)
        return text(muted(clock(event.at, self.now, seconds=True)), (f" {glyph.replace('█', '▪')} ", tone), words)


class TriageScreen(ConsoleScreen):
    AUTO_FOCUS = "EventList"
    BINDINGS = [Binding("right", "step(1)", priority=True), Binding("left", "step(-1)", priority=True)]
    OWN_KEYS = (
        Shortcut("record", "enter", "record", "Open the record of the event under the cursor"),
        Shortcut("evidence", "v", "evidence", "Open a record that the verdict rests on"),
        Shortcut("incidents", "i", "incidents", "Go to an earlier incident"),
        Shortcut("export", "x", "export", "Save an incident report"),
        Shortcut("zoom(0.5)", "+", "zoom in", "Show less time"),
        Shortcut("zoom(2)", "-", "zoom out", "Show more time"),
        Shortcut("zoom(0.5)", "=", "", ""),
        BACK,
        Shortcut("back", "q", "", ""),
    )
    LEFT_OUT = (
        Action.TRIAGE,
        Action.REPORT,
        Action.DETAILS,
        Action.FILTER,
        Action.SESSIONS,
        Action.MARK,
        Action.ALIKE,
        Action.ACTIVITY,
    )

    def __init__(self, context: ScreenContext, status: AgentStatus) -> None:
        super().__init__(context)
        self.status = status
        self.history = History()
        self.progress: float | None = 0
        self._trouble = ""
        self._gone = False
        self._drawn_events: list[StoryLine] = []  # with the monitors' own, which the list folds away
        self._window = lanes.Window(0, 1)
        self._verdict = Lines(id="summary")
        self._lanes = Lines(id="lanes")
        self._footer = Footer()
        self._events = EventList()
        self._story = Page(id="story")

    def compose(self) -> ComposeResult:
        self._lanes.border_title = "Timeline"
        self._events.border_title = "Events"
        self._story.border_title = "Story"
        yield from (self._verdict, self._lanes, Horizontal(self._events, self._story), self._footer)

    def on_mount(self) -> None:
        self.repaint()
        self._read_history()

    def on_unmount(self) -> None:
        self._gone = True

    def on_resize(self) -> None:
        self._lanes.display = self.size.height >= 20
        self.call_after_refresh(self.repaint)

    @property
    def subject(self) -> AgentStatus:
        return self.status

    def help_lines(self) -> list[Line]:
        return triage_help(self.shortcuts())

    @property
    def _now(self) -> float:
        return self.context.fleet.now()

    @property
    def _current(self) -> StoryLine | None:
        return self._events.events[self._events.cursor] if self._events.events else None

    def _advanced(self, share: float) -> None:
        if self._gone:
            raise Refusal("the screen was closed")
        is_a_step = int(share * _PROGRESS_STEPS) != int((self.progress or 0) * _PROGRESS_STEPS)
        self.progress = share
        if is_a_step:
            self.context.request_repaint()

    def _read_history(self) -> None:
        async def read() -> None:
            with contained("reading the history"):
                await self._recall(self.status)
            self.progress = None

        self.run_worker(read, group="history", exclusive=True)  # type: ignore[arg-type]  # Textual calls it

    async def _recall(self, status: AgentStatus) -> None:
        self._trouble = "Its history could not be read."
        outcome = await off_thread("reading the history", lambda: self.context.operator.recall(status, self._advanced))
        self.history = outcome.history or History()
        self.progress = None
        self._trouble = "" if outcome.done else outcome.message
        self._drawn_events = timeline.timeline(status, self.history)
        events = self._events.events = timeline.story(status, self.history)
        self._events.incident_began = timeline.incident_began(status, self.history)
        self._events.redraw(len(events))
        present = (i for i, event in enumerate(events) if event.what is LineKind.VERDICT and not event.until)
        verdict = next(present, len(events) - 1)
        self._window = lanes.opening_window(events, events[verdict].at if events else self._now, self._now)
        self._go_to(verdict)

    def _go_to(self, index: int) -> None:
        self._events.show_event(index)
        self.on_rows_moved()

    def repaint(self) -> None:
        """Each part is drawn whatever becomes of the others, and the summary says what failed."""
        before = self.status.verdict
        now = self._now
        width = max(self.app.size.width - 2, 4)
        listed = (each for each in self.context.fleet.statuses() if each.key == self.status.key)
        status = self.status = next(listed, self.status)
        if (status.verdict.state, status.verdict.since) != (before.state, before.since):
            self._read_history()
        with contained("drawing the timeline"):
            self._lanes.show(self._drawing(now))
            self._lanes.styles.height = len(self._lanes.lines) + 2
            self._events.now = now
            left_out = self.history.left_out
            self._events.border_subtitle = f"{left_out:,} older left out" if left_out else None
        with contained("drawing the story"):
            grounds = triage.grounds(status, self.history, triage.short_place)
            incidents = triage.Section("Earlier incidents", list(self._incidents()))
            self._story.show(section_lines([*triage.doing(status), *grounds, incidents]))
        with contained("drawing the footer"):
            self._list_keys(width)
        summary = [UNDRAWABLE]
        with contained("drawing the verdict"):
            step = chrome.next_step(status, chrome.remedy_button(status, self.context))
            again = triage.recurrence(status, self.history, now)
            summary = [chrome.sentence(status, now), *([text((f"↻ {again}", Tone.WARN))] if again else []), *step]
        lines = chrome.trouble_lines(self.context)[:2] + summary
        self._verdict.show([row for line in lines for row in hanging(line, width)][:6])
        self._verdict.styles.height = len(self._verdict.lines)

    def _list_keys(self, width: int) -> None:
        actions = self.context.keys.actions
        wanted = dict.fromkeys((self.status.verdict.remedy, Action.REVIVE, Action.ATTACH))
        fixes = [actions[fix] for fix in wanted if fix and fix in actions and self.context.offers(fix, self.status)]
        useful = {
            "record": self._current,
            "evidence": self.history.evidence or self.status.verdict.evidence,
            "incidents": triage.earlier_incidents(self.history),
        }
        own = [key for key in self.own_keys() if useful.get(key.name, True) and key.name != BACK.name]
        self._footer.list_keys([*fixes, *own], [actions[Action.HELP], BACK], width, self.context.progress_line())

    def _drawing(self, now: float) -> list[Line]:
        width = self._lanes.size.width
        if self.progress is not None:
            return [(), progress_line(self.progress, width), ()]
        if not (current := self._current):
            return [(), text(muted(self._trouble or "Its files hold no history.")), ()]
        return lanes.draw(self._drawn_events, self.history.troubles, self._window, current.at, now, width)

    def _incidents(self) -> dict[str, Incident]:
        found = triage.earlier_incidents(self.history)
        return {triage.incident_line(each, clock(each.began, self._now, seconds=True)): each for each in found}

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

    def action_back(self) -> None:
        self.dismiss()

    def action_record(self) -> None:
        if event := self._current:
            self.context.start("reading a record", partial(self._open, event))

    async def _open(self, where: StoryLine | Evidence) -> None:
        request = ReadRecord(where.path, where.offset)
        outcome = await off_thread("reading a record", lambda: self.context.operator.perform(self.status, request))
        body = outcome.message.split("\n") if where.path else ["No single record holds this."]
        head = [text((where.text, Tone.STRONG)), text(muted(triage.place(where))), ()]
        if not self._gone:
            await self.context.show_page(
                f"Record, line {where.line}" if where.line else "Record", [*head, *map(text, body)]
            )

    def action_evidence(self) -> None:
        self.context.start("showing the evidence", self._pick_evidence)

    async def _pick_evidence(self) -> None:
        options = {each.text: each for each in self.history.evidence or self.status.verdict.evidence}
        if not options:
            self.context.toast(self.status.name, "this verdict rests on no single record")
        elif chosen := await self.context.ask(Question("Evidence", [], numbered(options))):
            await self._open(chosen)

    def action_incidents(self) -> None:
        self.context.start("listing the incidents", self._pick_incident)

    async def _pick_incident(self) -> None:
        if not (options := self._incidents()):
            self.context.toast(self.status.name, "it has had no earlier incident")
        elif gap := await self.context.ask(Question("Earlier incidents", [], numbered(options))):
            events = self._events.events
            self._window = lanes.opening_window(events, gap.began, gap.ended + (gap.ended - gap.began) / 4)
            self._go_to(max((index for index, event in enumerate(events) if event.at <= gap.began), default=0))

    def action_export(self) -> None:
        self.context.start("saving a report", self._export)

    async def _export(self) -> None:
        if self.progress is not None:
            self.context.toast(self.status.name, "the history is still being read")
            return
        markdown = triage.markdown(self.status, self.history, self._now)
        save = partial(self.context.operator.export, self.status.name, markdown)
        outcome = await off_thread("saving a report", save, writes=True)
        self.context.app.copy_to_clipboard(markdown)
        self.context.toast(self.status.name, outcome.message, "information" if outcome.done else "error")
