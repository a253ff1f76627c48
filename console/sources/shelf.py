"""Finished loops, as they were last read. They come by the dozen, and each look would otherwise read them all."""

import os
import time
from collections.abc import Collection
from typing import NamedTuple

from console.host.files import Look
from console.model.observation import Observation
from console.model.times import DAY, MINUTE

FINISHED_STAYS = 7 * DAY  # how long a finished loop is listed after its client has gone
SETTLED = 10  # seconds after its last write, by when nothing that belongs with that write is still to come
KEPT_FOR = 10 * MINUTE  # so that a loop also leaves the list on time


class _Kept(NamedTuple):
    seen: Observation
    path: str
    changed: float
    at: float


def _changed_at(path: str) -> float | None:
    try:
        return os.stat(path).st_ctime
    except (OSError, ValueError):
        return None


class Shelf:
    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}  # by member

    def put(self, look: Look, seen: Observation, path: str) -> None:
        """`path` changes if the loop does: its transcript, or its folder with a closing slash."""
        changed = _changed_at(path)
        if changed and time.time() - changed > SETTLED and not (seen.problems or look.shallow):
            self._kept[seen.member] = _Kept(seen, path, changed, look.now)

    def take_off(self, members: Collection[str]) -> None:
        for member in members:
            self._kept.pop(member, None)

    def unchanged(self, look: Look) -> dict[str, Observation]:
        """By member. Any other is taken off, and is to be read again."""
        self.take_off([member for member, kept in self._kept.items() if not _holds(kept, look.now)])
        for kept in self._kept.values():
            look.watch(kept.path)
        return {member: kept.seen for member, kept in self._kept.items()}


def _holds(kept: _Kept, now: float) -> bool:
    return 0 <= now - kept.at < KEPT_FOR and _changed_at(kept.path) == kept.changed
