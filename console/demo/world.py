"""A simulated host: a clock, a process table, terminals, systemd and a steward's server. Only its files are real."""

import heapq
import itertools
import json
import os
import random
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Protocol

from console.demo.scribe import Scribe, put
from console.host.host import Host
from console.host.invocation import Invocation
from console.host.owners import Owner
from console.host.panes import Attachment, Pane, Panes
from console.host.processes import Processes, ProcessState, Script
from console.host.units import Units
from console.model.codex import Timer
from console.model.session import Life

Routine = Iterator[float]  # yields the seconds until it should run again
_VIEW = """clear; cat "$1"; printf '\\n(A simulated terminal. Type an answer, or just Enter to go back.) '
read -r answer; echo "$answer" >"$1.new"; mv "$1.new" "$1.answer"
"""


class Terminal(Protocol):
    login: str
    pid: int
    scribe: Scribe

    def launch(self) -> None: ...

    def screen(self) -> str: ...

    def keys(self, text: str) -> None:
        """Pasted text, or one key: Enter, Escape, C-u or a digit."""


class World:
    def __init__(self, root: str, now: float, seed: int) -> None:
        self.root = root
        self.time = now
        self.random = random.Random(seed)
        self.lock = threading.RLock()
        self.processes: dict[int, Script | None] = {}
        self.terminals: dict[int, Terminal] = {}
        self.detached: dict[str, Callable[[], None]] = {}  # by folder: what a start with no terminal does there
        self.timer: Timer | None = None
        self.debt: dict[str, int] = {}
        self.quota_resets = 0.0
        self._agenda: list[tuple[float, int, Callable[[], object]]] = []
        self._serial = itertools.count(4100)
        self.host = Host(self.now, _Processes(self), _Panes(self), _Units(self), _owner, self._get)

    def now(self) -> float:
        return self.time

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def spawn(self, script: str = "", parent: int = 1, home: str = "") -> int:
        pid = next(self._serial)
        self.processes[pid] = Script(pid, script, (parent,), os.geteuid(), self.time, home, False) if script else None
        return pid

    def after(self, seconds: float, deed: Callable[[], object]) -> None:
        heapq.heappush(self._agenda, (self.time + max(seconds, 0), next(self._serial), deed))

    def play(self, routine: Routine, still: Callable[[], bool] = lambda: True) -> None:
        """Runs a routine from now, for as long as `still` holds."""
        if still() and (wait := next(routine, None)) is not None:
            self.after(wait, lambda: self.play(routine, still))

    def run_until(self, time: float) -> None:
        with self.lock:
            while self._agenda and self._agenda[0][0] <= time:
                self.time, _, deed = heapq.heappop(self._agenda)
                deed()
            self.time = time

    def _get(self, address: str, _: str | None) -> bytes:
        return json.dumps({"debt": {"deferred_evidence": self.debt.get(address.split("/")[2], 0)}}).encode()


def _owner(home: str) -> Owner:
    return Owner(os.stat(home).st_uid, "agent", os.path.dirname(home))


class _Processes(Processes):
    def __init__(self, world: World) -> None:
        super().__init__()
        self._table = world.processes

    def state(self, pid: int) -> ProcessState:
        return ProcessState("1" if pid in self._table else None)

    def life(self, pid: int, ticks: str = "", started: float | None = None, domain: str = "") -> Life:
        return Life.ALIVE if pid in self._table else Life.GONE

    def invocation(self, pid: int) -> Invocation | None:
        return Invocation("/usr/local/bin/claude", [], {}) if pid in self._table else None

    def started_us(self, pids: set[int], marks: set[str]) -> bool:
        return False

    def naming(self, options: tuple[str, ...], value: str) -> list[int]:
        return []

    def script_of(self, pid: int) -> str:
        return script.name if (script := self._table.get(pid)) else ""

    def scan(self) -> frozenset[tuple[int, str]]:
        return frozenset()

    def scripts(self, wanted: frozenset[str]) -> Iterator[Script]:
        return (script for script in list(self._table.values()) if script and script.name in wanted)


class _Panes(Panes):
    def __init__(self, world: World) -> None:
        self._world = world

    def can_open(self) -> bool:
        return True

    def holds(self, pid: int) -> bool:
        return True

    def find(self, pid: int) -> Pane:
        return Pane(str(pid), "%1")

    def screen(self, pane: Pane) -> str:
        return self._world.terminals[int(pane.socket)].screen()

    def attachment(self, pane: Pane) -> Attachment:
        terminal = self._world.terminals[int(pane.socket)]
        put(path := f"{terminal.login}/screen", terminal.screen(), self._world.time)
        return Attachment(("sh", "-c", _VIEW, "sh", path), "press Enter")

    def paste(self, pane: Pane, text: str) -> None:
        with self._world.lock:
            self._world.terminals[int(pane.socket)].keys(text)

    def press(self, pane: Pane, key: str) -> None:
        self.paste(pane, "Enter" if key == "\r" else key)

    def press_control(self, pane: Pane, key: str) -> None:
        self.paste(pane, key)

    def start_in_no_pane(self, folder: str, command: tuple[str, ...]) -> None:
        with self._world.lock:
            self._world.detached[folder]()

    def runnable(self, folder: str, programs: tuple[str, ...]) -> str:
        return programs[0]

    def open(self, socket: str, session: str, folder: str, command: tuple[str, ...]) -> Pane:
        with self._world.lock:
            terminal = next(each for each in self._world.terminals.values() if each.scribe.id == command[-1])
            terminal.launch()
            return self.find(terminal.pid)


class _Units(Units):
    def __init__(self, world: World) -> None:
        self._world = world

    def run(self, uid: int, *arguments: str, timeout: float = 30) -> str:
        return ""

    def timer(self, uid: int, unit: str | None) -> Timer:
        return self._world.timer or Timer("", None)
