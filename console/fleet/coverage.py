"""Whether a watcher would alert for each agent, and what has become of its alert."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import closing

from msgspec import Struct, field
from msgspec.structs import replace

from console.fleet.fleet import Fleet
from console.host.files import reason
from console.host.patience import comes_true
from console.journal.alert_store import AlertStore, is_live, store_path
from console.judge.alerting.alerts import MUTED
from console.model.alerts import AgentAlert, AlertStatus, Fitness, SharedAlerts
from console.model.base import Refusal
from console.model.status import AgentStatus

_CLAIM_WAIT = 5  # a watcher renews its claims every 2 s
_UNFIT = {
    Fitness.STALLED: "its watcher has stopped looking or judging; read the watcher's output",
    Fitness.NO_CHANNEL: "its watcher has no alert channel; set alerts.notify or alerts.exec",
}


class Coverage(Struct, frozen=True):
    """What the running watchers said at one moment."""

    watchers: int = 0
    fitness: dict[str, Fitness] = field(default_factory=dict)  # of each claimed agent's watcher
    alerts: dict[str, AgentAlert] = field(default_factory=dict)
    troubles: tuple[str, ...] = ()  # of the watchers that answer for our agents, such as a failing channel
    channels: dict[str, dict[str, str]] = field(default_factory=dict)  # `WatcherStatus.channels`, by agent
    doubt: str = ""  # why a watcher could be running with nothing to show for it

    def covers(self, status: AgentStatus) -> bool:
        return self.fitness.get(status.key, Fitness.STALLED) >= Fitness.IMPAIRED

    def uncovered(self, statuses: Iterable[AgentStatus]) -> int:
        return sum(not self.covers(status) for status in statuses)

    def alert_of(self, status: AgentStatus, now: float) -> AgentAlert:
        said = self.alerts.get(status.key)
        if not self.covers(status):
            return AgentAlert(AlertStatus.UNCOVERED, self._why_uncovered(status))
        if status.memory.muted_until > now:
            return AgentAlert(AlertStatus.MUTED, MUTED, said.sent_at if said else None)
        if not status.verdict.state.troubled:
            return AgentAlert(AlertStatus.NONE)
        return said or AgentAlert(AlertStatus.HELD, "its watcher has not yet reported this trouble")

    def _why_uncovered(self, status: AgentStatus) -> str:
        if (fitness := self.fitness.get(status.key)) is not None:
            return _UNFIT[fitness]
        if self.doubt:
            return f"it cannot be told whether a watcher covers it, since {self.doubt}"
        if self.watchers:
            return "no running watcher watches this agent"
        return "no watcher is running; start one with engram-console setup"


def settled_coverage(fleet: Fleet) -> Coverage:
    """Gives a running watcher time to take up a loop that has only just begun. Blocks."""
    keys = {status.key for status in fleet.statuses()}

    def is_settled() -> bool:
        coverage = read_coverage(fleet)
        return not coverage.watchers or keys <= coverage.fitness.keys()

    comes_true(is_settled, _CLAIM_WAIT)
    return read_coverage(fleet)


def read_coverage(fleet: Fleet) -> Coverage:
    """Blocks."""
    if not fleet.journal.path:
        return Coverage()
    folder = os.path.dirname(fleet.journal.path)
    keys = {status.key for status in fleet.statuses()}
    try:
        if not os.path.lexists(store_path(folder)):
            _try_writing(folder)
            return Coverage()
        with closing(AlertStore(folder)) as store:
            coverage = _coverage_in(store.read(), keys, fleet)
            if keys <= coverage.fitness.keys():
                return coverage
            return replace(coverage, doubt=_why_a_watcher_cannot_show(store, folder))
    except Refusal as error:
        return Coverage(doubt=str(error))
    except OSError as error:
        return Coverage(doubt=f"{folder} cannot be used: {reason(error)}")


def _coverage_in(shared: SharedAlerts, keys: set[str], fleet: Fleet) -> Coverage:
    live = {name: status for name, status in shared.watchers.items() if is_live(status, fleet.host.processes)}
    watchers = {key: live[claim.watcher] for key, claim in shared.claims.items() if claim.watcher in live}
    troubles = [status.trouble for key, status in watchers.items() if key in keys and status.trouble]
    return Coverage(
        watchers=len(live),
        fitness={key: status.fitness for key, status in watchers.items()},
        alerts={key: status.alerts[key] for key, status in watchers.items() if key in status.alerts},
        troubles=tuple(dict.fromkeys(troubles)),
        channels={key: status.channels for key, status in watchers.items()},
    )


def _why_a_watcher_cannot_show(store: AlertStore, folder: str) -> str:
    """Empty if the store could be written just now."""
    try:
        with store.transaction():
            pass
        _try_writing(folder)
    except Refusal as error:
        return str(error)
    except OSError as error:
        return f"{folder} cannot be used: {reason(error)}"
    return store.trouble


def _try_writing(folder: str) -> None:
    with tempfile.TemporaryFile(dir=folder) as file:
        file.write(b"{}")
