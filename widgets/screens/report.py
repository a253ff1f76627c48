"""The report screen: how a period went for every agent, filling in behind a progress bar."""

from functools import partial

from textual.app import ComposeResult

from console.fleet.report import gather
from console.model.base import Refusal
from console.model.keys import Action, Shortcut
from console.model.report import Report
from console.model.status import AgentStatus
from console.model.times import DAY, HOUR, span
from console.views import report as view
from console.views.tones import Line, Tone, muted, text
from widgets.context import ScreenContext
from widgets.dialogs.pages import report_help
from widgets.drawing.lines import Lines, Page, progress_line
from widgets.parts import chrome
from widgets.parts.footer import Footer
from widgets.screens.base import BACK, ConsoleScreen
from widgets.tasks import contained, off_thread

PERIODS = (HOUR, 6 * HOUR, 12 * HOUR, DAY, 3 * DAY, 7 * DAY, 30 * DAY)


class ReportScreen(ConsoleScreen):
    AUTO_FOCUS = "Page"
    OWN_KEYS = (
        Shortcut("period(-1)", "+", "less time", "Report on a shorter period"),
        Shortcut("period(1)", "-", "more time", "Report on a longer period"),
        Shortcut("export", "x", "export", "Save the report as Markdown"),
        Shortcut("period(-1)", "=", "", ""),
        BACK,
        Shortcut("back", "q", "", ""),
    )
    LEFT_OUT = tuple(action for action in Action if action not in (Action.HELP, Action.EVENTS, Action.QUIT))

    def __init__(self, context: ScreenContext) -> None:
        super().__init__(context)
        self.report: Report | None = None
        self.progress: float | None = 0
        self._period = PERIODS.index(DAY)
        self._reading = 0  # the number of the reading that is wanted; any other gives up
        self._drawn_for: tuple[int, int] | None = None
        self._title = Lines(id="summary")
        self._page = Page(id="report")
        self._footer = Footer()

    def compose(self) -> ComposeResult:
        yield from (self._title, self._page, self._footer)

    def on_mount(self) -> None:
        self._read()

    def on_unmount(self) -> None:
        self._reading += 1

    def on_resize(self) -> None:
        self.call_after_refresh(self.repaint)

    @property
    def subject(self) -> AgentStatus | None:
        return None

    def help_lines(self) -> list[Line]:
        return report_help(self.shortcuts())

    def _advanced(self, reading: int, share: float) -> None:
        if reading != self._reading:
            raise Refusal("that report is no longer wanted")
        self.progress = share
        self.context.request_repaint()

    def _read(self) -> None:
        self._reading += 1
        self.report = None
        self.progress = 0
        self.context.start("reading the report", partial(self._gather, self._reading), (id(self), self._reading))
        self.repaint()

    async def _gather(self, reading: int) -> None:
        fleet = self.context.fleet
        report = None

        def read() -> Report | None:
            fleet.wait_until_heard()
            try:
                since = fleet.now() - PERIODS[self._period]
                return gather(fleet, fleet.statuses(), since, partial(self._advanced, reading))
            except Refusal:
                return None

        try:
            report = await off_thread("reading the report", read)
        finally:
            if reading == self._reading:
                self.report = report
                self.progress = None

    def repaint(self) -> None:
        width = max(self.app.size.width - 2, 4)
        with contained("drawing the report"):
            period = view.period(self.report) if self.report else f"the last {span(PERIODS[self._period])}"
            title = text(("Report", Tone.STRONG), muted(f"  {period}"))
            self._title.show([*chrome.trouble_lines(self.context)[:2], title])
            self._title.styles.height = len(self._title.lines)
            self._draw_page(width - 2)
        with contained("drawing the footer"):
            own = [key for key in self.own_keys() if key.name != BACK.name]
            self._footer.list_keys(own, [self.context.keys.actions[Action.HELP], BACK], width)

    def _draw_page(self, width: int) -> None:
        if self.progress is not None:
            self._page.show([(), progress_line(self.progress, width)])
        elif self.report is None:
            self._page.show([text(("The report could not be read.", Tone.WARN))])
        elif not self.report.agents:
            self._page.show([text(("No agents found.", Tone.WARN))])
        elif self._drawn_for != (self._reading, width):
            self._drawn_for = (self._reading, width)
            self._page.show(view.page(self.report, width))

    def action_period(self, step: int) -> None:
        if 0 <= self._period + step < len(PERIODS):
            self._period += step
            self._read()

    def action_back(self) -> None:
        self.dismiss()

    def action_export(self) -> None:
        self.context.start("saving a report", self._export)

    async def _export(self) -> None:
        if self.report is None:
            self.context.toast("Report", "it has not been read yet")
            return
        markdown = view.markdown(self.report)
        outcome = await off_thread(
            "saving a report", partial(self.context.operator.export, "fleet", markdown), writes=True
        )
        self.context.app.copy_to_clipboard(markdown)
        self.context.toast("Report", outcome.message, "information" if outcome.done else "error")
