"""The application: keys to actions, and the fleet's changes to repaints."""

import asyncio
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from textual import events
from textual.app import App, SystemCommand
from textual.message import Message
from textual.screen import ModalScreen, Screen
from textual.theme import BUILTIN_THEMES

from console.fleet.fleet import Fleet
from console.model.keys import Action, Shortcut
from console.model.status import AgentStatus
from console.model.text import safe_line
from console.views.extension import Extension, Menu
from console.views.fleet import status_line
from widgets.alarms import Alarms
from widgets.context import ScreenContext
from widgets.drawing import textual_cache
from widgets.drawing.lines import key_sign
from widgets.screens.base import ConsoleScreen
from widgets.screens.main import MainScreen
from widgets.tasks import contained, off_thread

THEMES = sorted(BUILTIN_THEMES)
_FRAME = 0.05  # seconds between repaints
_DOUBLE_PRESS = 0.25  # seconds
_SAVE_TITLE = "\x1b[22;2t"
_RESTORE_TITLE = "\x1b[23;2t"


class RepaintWanted(Message):
    pass


class ConsoleApp(App[str]):
    """Exits with "demo" or "setup" when the person asks for that."""

    CSS_PATH = "console.tcss"
    TITLE = "engram-console"

    def __init__(self, fleet: Fleet, extension: Extension | None = None) -> None:
        super().__init__()
        self.theme = fleet.settings.theme
        self.animation_level = "none"
        self.context = ScreenContext(self, fleet, extension or Extension(), self.request_repaint)
        self.fleet = fleet
        self.feed = self.context.feed
        self.main = MainScreen(self.context)
        self._alarms = Alarms(self.context)
        self._announced: list[AgentStatus] | None = None
        self._status_line = ""
        self._terminal_title = ""
        self._repaint_wanted = False
        self._repaint_scheduled = False
        self._last_answer: events.Key | None = None

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_mount(self) -> None:
        self.fleet.listeners.append(self.request_repaint)
        self.feed.start(self.request_repaint)
        self.set_interval(1, self._repaint)
        self._write(_SAVE_TITLE)
        for number in (signal.SIGTERM, signal.SIGHUP):
            with suppress(ValueError, RuntimeError):  # only the main thread may
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
        self.set_interval(textual_cache.CLEAR_EVERY, textual_cache.clear)
        self.call_after_refresh(self.request_repaint)

    async def on_unmount(self) -> None:
        self.fleet.listeners.remove(self.request_repaint)
        self._write(_RESTORE_TITLE)
        with contained("closing"), suppress(TimeoutError):  # a locked journal must not hold the terminal
            await asyncio.wait_for(off_thread("closing", self.feed.close), 2)

    def _write(self, sequence: str) -> None:
        if self._driver and not self.is_headless:  # Textual has no public way to set the terminal's title
            self._driver.write(sequence)

    def request_repaint(self) -> None:
        """From any thread."""
        self._repaint_wanted = True
        if not self._repaint_scheduled:
            self._repaint_scheduled = True
            with suppress(RuntimeError):  # the app has just closed
                self.post_message(RepaintWanted())

    def on_repaint_wanted(self) -> None:
        """At once, and then not again for a moment: drawing takes the interpreter from the threads that read."""
        self._repaint_wanted = False
        self._repaint()
        self.set_timer(_FRAME if self.fleet.ready.is_set() else 4 * _FRAME, self._end_frame)

    def _end_frame(self) -> None:
        self._repaint_scheduled = False
        if self._repaint_wanted:
            self.request_repaint()

    @property
    def _full_screen(self) -> ConsoleScreen:
        """The one beneath any dialog."""
        for screen in reversed(self.screen_stack):
            if isinstance(screen, ConsoleScreen):
                return screen
        return self.main

    def _repaint(self) -> None:
        if not self.is_running or not self.screen_stack:
            return
        with contained("drawing the screen"):
            if self._full_screen.is_mounted:
                self._full_screen.repaint()
        with contained("raising an alarm"):
            self._announce()

    def _announce(self) -> None:
        statuses = self.fleet.statuses()
        if statuses is not self._announced:
            self._status_line = status_line(statuses)
            self._alarms.announce(statuses)
            self._announced = statuses
        title = f"{self._status_line} · {self.TITLE}"
        if self.fleet.stall:
            title = f"stalled  {title}"
        if title != self._terminal_title:
            self._terminal_title = title
            self._write(f"\x1b]2;{safe_line(title)}\x07")
        self._alarms.tell_of_missed()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            with contained("handling a key"):
                await self._take_key(event)
        else:
            await super().on_event(event)

    async def _take_key(self, event: events.Key) -> None:
        """Our shortcuts come before any widget's, and each has taken effect before the next key is read."""
        screen = self.screen
        self.context.last_key_at = time.monotonic()
        if self._repeats_last_answer(event):  # it must not act on what lay beneath the dialog
            self._last_answer = event
            return
        self._last_answer = None
        if isinstance(screen, ConsoleScreen) and not screen.typing:
            shortcut = screen.shortcut_for(event.key)
            if shortcut:
                await self._run_shortcut(screen, shortcut)
                return
        await super().on_event(event)
        closed_a_dialog = isinstance(screen, ModalScreen) and screen not in self.screen_stack
        if closed_a_dialog and event.key not in ("escape", "q"):
            self._last_answer = event

    def _repeats_last_answer(self, event: events.Key) -> bool:
        last = self._last_answer
        if last is None:
            return False
        return last.key == event.key and event.time - last.time < _DOUBLE_PRESS

    async def action_command_palette(self) -> None:  # type: ignore[override]  # so that the next key finds it open
        from widgets.dialogs.palette import Palette

        if isinstance(self.screen, ConsoleScreen):
            await self.push_screen(Palette())

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        beneath = self._full_screen
        subject = beneath.subject
        for shortcut in beneath.shortcuts():
            if isinstance(shortcut.name, Action) and self.context.obstacle(shortcut.name, subject):
                continue
            if shortcut.help:
                name = (shortcut.label or shortcut.name).capitalize()
                title = f"{name} ({key_sign(shortcut.key)})" if shortcut.key else name
                yield SystemCommand(title, shortcut.help, partial(self._run_shortcut, beneath, shortcut))
        pick_theme = partial(self.context.start, "changing the theme", self._pick_theme)
        yield SystemCommand("Theme", "Change the colours for this run", pick_theme)

    async def _run_shortcut(self, screen: ConsoleScreen, shortcut: Shortcut) -> None:
        self.clear_notifications()  # they would cover whatever the key opens
        extras = {extra.name: command for extra, command in self.context.extension.commands}
        with contained(f"running {shortcut.label or shortcut.name}"):
            if isinstance(shortcut.name, Action):
                from widgets.key_actions import KeyAction  # it loads the dialogs, which the first frame does not need

                await KeyAction(shortcut.name, screen, self.main).run()
            elif shortcut.name in extras:
                menu = extras[shortcut.name](screen.subject)
                if menu:
                    self.context.start(f"running {shortcut.name}", partial(self._offer, menu))
                self.request_repaint()
            else:
                await self.run_action(shortcut.name, screen)

    async def _offer(self, menu: Menu) -> None:
        from widgets.dialogs.base import Question, numbered

        chosen = await self.context.ask(Question(menu.title, [], numbered(menu.choices)))
        if chosen:
            self.context.toast(menu.title, await off_thread("running the demo", chosen))

    async def _pick_theme(self) -> None:
        from widgets.dialogs.base import Question, numbered

        theme = await self.context.ask(Question("Theme", [], numbered({name: name for name in THEMES})))
        if theme:
            self.theme = theme
