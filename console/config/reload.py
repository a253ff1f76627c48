"""Following the settings file and discovery while a console or a watcher runs."""

import os
import time

from console.config.discovery import Roster, configured_homes, identity, roster
from console.config.settings import load_settings, settings_path
from console.model.base import Refusal
from console.model.settings import Settings

DISCOVER_EVERY = 10


def _stamp() -> tuple[int, int, int] | None:
    try:
        info = os.stat(settings_path())
    except OSError:
        return None
    return info.st_ino, info.st_ctime_ns, info.st_size


class SettingsFollower:
    """Make it before the settings are first read, so that no change falls in between."""

    def __init__(self, homes: tuple[str, ...], names: tuple[str, ...]) -> None:
        self.trouble = ""  # why the file as it now stands is not in force
        self._homes = homes
        self._names = names
        self._read = self._last = _stamp()
        self._discovered = time.monotonic()
        self._come_since: set[str] = set()  # homes that were absent at the start

    def poll(self, settings: Settings, current: Roster) -> tuple[Settings, Roster]:
        """What should be in force now. A file is read once it has stood still for a poll: an editor saves in steps."""
        stamp = _stamp()
        last = self._last
        self._last = stamp
        if stamp != self._read and stamp == last:
            settings, current = self._reread(settings, current, present=stamp is not None)
            self._read = None if self.trouble and stamp else stamp  # one that failed is tried again
        if settings.discover and not self._homes and self._is_time_to_discover(current):
            self._discovered = time.monotonic()
            current = current.with_more(self._roster(settings).agents)
        return settings, current

    def _is_time_to_discover(self, current: Roster) -> bool:
        """A first run or a first goal makes its home, and must be seen as soon as any later one."""
        before = self._come_since
        self._come_since = {each.home for each in current.absent if os.path.isdir(each.home)}
        return self._come_since != before or time.monotonic() - self._discovered > DISCOVER_EVERY

    def _reread(self, settings: Settings, current: Roster, *, present: bool) -> tuple[Settings, Roster]:
        try:
            if not present:
                raise Refusal(f"{settings_path()} is gone")
            fresh = load_settings()
        except Refusal as error:
            self.trouble = f"{error}; the earlier settings stay in force"
            return settings, current
        self.trouble = ""
        found = self._roster(fresh)
        if self._names:  # an agent that was chosen may have another name now
            watched = set(map(identity, current.agents))
            everyone = roster(self._homes, fresh, settings_path()).agents
            found = found.with_more(agent for agent in everyone if identity(agent) in watched)
        if fresh.discover:  # a home that was found is not dropped when it goes missing
            configured = configured_homes(settings)
            found = found.with_more(agent for agent in current.agents if agent not in configured)
        return fresh, found

    def _roster(self, settings: Settings) -> Roster:
        return roster(self._homes, settings, settings_path(), self._names)
