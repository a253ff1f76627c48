"""Which watcher answers for which home. The kernel frees a watcher's locks however it ends."""

import fcntl
import os
import zlib
from contextlib import suppress


class AlertLock:
    """One byte of one file stands for each home, so watchers of different fleets do not silence each other."""

    def __init__(self, folder: str, homes: set[str]) -> None:
        self.held: set[str] = set()
        self._homes = homes
        self._file: int | None = None
        with suppress(OSError):
            self._file = os.open(f"{folder}/watch.lock", os.O_RDWR | os.O_CREAT, 0o600)

    def take(self) -> set[str]:
        """Takes each home that no other watcher holds, and returns those that are new."""
        free = self._homes - self.held
        if free and self._file is not None and self._lock(0):  # so that two which start together do not split a fleet
            free = {home for home in free if self._lock(1 + zlib.crc32(os.fsencode(home)))}
            with suppress(OSError):
                fcntl.lockf(self._file, fcntl.LOCK_UN, 1, 0)
        elif self._file is not None:
            free = set()
        self.held |= free
        return free

    def _lock(self, byte: int) -> bool:
        """Where locks do not work at all, two alerts are better than none."""
        assert self._file is not None
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
        except OSError as error:
            return not isinstance(error, BlockingIOError | PermissionError)
        return True
