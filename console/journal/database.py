"""An SQLite file: opened safely, shared by several processes, and never a reason to stop watching."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from console.host.files import reason
from console.model.base import Refusal

PATIENCE = 3
REOPEN_EVERY = 10
_SUFFIXES = ("-wal", "-shm", "")  # the main file comes last
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_FAILURES = (sqlite3.Error, UnicodeDecodeError)  # the second, when SQLite's message quotes a damaged schema


class Layout(NamedTuple):
    """What one database holds."""

    title: str  # for messages
    version: int
    schema: str
    columns: dict[str, str]  # by table; a file that lacks one is damaged
    patience: float = PATIENCE  # with another process's lock

    def create(self, connection: sqlite3.Connection) -> None:
        connection.executescript(f"BEGIN IMMEDIATE; {self.schema} PRAGMA user_version = {self.version}; COMMIT;")


def _is_damage(error: Exception, codes: tuple[int, ...] = _CORRUPT) -> bool:
    """Stored text that is not UTF-8 is found by Python, so that error has no code of SQLite's."""
    if code := getattr(error, "sqlite_errorcode", 0):
        return code & 0xFF in codes
    return isinstance(error, UnicodeDecodeError | sqlite3.OperationalError)


def _take_turn(folder: int) -> None:
    """So that only one process makes the file, or sets it aside. One that was stopped in its turn is not waited for."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            time.sleep(0.01)
        except OSError:  # this file system has no such locks
            return


def _inodes(path: str) -> tuple[int, ...]:
    """Of the three files that make up the database; 0 for one that is gone, and for a main file that is emptied."""
    found = []
    for suffix in _SUFFIXES:
        try:
            info = os.stat(path + suffix)
        except OSError:
            found.append(0)
        else:
            found.append(info.st_ino if suffix or info.st_size else 0)
    return tuple(found)


class Database:
    """With no path, or one that cannot be used, it lives in memory and `trouble` says why, until it can be."""

    def __init__(self, path: str | None, layout: Layout) -> None:
        self.path = path
        self.trouble = ""
        self.notice = ""
        self._layout = layout
        self._lock = threading.RLock()
        self._inodes: tuple[int, ...] = ()  # of the files that are open
        self._openings = 0
        self._mapped = 0  # the size of the -shm file
        self._tried = 0.0  # when the file was last opened
        self._connection = self._open()

    @property
    def durable(self) -> bool:
        return bool(self._inodes)

    def _unusable(self, error: Exception) -> str:
        return f"the {self._layout.title} {self.path} cannot be used: {reason(error)}"

    def _open(self, *, damaged: bool = False) -> sqlite3.Connection:
        self._tried = time.monotonic()
        if self.path:
            try:
                connection = self._open_file(self.path, damaged)
                self.trouble = ""
                return connection
            except (OSError, Refusal, *_FAILURES) as error:
                self.trouble = self._unusable(error)
        self._inodes = ()
        connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._layout.create(connection)
        return connection

    def _open_file(self, path: str, damaged: bool) -> sqlite3.Connection:
        os.makedirs(folder := os.path.dirname(path), 0o700, exist_ok=True)
        guard = os.open(folder, os.O_RDONLY)
        try:
            _take_turn(guard)
            already_replaced = _inodes(path)[-1:] != self._inodes[-1:]
            try:
                connection = self._connect(path)  # even if it is damaged, since this refuses a newer version's
                if already_replaced or not damaged:
                    return connection
                connection.close()
            except _FAILURES as error:
                if not _is_damage(error, (*_CORRUPT, sqlite3.SQLITE_ERROR)):  # here, a table or column is missing
                    raise
            aside = f"{path}.corrupt-{time.strftime('%Y%m%dT%H%M%S')}-{os.getpid()}"
            for suffix in _SUFFIXES:
                with suppress(FileNotFoundError):
                    os.rename(path + suffix, aside + suffix)
            self.notice = f"the {self._layout.title} was corrupt; it is kept as {aside}, and a new one was begun"
            return self._connect(path)
        finally:
            os.close(guard)

    def _connect(self, path: str) -> sqlite3.Connection:
        with suppress(FileExistsError):  # closing a descriptor on an existing one would drop SQLite's locks
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            for suffix in ("-wal", "-shm"):  # of a file that was deleted, and that a watcher may still hold
                with suppress(FileNotFoundError):
                    os.unlink(path + suffix)
        if not os.path.isfile(path):
            raise Refusal("it is not a regular file")
        connection = sqlite3.connect(path, timeout=self._layout.patience, isolation_level=None, check_same_thread=False)
        try:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > self._layout.version:
                raise Refusal(
                    f"a newer engram-console wrote it (format {version}), so it is left alone; upgrade this one"
                )
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA journal_size_limit = 4000000")
            if version < self._layout.version:
                connection.execute("PRAGMA journal_mode = WAL")
                self._layout.create(connection)
            for table, columns in self._layout.columns.items():
                connection.execute(f"SELECT {columns} FROM {table} LIMIT 0")
        except BaseException:
            connection.close()
            raise
        self._inodes = _inodes(path)
        self._mapped = 0
        self._openings += 1
        self._keep_mapped_size()
        return connection

    def _keep_mapped_size(self) -> None:
        """SQLite maps the -shm file, so if that is cut short its next use kills us. Zeros it takes for a crash's."""
        with suppress(OSError):
            info = os.stat(path := f"{self.path}-shm")
            if info.st_ino in self._inodes and info.st_size < self._mapped:
                os.truncate(path, self._mapped)
            self._mapped = max(self._mapped, info.st_size)

    def _reopen_if_needed(self) -> None:
        self._keep_mapped_size()
        if self.path and self.durable and _inodes(self.path) != self._inodes:  # set aside, or in part deleted
            self._connection.close()
            self._connection = self._open()
        elif self.path and not self.durable and time.monotonic() - self._tried > REOPEN_EVERY:
            fresh = self._open()
            if self.durable:
                fresh, self._connection = self._connection, fresh
            fresh.close()

    def data_version(self) -> int:
        with self._lock, suppress(*_FAILURES):
            self._reopen_if_needed()
            return int(self._connection.execute("PRAGMA data_version").fetchone()[0])
        return 0

    @contextmanager
    def transaction(self, *, write: bool = True, sync: bool = False) -> Iterator[sqlite3.Connection]:
        """Raises Refusal if the file fails. With `sync`, the commit survives a power cut too."""
        with self._lock:
            self._reopen_if_needed()
            connection = self._connection
            try:
                if sync:
                    connection.execute("PRAGMA synchronous = FULL")
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
                connection.execute("COMMIT")
                if write and self.durable:
                    self.trouble = ""
            except _FAILURES as error:
                why = self._unusable(error)
                if _is_damage(error):
                    connection.close()
                    self._connection = self._open(damaged=True)
                else:
                    self.trouble = why
                raise Refusal(why) from None
            finally:
                with suppress(*_FAILURES):
                    if connection.in_transaction:
                        connection.execute("ROLLBACK")
                    if sync:
                        connection.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        """Later calls go to memory, so a thread that is still finishing does no harm."""
        with self._lock:
            self._keep_mapped_size()
            self._connection.close()
            self.path = None
            self._connection = self._open()
