"""The process table. Only the system's own word makes a process gone: any failure to ask raises OSError."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from console.host.descent import descends_from
from console.host.invocation import Invocation, invocation_of, processes_naming
from console.model.session import Life

LINUX = sys.platform == "linux"
_GONE = (FileNotFoundError, ProcessLookupError)
_START_TOLERANCE = 2  # `ps` gives whole seconds
_YOUNG = 5  # a new process may yet exec something else


class ProcessState(NamedTuple):
    start: str | None  # what tells this process from a later one with its pid; None if it is gone or a zombie
    stopped: bool = False  # by Ctrl+Z or a signal


_NO_PROCESS = ProcessState(None)


class Script(NamedTuple):
    """A process in which bash or Python runs a script."""

    pid: int
    name: str
    ancestors: tuple[int, ...]
    uid: int
    started: float
    home: str  # the ENGRAM home that its environment leads to
    output_to_file: bool


def _script_name(argv: list[str]) -> str:
    """Compares whole arguments: the client's own command line quotes every script's name."""
    if not argv or not os.path.basename(argv[0]).lower().startswith(("python", "bash", "sh")):
        return ""
    script = next((word for word in argv[1:] if word in ("-c", "-m") or not word.startswith("-")), "")
    return os.path.basename(script) if script.endswith((".py", ".sh")) and "--check" not in argv else ""


def _created(process: Any) -> float:
    """When a psutil process began. On macOS this is the kernel's own record, which stays put when the clock is set.

    From version 7.1, psutil's public `create_time` adds each step of the clock to that record.
    """
    if not LINUX:
        with suppress(TypeError, AttributeError):  # an earlier psutil, which adds nothing
            return float(process._proc.create_time(monotonic=True))
    return float(process.create_time())


def _life_by_clock(created: float, recorded: str, started: float | None) -> Life:
    """On macOS the client records `ps -o lstart` in UTC. It stamps `started` after its trust dialog, however late."""
    with suppress(ValueError):
        born = datetime.strptime(recorded.strip(), "%a %b %d %H:%M:%S %Y").replace(tzinfo=UTC).timestamp()
        return Life.ALIVE if abs(created - born) < _START_TOLERANCE else Life.GONE
    return Life.LIKELY if started is None or created < started + _START_TOLERANCE else Life.GONE


@cache
def _machine_id() -> str:
    with suppress(FileNotFoundError, PermissionError), open("/etc/machine-id", errors="replace") as file:
        return file.read().strip()
    return ""


@cache
def boot_id() -> str:
    """Differs after each restart of the host, when pids and start times begin again. Empty where there is none."""
    with suppress(FileNotFoundError, PermissionError), open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()
    return ""


def own_domain() -> str:
    """Where this process's pid means something, in the form that `Processes.life` takes."""
    with suppress(OSError):
        return f"linux:{_machine_id()}:{os.readlink('/proc/self/ns/pid')}"
    return ""


def _is_another_machine(domain: str) -> bool:
    """In `linux:<machine id>:pid:[<namespace>]`. Every host gives its first namespace the same number."""
    machine = domain.removeprefix("linux:").partition(":")[0]
    return domain.startswith("linux:") and machine not in ("", "pid", _machine_id())


