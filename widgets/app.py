"""The application: keys to actions, the fleet's changes to repaints, and alarms to the person watching."""

import asyncio
import gc
import signal
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import assert_never

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.screen import ModalScreen, Screen
from textual.theme import BUILTIN_THEMES

from console.fleet.feed import EventFeed
from console.fleet.fleet import Fleet
from console.fleet.operator import Operator
from console.model.keys import KEYED_ACTIONS, Action, Shortcut
from console.model.observation import Kind
from console.model.report import Report
from console.model.text import count, safe_line
from console.model.times import clock
from console.model.verdict import Cause, State
from console.views.extension import Extension, Menu
from console.views.fleet import status_line
from console.views.tones import Line, Tone, text
from widgets import chrome
from widgets.main import MainScreen
from widgets.pages import help_page, section_lines
from widgets.panels.panel import Panel
from widgets.threads import off_thread

THEMES = sorted(BUILTIN_THEMES)
_FRAME = 0.05
_ALARM_TIME = 6


def _settle_heap() -> None:
    """Leaves what start-up made out of later collections: going over a thousand agents holds a key up for 100 ms."""
    gc.collect()
    gc.freeze()


def _release_closed_widgets() -> None:
    """A cache in Textual 8 holds on to the drawn lines of 1,024 widgets, closed toasts and dialogs among them."""
    with suppress(ImportError, AttributeError):  # it is private, and may go
        from textual._styles_cache import StylesCache

        StylesCache.get_inner_outer.cache_clear()


class Stirred(Message):
    pass


