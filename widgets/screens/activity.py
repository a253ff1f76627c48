"""One agent's activity on the whole screen, for a terminal that has little or no room for it beside the panels."""

from textual.app import ComposeResult

from console.model.keys import Action, Shortcut
from console.model.status import AgentStatus
from console.views.tones import Line
from widgets.context import ScreenContext
from widgets.dialogs.pages import activity_help
from widgets.drawing.fitting import packed
from widgets.drawing.lines import Lines
from widgets.parts import chrome
from widgets.parts.activity import Activity
from widgets.parts.footer import Footer
from widgets.screens.base import BACK, ConsoleScreen
from widgets.tasks import contained

_VERDICT_ROWS = 2
_OFFERED = (Action.TRIAGE, Action.SAY, Action.INTERRUPT, Action.ATTACH)


class ActivityScreen(ConsoleScreen):
    OWN_KEYS = (BACK, Shortcut("back", "q", "", ""))
    LEFT_OUT = (Action.REPORT, Action.FILTER, Action.SESSIONS, Action.MARK, Action.ALIKE)

    def __init__(self, context: ScreenContext, status: AgentStatus) -> None:
        super().__init__(context)
        self.activity = Activity(context)
        self._status = status
        self._verdict = Lines(id="summary")
        self._footer = Footer()

    def compose(self) -> ComposeResult:
        yield from (self._verdict, self.activity, self._footer)

    def on_mount(self) -> None:
        self.repaint()

    def on_resize(self) -> None:
        self.call_after_refresh(self.repaint)

    @property
    def subject(self) -> AgentStatus:
        return self._status

    def help_lines(self) -> list[Line]:
        return activity_help(self.shortcuts())

    def action_back(self) -> None:
        self.dismiss()

    def repaint(self) -> None:
        self._status = self.context.fleet.status(self._status.key) or self._status
        now = self.context.fleet.now()
        width = max(self.app.size.width - 2, 2)
        with contained("drawing the verdict"):
            lines = [*chrome.trouble_lines(self.context)[:1], chrome.sentence(self._status, now)]
            self._verdict.show(packed(lines, width, _VERDICT_ROWS))
        with contained("drawing the activity"):
            self.activity.repaint(self._status, now)
        with contained("drawing the footer"):
            self._list_keys(width)

    def _list_keys(self, width: int) -> None:
        actions = self.context.keys.actions
        wanted = dict.fromkeys((self._status.verdict.remedy, *_OFFERED))
        offered = [actions[each] for each in wanted if each in actions and self.context.offers(each, self._status)]
        self._footer.list_keys(offered, [actions[Action.HELP], BACK], width, self.context.progress_line())
