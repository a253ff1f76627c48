"""What the screen shows from the journal, fetched off the screen's thread."""

import threading
from collections.abc import Callable

from console.config.discovery import identity
from console.fleet.fleet import Fleet
from console.model.base import Frozen
from console.model.history import Entry

WATCHER_NOTE = "watcher"
WATCHER_BEAT = 30
_OPEN_NOTE = "console-open"
_FEED_LENGTH = 40


class WatcherNote(Frozen, frozen=True):
    """The watcher that holds the lock says this of itself."""

    pid: int = 0
    start: str = ""
    at: float = 0
    trouble: str = ""


class EventFeed:
    def __init__(self, fleet: Fleet) -> None:
        self.feed: list[Entry] = []
        self.watcher: WatcherNote | None = None
        self.last_open = fleet.journal.note(_OPEN_NOTE, float, 0)
        self.missed: list[Entry] | None = None  # since then; known once every agent has been heard from
        self._fleet, self._journal = fleet, fleet.journal
        self._closed = threading.Event()

    def start(self, changed: Callable[[], None]) -> None:
        threading.Thread(target=self._follow, args=(changed,), name="bulletin", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._journal.keep_notes({_OPEN_NOTE: self._fleet.now()})

    def entries(self, limit: int, *, routine: bool = False, since: float = 0) -> list[Entry]:
        """The journal is shared with consoles that watch other homes, whose events are not ours to show."""
        homes = ["", *map(identity, self._fleet.roster.agents)]
        return self._journal.entries(limit, routine=routine, since=since, homes=homes)

    def _follow(self, changed: Callable[[], None]) -> None:
        fleet, journal = self._fleet, self._journal
        fleet.ready.wait(3)
        fleet.catch_up()
        self.missed = self.entries(200, since=self.last_open) if self.last_open else []
        version, note, noted = None, WatcherNote(), 0.0
        while True:
            before = (self.feed, self.watcher, version is None)
            if version != (version := journal.version()):
                self.feed, note = self.entries(_FEED_LENGTH), journal.note(WATCHER_NOTE, WatcherNote, WatcherNote())
            runs = fleet.now() - note.at < 3 * WATCHER_BEAT and fleet.host.processes.start(note.pid) == note.start
            self.watcher = note if runs else None
            if before != (self.feed, self.watcher, False):
                changed()
            if abs(fleet.now() - noted) > 60:  # so that a console that is killed still leaves about the right time
                journal.keep_notes({_OPEN_NOTE: (noted := fleet.now())})
            if self._closed.wait(2):
                return
