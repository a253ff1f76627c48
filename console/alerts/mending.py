"""Unattended mending: `auto_revive`."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from msgspec.structs import replace

from console.fleet.fleet import Fleet
from console.fleet.operator import Operator
from console.host.background import run_once
from console.judge.alerts import wants_revive
from console.model.action import Revive
from console.model.alerts import Episode
from console.model.memory import Memory
from console.model.report import Report
from console.model.settings import AlertSettings
from console.model.times import DAY


class Mender:
    """For one thread. Each try runs on another."""

    def __init__(self, fleet: Fleet, say: Callable[[str], None]) -> None:
        self._fleet = fleet
        self._say = say
        self._tries: dict[str, Future[None]] = {}

    @property
    def busy(self) -> bool:
        return not all(each.done() for each in self._tries.values())

    def consider(self, episode: Episode, report: Report, settings: AlertSettings, now: float) -> Episode:
        """Begins a try if one is due, and returns the episode with that noted."""
        self._tries = {key: each for key, each in self._tries.items() if not each.done()}
        tries_a_day = self._fleet.settings_of(report).auto_revive
        if report.key in self._tries or not wants_revive(episode, report, tries_a_day, settings, now):
            return episode
        self._tries[report.key] = run_once(f"reviving {report.name}", partial(self._revive, report, now))
        return replace(episode, revived_for=report.verdict.since)

    def _revive(self, report: Report, now: float) -> None:
        self._fleet.amend(report.key, partial(_with_try, now=now))
        outcome = Operator(self._fleet).perform(report, Revive())
        self._say(f"{report.name}: auto_revive: {outcome.message}")


def _with_try(memory: Memory, now: float) -> Memory:
    recent = [at for at in memory.revives if now - at < DAY]
    return replace(memory, revives=(*recent, now))
