"""What each action's key does."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import assert_never

from console.model.keys import Action
from console.model.status import AgentStatus
from console.views.tones import muted, text
from widgets.dialogs.actions import ActionDialogs
from widgets.parts import chrome
from widgets.parts.marks import FOR_MANY, felled_with
from widgets.screens.activity import ActivityScreen
from widgets.screens.base import ConsoleScreen
from widgets.screens.main import MainScreen
from widgets.screens.triage import TriageScreen
from widgets.tasks import off_thread

_MOST_EVENTS = 500


class KeyAction:
    """One press of an action's key. It acts on the marked agents if there are any, and else on the selected one."""

    def __init__(self, action: Action, screen: ConsoleScreen, main: MainScreen) -> None:
        self._action = action
        self._screen = screen
        self._main = main
        self._context = screen.context
        self._activity = screen.activity if isinstance(screen, MainScreen | ActivityScreen) else None
        self._marked: list[AgentStatus] = []
        if screen is main and action in FOR_MANY:
            self._marked = self._context.marks.among(self._context.fleet.statuses())
        self._status = self._marked[0] if self._marked else screen.subject

    async def run(self) -> None:
        obstacle = self._context.obstacle(self._action, self._status)
        if obstacle and not self._marked:
            title = self._status.name if self._status else self._action
            self._context.toast(title, obstacle, "warning")
            return
        await self._dispatch()

    async def _dispatch(self) -> None:
        """One line for each action. It is a `match` so that mypy names an action that has none."""
        match self._action:
            case Action.REVIVE:
                self._start_dialog(ActionDialogs.revive)
            case Action.ATTACH:
                self._start_dialog(ActionDialogs.attach)
            case Action.ANSWER:
                self._start_dialog(ActionDialogs.answer)
            case Action.INTERRUPT:
                self._start_dialog(ActionDialogs.interrupt)
            case Action.USER:
                self._start_dialog(ActionDialogs.user)
            case Action.AUTO:
                self._start_dialog(ActionDialogs.auto)
            case Action.CLEAR:
                self._start_dialog(ActionDialogs.clear)
            case Action.END:
                self._start_dialog(ActionDialogs.end)
            case Action.UNDO:
                self._start_dialog(ActionDialogs.undo)
            case Action.STEWARD:
                self._start_dialog(ActionDialogs.steward)
            case Action.MUTE:
                self._start_dialog(ActionDialogs.mute)
            case Action.PEEK:
                self._peek()
            case Action.SAY:
                await self._say()
            case Action.MARK:
                self._mark()
            case Action.ALIKE:
                self._mark_alike()
            case Action.TRIAGE:
                await self._show_triage()
            case Action.ACTIVITY:
                await self._toggle_activity()
            case Action.REPORT:
                await self._show_report()
            case Action.DETAILS:
                await self._show_details()
            case Action.EVENTS:
                self._context.start("reading the events", self._show_events)
            case Action.SESSIONS:
                self._main.fold_groups()
            case Action.FILTER:
                await self._main.ask_filter()
            case Action.HELP:
                await self._context.show_page("Help", self._screen.help_lines())
            case Action.QUIT:
                self._context.app.exit()
            case Action.MODE | Action.DOCTOR:
                pass  # these are only commands, and have no key
            case unhandled:
                assert_never(unhandled)

    def _start_dialog(self, dialog: Callable[[ActionDialogs], Awaitable[None]]) -> None:
        if self._status is None:
            return
        dialogs = ActionDialogs(self._context, self._status, self._marked)
        self._context.start(f"running {self._action}", partial(dialog, dialogs), dialogs.about)

    def _peek(self) -> None:
        if self._activity and self._activity.has_room_for_pane:
            self._activity.shows_pane = not self._activity.shows_pane
            self._screen.repaint()
        else:
            self._start_dialog(ActionDialogs.peek)

    async def _say(self) -> None:
        """The box opens before the next key is read, so that the keys that follow are the message."""
        if self._status:
            await ActionDialogs(self._context, self._status, self._marked).say()

    def _mark(self) -> None:
        if self._status:
            self._context.marks.toggle([self._status])
            self._main.repaint()

    def _mark_alike(self) -> None:
        if self._status:
            self._context.marks.toggle(felled_with(self._status, self._context.fleet.statuses()))
            self._main.repaint()

    async def _show_triage(self) -> None:
        if self._status:
            await self._context.app.push_screen(TriageScreen(self._context, self._status))

    async def _toggle_activity(self) -> None:
        if isinstance(self._screen, ActivityScreen):
            self._screen.action_back()
        elif self._status:
            await self._context.app.push_screen(ActivityScreen(self._context, self._status))

    async def _show_report(self) -> None:
        from widgets.screens.report import ReportScreen

        await self._context.app.push_screen(ReportScreen(self._context))

    async def _show_details(self) -> None:
        is_on_a_panel = self._screen is self._main and self._main.panels.chosen is not None
        if self._activity and self._activity.shows_pane and not is_on_a_panel:
            self._start_dialog(ActionDialogs.peek)
        else:
            await self._main.show_details()

    async def _show_events(self) -> None:
        context = self._context
        entries = await off_thread("reading the events", lambda: context.feed.entries(_MOST_EVENTS, routine=True))
        lines = chrome.entry_lines(entries, context.fleet.now())
        await context.show_page("Events, newest first", lines or [text(muted("Nothing has happened yet."))])
