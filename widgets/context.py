"""What the screens and dialogs share, so that none of them needs to know the app."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

from textual.app import App
from textual.notifications import Notification, Notify, SeverityLevel
from textual.screen import Screen

from console.fleet.feed import EventFeed
from console.fleet.finished import is_finished
from console.fleet.fleet import Fleet
from console.fleet.operating.operator import Operator
from console.model.base import Refusal
from console.model.keys import Action
from console.model.status import AgentStatus
from console.model.text import safe_line
from console.model.times import span
from console.views.extension import Extension
from console.views.tones import Line, Tone, text
from widgets.keymap import Keymap, applies
from widgets.parts.marks import Marks
from widgets.tasks import contained, off_thread

if TYPE_CHECKING:
    from widgets.dialogs.base import Question

T = TypeVar("T")

ALARM_SECONDS = 6
_QUIET = 0.3  # seconds with no key, before a confirmation shows
_SLOW = 0.3  # seconds, after which an action is said to be under way
_MOST_AT_ONCE = 8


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
        self._calls: list[tuple[str, str, float]] = []  # what is being done, to whom, and since when
        self.marks = Marks()
        self.drafts: dict[frozenset[str], str] = {}  # messages not yet sent, by the agents that they are for
        self.last_key_at = 0.0
        self.resuming = asyncio.Lock()
        self.home_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.few_at_once = asyncio.Semaphore(_MOST_AT_ONCE)

    def obstacle(self, action: Action, status: AgentStatus | None) -> str:
        """Why an action cannot be tried. Empty if it can."""
        if action in (Action.REPORT, Action.EVENTS, Action.FILTER, Action.HELP, Action.QUIT):
            return ""
        if action is Action.SESSIONS:
            has_a_group = self.fleet.sessions() or any(map(is_finished, self.fleet.statuses()))
            return "" if has_a_group else "there are no other sessions, and no finished loops"
        if status is None:
            return "no agent is selected"
        if action is Action.ALIKE and status.verdict.cause is None:
            return "nothing has felled it; select an agent that is in trouble"
        return self.operator.obstacle(status, action, dangerous=action.dangerous)

    def offers(self, action: Action, status: AgentStatus | None) -> bool:
        return not self.obstacle(action, status) and (status is None or applies(action, status))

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

    async def call(self, doing: str, agent: AgentStatus, work: Callable[[], T], *, writes: bool = True) -> T:
        """Runs what blocks. If that takes a while, the footer says "`doing` the agent"."""
        self._calls.append(call := (doing, agent.name, time.monotonic()))
        self.app.set_timer(_SLOW + 0.02, self.request_repaint)
        try:
            return await off_thread(f"acting on {agent.name}", work, writes=writes)
        finally:
            self._calls.remove(call)
            self.request_repaint()

    def progress_line(self) -> Line:
        if not self._calls or (waited := time.monotonic() - self._calls[0][2]) < _SLOW:
            return ()
        doing, name, _ = self._calls[0]
        others = f" and {len(self._calls) - 1} more" if len(self._calls) > 1 else ""
        return text((f"{doing} {safe_line(name, 24)}{others}… {span(waited)}", Tone.WARN))

    def _is_typing(self) -> bool:
        return bool(self.app.focused and self.app.focused.check_consume_key("y", "y"))

    async def ask(self, question: Screen[T], ready: Callable[[], bool] = lambda: True) -> T:
        """One at a time, and not while text is being typed: it would take keys that were meant for something else."""
        async with self._asking:
            while self._is_typing() or not ready():
                await asyncio.sleep(0.05)
            self.app.clear_notifications()
            return await self.app.push_screen_wait(question)

    async def confirm(self, question: "Question[T]", asked_for_at: float) -> T | None:
        """For a question whose answer acts. It shows only when the keys rest, so none that was typed ahead answers."""

        def keys_rest() -> bool:
            if self.last_key_at > asked_for_at:  # the person has gone on to something else
                question.note_stray_key()
            return time.monotonic() - self.last_key_at > _QUIET

        return await self.ask(question, keys_rest)

    async def show_page(self, title: str, lines: list[Line]) -> None:
        from widgets.dialogs.base import Reader

        await self.app.push_screen(Reader(title, lines))

    def toast(self, title: str, message: str, severity: SeverityLevel = "information") -> Notification:
        toast = Notification(
            safe_line(message, 600),
            title=safe_line(title),
            severity=severity,
            timeout=ALARM_SECONDS if severity == "error" else 4,
            markup=False,
        )
        self.app.post_message(Notify(toast))
        return toast

    def withdraw(self, toast: Notification) -> None:
        """Textual has no call for this, but drops the toasts that have expired whenever one is posted."""
        toast.timeout = 0
        self.app.post_message(Notify(toast))
