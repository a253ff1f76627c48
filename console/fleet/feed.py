"""What the screen shows from the journal and of the watchers, fetched off the screen's thread."""

import threading
from collections.abc import Callable
from functools import partial

from console.config.discovery import identity
from console.fleet.coverage import Coverage, read_coverage
from console.fleet.fleet import Fleet
from console.host.background import keep_running
from console.model.history import Entry

_OPEN_NOTE = "console-open"
_NOTE_EVERY = 60  # so that a console that is killed still leaves about the right time
_FEED_LENGTH = 40
_EVERY = 2


class EventFeed:
    def __init__(self, fleet: Fleet) -> None:
        self.recent: list[Entry] = []
        self.coverage = Coverage()
        self.last_open = fleet.journal.note(_OPEN_NOTE, float, 0)
        self.missed: list[Entry] | None = None  # since then; known once every agent has been heard from
        self._fleet = fleet
        self._journal = fleet.journal
        self._closed = threading.Event()

    def start(self, changed: Callable[[], None]) -> None:
        """Two threads, so that a slow journal cannot leave `watcher on` standing."""
        keep_running("following the journal", partial(self._follow_journal, changed), self._closed)
        keep_running("following the watchers", partial(self._follow_watchers, changed), self._closed)

    def close(self) -> None:
        self._closed.set()
        self._journal.keep_notes({_OPEN_NOTE: self._fleet.now()})

    def entries(self, limit: int, *, routine: bool = False, since: float = 0) -> list[Entry]:
        """The journal is shared with consoles that watch other homes, whose events are not ours to show."""
        homes = ["", *map(identity, self._fleet.roster.agents)]
        return self._journal.entries(limit, routine=routine, since=since, homes=homes)

    def _follow_journal(self, changed: Callable[[], None]) -> None:
        self._fleet.ready.wait(3)
        self._fleet.catch_up()
        if self.missed is None:
            self.missed = self.entries(200, since=self.last_open) if self.last_open else []
        version = None
        noted = 0.0
        while not self._closed.is_set():
            latest = self._journal.version()
            if latest != version:
                before = self.recent
                self.recent = self.entries(_FEED_LENGTH)
                if version is None or self.recent != before:
                    changed()
                version = latest
            if abs(self._fleet.now() - noted) > _NOTE_EVERY:
                noted = self._fleet.now()
                self._journal.keep_notes({_OPEN_NOTE: noted})
            self._closed.wait(_EVERY)

    def _follow_watchers(self, changed: Callable[[], None]) -> None:
        while not self._closed.is_set():
            found = Coverage()  # what stands if the reading fails
            try:
                found = read_coverage(self._fleet)
            finally:
                if found != self.coverage:
                    self.coverage = found
                    changed()
            self._closed.wait(_EVERY)
