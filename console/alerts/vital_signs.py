"""How the outside knows that the watcher works: the dead-man ping and the metrics file."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from console.alerts.channels import ping
from console.alerts.outbox import failure_text
from console.fleet.tested_channels import PING
from console.host import writing
from console.host.background import run_once
from console.model.base import Refusal
from console.model.status import AgentStatus
from console.views.metrics import metrics_text

PING_EVERY = 60
METRICS_EVERY = 15
RETRY_AFTER = 15  # Healthchecks drops more than five pings a minute
HANGS_AFTER = 20


class Chore:
    """Work that is repeated in the background, one run at a time."""

    def __init__(self, name: str, every: float) -> None:
        self.name = name
        self.failure = ""
        self._every = every
        self._began: float | None = None
        self._running: Future[None] | None = None

    def collect(self) -> bool:
        """Whether a run has just ended well."""
        if self._running is None or self._began is None:
            return False
        if not self._running.done():
            if time.monotonic() - self._began > HANGS_AFTER:
                self.failure = failure_text(self.name, Refusal("it hangs"))
            return False
        error = self._running.exception()
        self._running = None
        self.failure = failure_text(self.name, error) if error else ""
        return error is None

    def run_if_due(self, work: Callable[[], None], *, early: bool = False) -> bool:
        pause = RETRY_AFTER if self.failure else self._every
        due = early or self._began is None or time.monotonic() - self._began >= pause
        if self._running or not due:
            return False
        self._began = time.monotonic()
        self._running = run_once(f"keeping up {self.name}", work)
        return True


class Ping(Chore):
    def __init__(self) -> None:
        super().__init__(PING, PING_EVERY)
        self._address: str | None = None

    def step(self, address: str | None, *, advancing: bool) -> None:
        """A watcher that cannot alert goes quiet, so that the outside check speaks."""
        if address is None:
            self.failure = ""
        elif advancing and self.run_if_due(partial(ping, address), early=address != self._address):
            self._address = address


class Metrics(Chore):
    def __init__(self, path: str) -> None:
        super().__init__("--metrics-file", METRICS_EVERY)
        self._path = path
        self._advanced_at = 0.0
        self._written: tuple[list[AgentStatus], bool, bool] | None = None

    def step(self, statuses: list[AgentStatus], now: float, *, advancing: bool, failing: bool) -> None:
        if advancing:
            self._advanced_at = now
        write = partial(self._write, statuses, self._advanced_at, failing)
        if self.run_if_due(write, early=(statuses, advancing, failing) != self._written):
            self._written = (statuses, advancing, failing)

    def _write(self, statuses: list[AgentStatus], advanced_at: float, failing: bool) -> None:
        writing.write(self._path, metrics_text(statuses, advanced_at, alerts_failing=failing).encode(errors="replace"))
