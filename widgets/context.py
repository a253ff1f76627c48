"""What the screens and dialogs share, so that none of them needs to know the app."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

from textual.app import App
from textual.notifications import SeverityLevel
from textual.screen import Screen

from console.fleet.feed import EventFeed
from console.fleet.fleet import Fleet
from console.fleet.operator import Operator
from console.model.base import Refusal
from console.model.keys import Action
from console.model.report import Report
from console.model.text import safe_line
from console.views.extension import Extension
from console.views.tones import Line
from widgets.keymap import Keymap, applies
from widgets.tasks import contained

T = TypeVar("T")

ALARM_SECONDS = 6


class ScreenContext:
    def __init__(self, app: App[Any], fleet: Fleet, extension: Extension, request_repaint: Callable[[], None]) -> None:
        self.app = app
        self.fleet = fleet
        self.extension = extension
        self.request_repaint = request_repaint  # from any thread
        self.operator = Operator(fleet)
        self.feed = EventFeed(fleet)
        self.keys = Keymap(fleet.settings.keys, (shortcut for shortcut, _ in extension.commands))
        self._under_way: set[Hashable] = set()
        self._asking = asyncio.Lock()

    def obstacle(self, action: Action, report: Report | None) -> str:
        """Why an action cannot be tried. Empty if it can."""
        if action in (Action.REPORT, Action.EVENTS, Action.FILTER, Action.HELP, Action.QUIT):
            return ""
        if action is Action.SESSIONS:
            return "" if self.fleet.sessions() else "there are no other sessions"
        if report is None:
            return "no agent is selected"
        return self.operator.obstacle(report, action, dangerous=action.dangerous)

    def offers(self, action: Action, report: Report | None) -> bool:
        return not self.obstacle(action, report) and (report is None or applies(action, report))

    def start(self, doing: str, work: Callable[[], Awaitable[None]], about: Hashable = None) -> None:
        """Runs work beside the screen, unless the same is still under way. `doing` completes "failed while …"."""
        job = (doing, about)
        if job in self._under_way:
            return
        self._under_way.add(job)

        async def run() -> None:
            with contained(doing):
                try:
                    await work()
                except Refusal as refusal:
                    self.toast("Not done", str(refusal), "error")
            self._under_way.discard(job)
            self.request_repaint()

        self.app.run_worker(run)  # type: ignore[arg-type]  # Textual calls it

    async def ask(self, question: Screen[T]) -> T:
        """One at a time, and not while text is being typed: it would take keys that were meant for something else."""
        async with self._asking:
            while self.app.focused and self.app.focused.check_consume_key("y", "y"):
                await asyncio.sleep(0.1)
            self.app.clear_notifications()
            return await self.app.push_screen_wait(question)

    async def show_page(self, title: str, lines: list[Line]) -> None:
        from widgets.dialogs import Reader

        await self.app.push_screen(Reader(title, lines))

    def toast(self, title: str, message: str, severity: SeverityLevel = "information") -> None:
        self.app.notify(
            safe_line(message, 600),
            title=safe_line(title),
            severity=severity,
            timeout=ALARM_SECONDS if severity == "error" else 4,
            markup=False,
        )
