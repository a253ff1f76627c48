"""A watcher of the first release, which locks a byte of `watch.lock` for each home and has a note in the journal."""

import fcntl
import os
import zlib
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from console.host.host import Host
from console.journal.journal import Journal
from console.model.alerts import WatcherNote
from console.model.report import Report

_NOTE = "watcher"
_NOTE_LIFE = 90
_SHARE = fcntl.LOCK_SH | fcntl.LOCK_NB


class OlderWatcher(NamedTuple):
    names: frozenset[str] = frozenset()  # given with --agent; it locks every home all the same
    trouble: str = ""

    def watches(self, report: Report) -> bool:
        return not self.names or report.is_called(self.names)


def running_older_watcher(journal: Journal, host: Host) -> OlderWatcher | None:
    """None if it is gone, stopped or wedged. Blocks on the journal."""
    note = journal.note(_NOTE, WatcherNote, WatcherNote())
    if host.now() - note.at > _NOTE_LIFE or host.processes.start(note.pid) != note.start:
        return None
    import psutil

    try:
        process = psutil.Process(note.pid)
        if process.status() == psutil.STATUS_STOPPED:
            return None
        words = process.cmdline()
    except psutil.Error:
        return None
    names = [after for word, after in pairwise(words) if word == "--agent"]
    names += [word.removeprefix("--agent=") for word in words if word.startswith("--agent=")]
    return OlderWatcher(frozenset(name.casefold() for name in names), note.trouble)


def _byte(home: str) -> int:
    return 1 + zlib.crc32(os.fsencode(home))


class HomeLocks:
    """We lock a home's byte shared. That keeps an older watcher out, and fails while one is in."""

    def __init__(self, state_folder: str) -> None:
        self._shared: set[str] = set()
        self._file: int | None = None
        with suppress(OSError):
            self._file = os.open(f"{state_folder}/watch.lock", os.O_RDWR | os.O_CREAT, 0o600)

    def share(self, homes: set[str]) -> set[str]:
        """Keeps a share in just these homes. Returns those that an older watcher holds."""
        for home in self._shared - homes:
            self._lock(_byte(home), 1, fcntl.LOCK_UN)
        taken = {home for home in homes - self._shared if not self._lock(_byte(home), 1, _SHARE)}
        self._shared = homes - taken
        return taken

    def any_taken(self) -> bool:
        """For a passing look. It leaves us a share in every home, until `close`."""
        return not self._lock(0, 0, _SHARE)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _lock(self, start: int, length: int, how: int) -> bool:
        """Where locks do not work at all, two alerts are better than none."""
        try:
            if self._file is not None:
                fcntl.lockf(self._file, how, length, start)
        except OSError as error:
            return not isinstance(error, BlockingIOError | PermissionError)
        return True
