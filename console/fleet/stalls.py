"""Which homes we have stopped looking at or judging. Whoever reads works it out, so it needs no thread to be alive."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from console.fleet.routes import ProbedHome, Routes
from console.fleet.timekeeper import TICK, Timekeeper
from console.host.pauses import running_time

STALE_AFTER = 40  # a silent probe is given up sooner than this, with a better reason


class Stopped(StrEnum):
    LOOKING = "looking at"
    JUDGING = "judging"


class Stall(NamedTuple):
    stopped: Stopped
    since: float


class Stalls:
    def __init__(
        self, routes: Routes, timekeeper: Timekeeper, now: Callable[[], float], changed: Callable[[set[str]], None]
    ) -> None:
        """`changed` is given the homes that have just stalled or recovered."""
        self._routes = routes
        self._timekeeper = timekeeper
        self._now = now
        self._changed = changed
        self._found: dict[str, Stall] = {}
        self._found_at = self._expecting_since = running_time()

    def expect_homes(self) -> None:
        """Those not yet heard from get a fresh wait: another has just answered, or they have just been added."""
        self._expecting_since = running_time()

    def current(self) -> dict[str, Stall]:
        """By home."""
        running = running_time()
        if running - self._found_at >= TICK:
            self._found_at = running
            before = self._found
            self._found = {
                key: before.get(key) or Stall(stopped, self._now() - STALE_AFTER)
                for key, home in self._routes.homes.items()
                if (stopped := self._what_stopped(home, running - STALE_AFTER))
            }
            if changed := self._found.keys() ^ before.keys():
                self._changed(changed)
        return self._found

    def _what_stopped(self, home: ProbedHome, too_old: float) -> Stopped | None:
        if not home.heard:
            return Stopped.LOOKING if self._expecting_since < too_old else None
        if not self._timekeeper.following:
            return None
        if self._timekeeper.last_tick < too_old:
            return Stopped.JUDGING
        if home.probe.checked(home.agent.home).running < too_old and not home.out_of_sight:
            return Stopped.LOOKING
        return None