class ConsoleApp(App[str]):
    """Exits with "demo" when the person asks for the demo."""

    CSS_PATH = "console.tcss"
    TITLE = "engram-console"

    def __init__(self, fleet: Fleet, extension: Extension | None = None) -> None:
        super().__init__()
        self.fleet, self.operator, self.feed = fleet, Operator(fleet), EventFeed(fleet)
        self.extension = extension or Extension()
        self.theme, self.animation_level = fleet.settings.theme, "none"
        ours = [Shortcut(action.value, action.key, action.value, action.help) for action in KEYED_ACTIONS]
        every = (*(action for action, _ in self.extension.commands), *ours)
        self.actions = {each.name: each._replace(key=fleet.settings.keys.get(each.name, each.key)) for each in every}
        for action in self.actions.values():
            for binding in Binding.make_bindings([(action.key, f"do({action.name!r})")]):  # names keys such as `?`
                self.bind(binding.key, binding.action, show=False)
        self._usable: dict[Kind | None, dict[str, Shortcut]] = {}
        self.main = MainScreen(self)
        self._stirred = self._moved = self._briefed = False
        self._known: dict[str, tuple[State, Cause | None]] = {}
        self._announced: list[Report] | None = None
        self._alarms = deque([float("-inf")] * 3, maxlen=3)  # when the newest were shown
        self._terminal_title = ""

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_mount(self) -> None:
        self.fleet.listeners.append(self.request_repaint)
        self.feed.start(self.request_repaint)
        self.set_interval(1, self._repaint)
        self.set_interval(20, _release_closed_widgets)
        self._write("\x1b[22;2t")  # saves the terminal's title
        for number in (signal.SIGTERM, signal.SIGHUP):
            with suppress(ValueError, RuntimeError):  # only the main thread may
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
        self.call_after_refresh(self._collect_garbage)
        self.call_after_refresh(self.request_repaint)

    def _collect_garbage(self) -> None:
        """The command holds collection back until the first frame is drawn."""
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
            self.set_timer(10, _settle_heap)

    def on_unmount(self) -> None:
        self.fleet.listeners.remove(self.request_repaint)
        self.feed.close()
        self._write("\x1b[23;2t")

    async def on_event(self, event: events.Event) -> None:
        typed = event if isinstance(event, events.Key | events.Paste) and not event.is_forwarded else None
        if not (typed and self.screen is self.main and self.main.takes(typed)):
            await super().on_event(event)

    def _write(self, sequence: str) -> None:
        if self._driver and not self.is_headless:  # Textual has no public way to set the terminal's title
            self._driver.write(sequence)

    def request_repaint(self) -> None:
        """Asks for a repaint, from any thread."""
        self._moved = True
        if not self._stirred:
            self._stirred = True
            with suppress(RuntimeError):  # the app has just closed
                self.post_message(Stirred())

    def on_stirred(self) -> None:
        """At once, and then not again for a moment: drawing takes the interpreter from the threads that read."""
        self._moved = False
        self._repaint()
        self.set_timer(_FRAME if self.fleet.ready.is_set() else 4 * _FRAME, self._rested)

    def _rested(self) -> None:
        self._stirred = False
        if self._moved:
            self.request_repaint()

    def _repaint(self) -> None:
        if not self.is_running or not self.screen_stack:
            return
        beneath = next(screen for screen in reversed(self.screen_stack) if not isinstance(screen, ModalScreen))
        if beneath.is_mounted:
            getattr(beneath, "repaint")()  # noqa: B009  (the main screen, or triage)
        self._announce()
        if not self._briefed and (missed := self.feed.missed) is not None:
            self._briefed = True
            if missed:
                title = f"Since you last looked, at {clock(self.feed.last_open, self.fleet.now())}"
                news = [f"{entry.name}: {entry.state or entry.text}" for entry in reversed(missed[:3])]
                more = f"{count(len(missed), 'event')}; {self.actions['events'].key} shows the log"
                self.notify("\n".join((*map(safe_line, news), more)), title=title, timeout=12, markup=False)

    def _announce(self) -> None:
        """A toast and the bell for each agent that newly needs a person, and the tally in the terminal's title."""
        if (reports := self.fleet.reports()) is self._announced:
            return
        self._announced, before = reports, self._known
        self._known = {report.key: (report.verdict.state, report.verdict.cause) for report in reports}
        fallen = [
            report
            for report in reports
            if report.verdict.state.troubled and report.memory.muted_until < self.fleet.now()
            if before.get(report.key, self._known[report.key]) != self._known[report.key]
        ]
        for report in fallen:
            if time.monotonic() - self._alarms[0] > _ALARM_TIME:  # more would bury the panels; the table has them all
                self._alarms.append(time.monotonic())
                self.toast(f"{report.name} is {report.verdict.state}", report.verdict.summary, "error")
        if any(report.verdict.state.needs_person for report in fallen):
            self.bell()
        if (title := f"{status_line(reports)} · {self.TITLE}") != self._terminal_title:
            self._terminal_title = title
            self._write(f"\x1b]2;{safe_line(title)}\x07")

    def toast(self, title: str, message: str, severity: SeverityLevel = "information") -> None:
        self.notify(
            safe_line(message, 600),
            title=safe_line(title),
            severity=severity,
            timeout=_ALARM_TIME if severity == "error" else 4,
            markup=False,
        )

    def obstacle(self, shortcut: Shortcut, report: Report | None) -> str:
        action = next((each for each in Action if each == shortcut.name), None)
        if action is None or not (action.dangerous or action is Action.TRIAGE):
            return ""
        return self.operator.obstacle(report, action, dangerous=action.dangerous) if report else "no agent is selected"

    def usable(self, report: Report | None) -> dict[str, Shortcut]:
        if (kind := report and report.seen.kind) not in self._usable:
            self._usable[kind] = {name: each for name, each in self.actions.items() if not self.obstacle(each, report)}
        return self._usable[kind]

    @property
    def subject(self) -> Report | None:
        """The agent that a key would act on."""
        report: Report | None = getattr(self.screen, "report", None)
        return report or self.main.table.selected

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for action in self.usable(self.subject).values():
            yield SystemCommand(
                f"{action.name.capitalize()} ({action.key})", action.help, partial(self.action_do, action.name)
            )
        yield SystemCommand("Theme", "Change the colours for this run", self.action_change_theme)

    def action_do(self, name: str) -> None:
        report = self.subject
        self.clear_notifications()  # they would cover whatever the key opens
        if obstacle := self.obstacle(self.actions[name], report):
            self.toast(report.name if report else name, obstacle, "warning")
        elif command := next((run for action, run in self.extension.commands if action.name == name), None):
            self.run_worker(self._offer(command(report)))
        else:
            self._run(Action(name), report)

    def _run(self, action: Action, report: Report | None) -> None:
        from widgets.action_dialogs import ActionDialogs

        def on_agent(dialog: Callable[[ActionDialogs], Awaitable[None]]) -> None:
            if report:
                self.run_worker(dialog(ActionDialogs(self, report)))

        match action:
            case Action.REVIVE:
                on_agent(ActionDialogs.revive)
            case Action.ATTACH:
                on_agent(ActionDialogs.attach)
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
            case Action.TRIAGE:
                self._show_triage()
            case Action.DETAILS:
                self._show_details()
            case Action.EVENTS:
                self._show_events()
            case Action.FILTER:
                self._show_filter()
            case Action.HELP:
                self._show_help()
            case Action.QUIT:
                self._show_quit()
            case Action.MODE | Action.DOCTOR:
                pass  # only commands: they have no key
            case _:
                assert_never(action)

    async def _offer(self, menu: Menu | None) -> None:
        from widgets.dialogs import Question, numbered

        if menu and (chosen := await self.push_screen_wait(Question(menu.title, [], numbered(menu.choices)))):
            self.toast(menu.title, await off_thread(chosen))
        self._repaint()

    def _read(self, title: str, lines: list[Line]) -> None:
        from widgets.dialogs import Reader

        self.push_screen(Reader(title, lines))

    def _show_quit(self) -> None:
        self.exit()

    def _show_help(self) -> None:
        self._read("Help", help_page(list(self.actions.values())))

    def _show_filter(self) -> None:
        if self.screen is self.main:
            self.main.ask_filter()

    def _show_triage(self) -> None:
        from widgets.triage import TriageScreen

        if self.screen is self.main and self.subject:
            self.push_screen(TriageScreen(self, self.subject))

    def _show_details(self) -> None:
        from console.views import triage

        if (report := self.subject) and isinstance(self.focused, Panel):
            self._read(f"{report.name}: {self.focused.contents.title}", self.focused.contents.lines)
        elif report:
            verdict = chrome.verdict_lines(report, self.fleet.now(), self.usable(report), brief=False)
            doubt = triage.Section("Not certain", [report.verdict.doubt] if report.verdict.doubt else [])
            facts = [doubt, *triage.doing(report), triage.Section("Home", [report.seen.home])]
            self._read(report.name, [*verdict, (), *section_lines(facts)])

    def _show_events(self) -> None:
        async def show() -> None:
            entries, now = await off_thread(lambda: self.feed.entries(500, routine=True)), self.fleet.now()
            lines = chrome.entry_lines(entries, now)
            self._read("Events, newest first", lines or [text(("Nothing has happened yet.", Tone.MUTED))])

        self.run_worker(show())