class Processes:
    """This host's processes. The demo puts simulated ones in their place."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._names: dict[int, tuple[str, float]] = {}  # pid -> script name, and when the pid was first seen
        self._scanned: float | None = None
        self._by_name: list[tuple[int, str]] = []
        self._described: dict[int, Script | None] = {}

    def state(self, pid: int) -> ProcessState:
        if LINUX:
            try:
                descriptor = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
                try:
                    fields = os.read(descriptor, 1024).rpartition(b")")[2].split(None, 20)
                finally:
                    os.close(descriptor)
            except _GONE:
                return _NO_PROCESS
            if not fields or fields[0] in b"ZX":
                return _NO_PROCESS
            return ProcessState(fields[19].decode(), fields[0] == b"T")
        import psutil

        try:
            process = psutil.Process(pid)
            if (status := process.status()) == psutil.STATUS_ZOMBIE:
                return _NO_PROCESS
            return ProcessState(repr(_created(process)), status == psutil.STATUS_STOPPED)
        except (psutil.NoSuchProcess, ValueError, OverflowError):
            return _NO_PROCESS
        except psutil.AccessDenied:
            raise PermissionError(f"process {pid} may not be looked at") from None

    def start(self, pid: int) -> str | None:
        return self.state(pid).start

    def is_stopped(self, pid: int) -> bool:
        return self.state(pid).stopped

    def life(self, pid: int, ticks: str = "", started: float | None = None, domain: str = "") -> Life:
        """Whether the process that recorded these facts about itself still runs."""
        if LINUX and domain:
            with suppress(FileNotFoundError):  # a kernel with no namespaces
                if not domain.endswith(os.readlink("/proc/self/ns/pid")):
                    return Life.FOREIGN
            if _is_another_machine(domain):
                return Life.FOREIGN
        elif domain.startswith("linux:"):
            return Life.FOREIGN
        if (start := self.start(pid)) is None:
            return Life.GONE
        if LINUX:
            return Life.LIKELY if not ticks else Life.ALIVE if ticks == start else Life.GONE
        return _life_by_clock(float(start), ticks, started)

    def invocation(self, pid: int) -> Invocation | None:
        return invocation_of(pid)

    def started_us(self, pids: set[int], marks: set[str]) -> bool:
        return descends_from(os.getpid(), pids, marks)

    def naming(self, options: tuple[str, ...], value: str) -> list[int]:
        return processes_naming(options, value)

    def script_of(self, pid: int) -> str:
        return _script_name(self._argv(pid))

    def _visible_script(self, pid: int) -> str:
        """A process that is hidden from us is another user's, so it is none of this agent's scripts."""
        with suppress(PermissionError):
            return self.script_of(pid)
        return ""

    def scan(self) -> frozenset[tuple[int, str]]:
        """Look at the table again, and return each script's pid and name. A settled process is read only once."""
        now = time.monotonic()
        with self._lock:
            names = {}
            for pid in self._pids():
                known = self._names.get(pid)
                settled = known and self._scanned and self._scanned - known[1] > _YOUNG
                names[pid] = known if known and settled else (self._visible_script(pid), known[1] if known else now)
            self._names = names
            self._scanned = now
            self._described = {}
            self._by_name = [(pid, name) for pid, (name, _) in names.items() if name]
            return frozenset(self._by_name)

    def scripts(self, wanted: frozenset[str]) -> Iterator[Script]:
        """The processes that, at the last scan, ran one of these scripts."""
        if self._scanned is None:
            self.scan()
        described = self._described
        for pid, name in self._by_name:
            if name in wanted:
                if pid not in described:
                    described[pid] = self._describe(pid, name)
                if script := described[pid]:
                    yield script

    @staticmethod
    def _pids() -> list[int]:
        if LINUX:
            return [int(name) for name in os.listdir("/proc") if name.isdigit()]
        import psutil

        return psutil.pids()

    @staticmethod
    def _argv(pid: int) -> list[str]:
        if LINUX:  # by hand, because importing psutil would be a tenth of `status`
            with suppress(*_GONE), open(f"/proc/{pid}/cmdline", "rb", buffering=0) as file:
                return os.fsdecode(file.read(4096)).split("\0")
            return []
        import psutil

        try:
            return psutil.Process(pid).cmdline()
        except psutil.NoSuchProcess:
            return []
        except psutil.AccessDenied:
            raise PermissionError(f"process {pid} may not be looked at") from None

    def ancestors(self, pid: int) -> tuple[int, ...]:
        import psutil

        chain: list[int] = []
        with suppress(psutil.Error):
            while (pid := psutil.Process(pid).ppid()) > 0 and pid not in chain:
                chain.append(pid)
        return tuple(chain)

    def _describe(self, pid: int, name: str) -> Script | None:
        import psutil

        try:
            process = psutil.Process(pid)
            if process.status() == psutil.STATUS_ZOMBIE:
                return None
            environment: dict[str, str] = {}
            with suppress(psutil.AccessDenied):
                environment = process.environ()
            login = environment.get("HOME", "")
            home = environment.get("ENGRAM_HOME") or (login and "~/.engram")
            home = home and os.path.realpath(login + home[1:] if home.startswith("~/") else home)
            to_file = os.path.isfile(f"/proc/{pid}/fd/1")
            return Script(pid, name, self.ancestors(pid), process.uids().real, _created(process), home, to_file)
        except psutil.Error:
            return None
