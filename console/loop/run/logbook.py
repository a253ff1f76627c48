"""The wrapper's own folder. Once a run is under way, no trouble with these files stops its work."""

import fcntl
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from console.host import lines, writing
from console.host.background import describe
from console.host.files import MEGABYTE, Look, opened
from console.host.processes import Processes
from console.model.base import Refusal
from console.model.encoding import as_json
from console.model.session import Life
from console.sources.run import records
from console.sources.run.folder import DISMISSED_FILE, LOG_FILE, OUTPUT_FILE, REFUSAL_FILE, START_FILE, Ask
from console.sources.run.start import RunStart, read_start

LARGEST_LOG = 64 * MEGABYTE  # its older half is then dropped
_LOCK_WAIT = 15  # the round of a wrapper that was killed is stopped within this


class NameTaken(Refusal):
    pass


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # a file system with no locks
        pass
    return True


def _refuse_if_it_runs(folder: str) -> None:
    start = read_start(Look(0), folder).value
    if start and start.process.life(Processes()) is Life.ALIVE:
        raise NameTaken(f"a run called {start.name} is under way, as pid {start.process.pid}; choose another --name")


def _lock(folder: str) -> int:
    """A round's keeper shares the lock, so no new round starts beside one that is still being stopped."""
    with writing.explained(f"make {folder}"):
        os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    deadline = time.monotonic() + _LOCK_WAIT
    try:
        while not _try_to_lock(descriptor):
            _refuse_if_it_runs(folder)
            if time.monotonic() > deadline:
                raise NameTaken(f"another process holds {folder}; choose another --name")
            time.sleep(0.05)
    except Refusal:
        os.close(descriptor)
        raise
    return descriptor


class Logbook:
    def __init__(self, folder: str) -> None:
        """Takes the folder for this process. Raises Refusal."""
        _refuse_if_it_runs(folder)
        self.folder = folder
        self.lock = _lock(folder)
        self._log = f"{folder}/{LOG_FILE}"
        self._start = b""
        self._standing: list[records.Record] = []  # from which a log that was deleted can begin again
        self._has_warned = False

    def begin(self, start: RunStart, rounds_done: int) -> None:
        """Raises Refusal, since a run that the console cannot see should not start."""
        self._start = json.dumps(msgspec.to_builtins(start), indent=2).encode()
        self._standing = [records.Started(time.time(), rounds_done)]
        self._write_start()
        writing.append(self._log, self._missing_line_break() + _as_lines(self._standing))
        for name in (*Ask, DISMISSED_FILE, REFUSAL_FILE, OUTPUT_FILE):
            writing.remove(f"{self.folder}/{name}")

    def _write_start(self) -> None:
        writing.write(f"{self.folder}/{START_FILE}", self._start, like=writing.PRIVATE)

    def _missing_line_break(self) -> bytes:
        """A crash of the host can leave half a line."""
        with suppress(OSError), opened(self._log) as (descriptor, info):
            if lines.line_start(descriptor, info.st_size) < info.st_size:
                return b"\n"
        return b""

    def add(self, *added: records.Record) -> None:
        """They are written at once, so that no look falls between them."""
        if not added:
            return
        self.restore()
        with self.going_on_regardless():
            writing.append(self._log, _as_lines(added))
        for record in added:
            if isinstance(record, records.Began | records.Planned):
                self._standing[1:] = [record]

    def show(self, output: str) -> None:
        with self.going_on_regardless():
            writing.write(f"{self.folder}/{OUTPUT_FILE}", output.encode(), like=writing.PRIVATE)

    def is_asked(self, ask: Ask) -> bool:
        return os.path.lexists(f"{self.folder}/{ask}")

    def take(self, ask: Ask) -> bool:
        """Whether this was asked. It then no longer is."""
        with self.going_on_regardless():
            return self.is_asked(ask) and writing.remove(f"{self.folder}/{ask}")
        return False

    def restore(self) -> None:
        """Writes again what someone has deleted, so that the run stays in sight."""
        with self.going_on_regardless():
            if not os.path.isdir(self.folder):
                self.lock = _lock(self.folder)
            if not os.path.lexists(f"{self.folder}/{START_FILE}"):
                self._write_start()
            if not self._log_size():
                writing.append(self._log, _as_lines(self._standing))

    def _log_size(self) -> int:
        with suppress(OSError):
            return os.path.getsize(self._log)
        return 0

    def trim(self) -> None:
        """Call between rounds."""
        if self._log_size() <= LARGEST_LOG:
            return
        with self.going_on_regardless(), writing.explained(f"read {self._log}"):
            with opened(self._log) as (descriptor, info):
                rounds = lines.backwards(descriptor, info.st_size // 2, needle=records.tag_of(records.Began))
                first_kept, _ = next(rounds, (0, b""))
                kept = os.pread(descriptor, info.st_size - first_kept, first_kept)
            writing.write(self._log, kept)

    @contextmanager
    def going_on_regardless(self) -> Iterator[None]:
        """For what serves only the console. Not even a fault of ours in that may cost the command its round."""
        try:
            yield
        except Exception as error:
            why = str(error) if isinstance(error, Refusal) else f"following the run failed ({describe(error)})"
            if not self._has_warned:
                print(f"engram-console: {why}. The run goes on, but the console may misjudge it.", file=sys.stderr)
            self._has_warned = True


def _as_lines(added: list[records.Record] | tuple[records.Record, ...]) -> bytes:
    return b"".join(as_json(record) + b"\n" for record in added)
