"""The application: keys to actions, and the fleet's changes to repaints."""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import assert_never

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
from console.views.tones import muted, text
from widgets.alarms import Alarms
from widgets.context import ScreenContext
from widgets.drawing import textual_cache
from widgets.drawing.lines import key_sign
from widgets.keymap import key_name
from widgets.parts import chrome
from widgets.parts.marks import FOR_MANY, felled_with
from widgets.screens.base import ConsoleScreen
from widgets.screens.main import MainScreen
from widgets.tasks import contained, off_thread

THEMES = sorted(BUILTIN_THEMES)
_FRAME = 0.05
_DOUBLE_PRESS = 0.25  # seconds


class RepaintWanted(Message):
    pass


class ConsoleApp(App[str]):
    """Exits with "demo" when the person asks for the demo."""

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
        self._status_line = self._terminal_title = ""
        self._repaint_wanted = self._repaint_scheduled = False
        self._last_answer: events.Key | None = None

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_mount(self) -> None:
        self.fleet.listeners.append(self.request_repaint)
        self.feed.start(self.request_repaint)
        self.set_interval(1, self._repaint)
        self._write("\x1b[22;2t")  # saves the terminal's title
        for number in (signal.SIGTERM, signal.SIGHUP):
            with suppress(ValueError, RuntimeError):  # only the main thread may
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
        self.set_interval(textual_cache.CLEAR_EVERY, textual_cache.clear)
        self.call_after_refresh(self.request_repaint)

    async def on_unmount(self) -> None:
        self.fleet.listeners.remove(self.request_repaint)
        self._write("\x1b[23;2t")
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
        return next((each for each in reversed(self.screen_stack) if isinstance(each, ConsoleScreen)), self.main)

    def _repaint(self) -> None:
        if not self.is_running or not self.screen_stack:
            return
        with contained("drawing the screen"):
            if self._full_screen.is_mounted:
                self._full_screen.repaint()
        with contained("raising an alarm"):
            self._announce()

    def _announce(self) -> None:
        if (statuses := self.fleet.statuses()) is not self._announced:
            self._status_line = status_line(statuses)
            self._alarms.announce(statuses)
            self._announced = statuses
        title = f"{'stalled  ' if self.fleet.stall else ''}{self._status_line} · {self.TITLE}"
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
        screen, last = self.screen, self._last_answer
        self._last_answer = None
        self.context.last_key_at = time.monotonic()
        if last and last.key == event.key and event.time - last.time < _DOUBLE_PRESS:
            self._last_answer = event  # an answer pressed twice must not act on what lay beneath the dialog
            return
        if isinstance(screen, ConsoleScreen) and not screen.typing:
            for shortcut in screen.shortcuts():
                if shortcut.key and key_name(shortcut.key) == key_name(event.key):
                    await self._run_shortcut(screen, shortcut)
                    return
        await super().on_event(event)
        if isinstance(screen, ModalScreen) and screen not in self.screen_stack and event.key not in ("escape", "q"):
            self._last_answer = event

    async def action_command_palette(self) -> None:  # type: ignore[override]  # so that the next key finds it open
        from widgets.dialogs.palette import Palette

        if isinstance(self.screen, ConsoleScreen):
            await self.push_screen(Palette())

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        beneath = self._full_screen
        subject = beneath.subject
        for shortcut in beneath.shortcuts():
            barred = isinstance(shortcut.name, Action) and self.context.obstacle(shortcut.name, subject)
            if shortcut.help and not barred:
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
                await self._run_action(shortcut.name, screen)
            elif shortcut.name in extras:
                if menu := extras[shortcut.name](screen.subject):
                    self.context.start(f"running {shortcut.name}", partial(self._offer, menu))
                self.request_repaint()
            else:
                await self.run_action(shortcut.name, screen)

    async def _run_action(self, action: Action, screen: ConsoleScreen) -> None:
        from widgets.dialogs.actions import ActionDialogs
        from widgets.screens.triage import TriageScreen

        context, status = self.context, screen.subject
        marked = context.marks.among(self.fleet.statuses()) if screen is self.main and action in FOR_MANY else []
        status = marked[0] if marked else status
        if (obstacle := context.obstacle(action, status)) and not marked:
            context.toast(status.name if status else action, obstacle, "warning")
            return

        def on_agent(dialog: Callable[[ActionDialogs], Awaitable[None]]) -> None:
            if status:
                dialogs = ActionDialogs(context, status, marked)
                context.start(f"running {action}", partial(dialog, dialogs), dialogs.about)

        match action:
            case Action.REVIVE:
                on_agent(ActionDialogs.revive)
            case Action.ATTACH:
                on_agent(ActionDialogs.attach)
            case Action.PEEK:
                if screen is self.main and self.main.activity.has_room_for_pane:
                    self.main.swap_pane()
                else:
                    on_agent(ActionDialogs.peek)
            case Action.ANSWER:
                on_agent(ActionDialogs.answer)
            case Action.SAY:
                if status:
                    await ActionDialogs(context, status, marked).say()
            case Action.INTERRUPT:
                on_agent(ActionDialogs.interrupt)
            case Action.USER:
                on_agent(ActionDialogs.user)
            case Action.AUTO:
                on_agent(ActionDialogs.auto)
            case Action.CLEAR:
                on_agent(ActionDialogs.clear)
            case Action.END:
                on_agent(ActionDialogs.end)
            case Action.UNDO:
                on_agent(ActionDialogs.undo)
            case Action.STEWARD:
                on_agent(ActionDialogs.steward)
            case Action.MUTE:
                on_agent(ActionDialogs.mute)
            case Action.MARK | Action.ALIKE:
                if status:
                    context.marks.toggle(
                        [status] if action is Action.MARK else felled_with(status, self.fleet.statuses())
                    )
                    self.main.repaint()
            case Action.TRIAGE:
                if status:
                    await self.push_screen(TriageScreen(context, status))
            case Action.REPORT:
                from widgets.screens.report import ReportScreen

                await self.push_screen(ReportScreen(context))
            case Action.DETAILS if self.main.activity.shows_pane and self.main.panels.chosen is None:
                on_agent(ActionDialogs.peek)
            case Action.DETAILS:
                await self.main.show_details()
            case Action.EVENTS:
                context.start("reading the events", self._show_events)
            case Action.SESSIONS:
                self.main.fold_sessions()
            case Action.FILTER:
                await self.main.ask_filter()
            case Action.HELP:
                await context.show_page("Help", screen.help_lines())
            case Action.QUIT:
                self.exit()
            case Action.MODE | Action.DOCTOR:
                pass  # only commands: they have no key
            case _:
                assert_never(action)

    async def _offer(self, menu: Menu) -> None:
        from widgets.dialogs.base import Question, numbered

        if chosen := await self.context.ask(Question(menu.title, [], numbered(menu.choices))):
            self.context.toast(menu.title, await off_thread("running the demo", chosen))

    async def _pick_theme(self) -> None:
        from widgets.dialogs.base import Question, numbered

        if theme := await self.context.ask(Question("Theme", [], numbered({name: name for name in THEMES}))):
            self.theme = theme

    async def _show_events(self) -> None:
        entries = await off_thread("reading the events", lambda: self.feed.entries(500, routine=True))
        lines = chrome.entry_lines(entries, self.fleet.now()) or [text(muted("Nothing has happened yet."))]
        await self.context.show_page("Events, newest first", lines)
