"""The probe that runs in this process."""

import os
import threading
import time
from contextlib import suppress

from console.host.host import Host
from console.host.sleep import HostSleep
from console.model.action import Outcome, Request, refused
from console.model.observation import Blindness, Observation
from console.model.settings import Target
from console.model.times import HOUR
from console.probe.file_events import FileEvents
from console.probe.interface import Deliver, Progress, Update
from console.probe.reader import HomeReader, blinded
from console.sources.engram.monitors import SCRIPTS

SLOW_LOOK = 0.3  # after this, another thread takes over the other homes
HUNG_LOOK = 10
RESCAN = 30  # backs up the file events; stretched in a large fleet
POLL = 2  # stands in for them
SCRIPT_SCAN = 5


class LocalProbe:
    def __init__(self, targets: list[Target], host: Host) -> None:
        self._host, self._targets = host, targets
        self._homes: dict[str, HomeReader] = {}
        self._sent: dict[str, tuple[Observation, ...]] = {}
        self._due: dict[str, bool] = {}  # home -> whether a shallow look will do
        self._looking: dict[str, float] = {}  # home -> since when
        self._looked: dict[str, float] = {}
        self._workers = 0
        self._wake = threading.Condition()
        self._closed = threading.Event()
        self._file_events = FileEvents(self.refresh)
        self._deliver: Deliver = lambda _: None
        self._follow = False
        self._sleep = HostSleep()

    @property
    def notice(self) -> str:
        return self._file_events.trouble and f"polling every {POLL} s: {self._file_events.trouble}"

    def start(self, deliver: Deliver, *, follow: bool) -> None:
        self._deliver, self._follow = deliver, follow
        self._homes = self._open(recall=HOUR if follow else 0)
        with self._wake:
            self._due = dict.fromkeys(self._homes, follow)
            self._staff()
        threading.Thread(target=self._keep_house, name="probe", daemon=True).start()

    def _open(self, recall: float) -> dict[str, HomeReader]:
        return {target.home: HomeReader(target, self._host, recall) for target in self._targets}

    def close(self) -> None:
        self._closed.set()
        with self._wake:
            self._wake.notify_all()
        self._file_events.close()

    def refresh(self, homes: set[str]) -> None:
        with self._wake:
            for home in homes:
                self._due.setdefault(home, False)
            self._staff()

    def look_now(self, deliver: Deliver) -> None:
        """Look at every home on the caller's thread, started or not."""
        self._deliver, self._homes = deliver, self._homes or self._open(recall=HOUR)
        self._host.processes.scan()
        for home in self._homes:
            self._look(home, shallow=False)

    def perform(self, home: str, member: str, request: Request, progress: Progress) -> Outcome:
        if (reader := self._homes.get(home)) is None:
            return refused("this probe does not watch that home")
        if self._hung(home):
            return refused("reading its files hangs, so nothing was done")
        owner = 0
        with suppress(OSError):
            owner = os.stat(reader.target.home).st_uid
        if os.geteuid() == 0 and owner:
            from console.probe.owner import perform_as_owner

            outcome = perform_as_owner(reader.target, member, request, progress)
        else:
            outcome = reader.perform(member, request, progress)
        self._look(home, shallow=False)
        return outcome

    def _hung(self, home: str) -> bool:
        return time.monotonic() - self._looking.get(home, time.monotonic()) > HUNG_LOOK

    def _staff(self) -> None:
        """One worker is enough, except that a read can hang: so there is always one that is not stuck."""
        stuck = sum(time.monotonic() - since > SLOW_LOOK for since in self._looking.values())
        if self._workers <= stuck and any(home not in self._looking for home in self._due):
            self._workers += 1
            threading.Thread(target=self._work, name="look", daemon=True).start()
        self._wake.notify_all()

    def _work(self) -> None:
        while not self._closed.is_set():
            with self._wake:
                home = next((home for home in self._due if home not in self._looking), None)
                if home is None and self._workers - len(self._looking) > 1:
                    self._workers -= 1
                    return
                if home is None:
                    self._wake.wait()
                    continue
                shallow, self._looking[home] = self._due.pop(home), time.monotonic()
            try:
                self._look(home, shallow=shallow)
            finally:
                with self._wake:
                    del self._looking[home]

    def _look(self, home: str, *, shallow: bool) -> None:
        reader = self._homes[home]
        with reader.lock:
            self._send(home, reader.look(shallow=shallow))
            self._looked[home] = time.monotonic()
            if self._follow:
                self._file_events.want(home, reader.last_look.watched)

    def _send(self, home: str, agents: tuple[Observation, ...]) -> None:
        if agents != self._sent.get(home) and not self._closed.is_set():
            self._sent[home] = agents
            self._deliver(Update(home, agents, nap=self._sleep.last()))

    def _keep_house(self) -> None:
        """A process's exit raises no file event, and neither does a hung read or a sleeping host."""
        nap, scanned, watching = self._sleep.last(), time.monotonic(), False
        scripts: frozenset[tuple[int, str]] = frozenset()
        while not self._closed.wait(SLOW_LOOK if not watching else 1 if len(self._homes) < 200 else 2):
            now = time.monotonic()
            for home in filter(self._hung, list(self._looking)):
                blindness = Blindness(f"Reading its files has hung for over {HUNG_LOOK} s")
                self._send(home, blinded(home, self._sent.get(home), blindness))
            if not watching:
                self.refresh(set())
                if watching := self._follow and not self._due:  # the first frame comes first
                    self._file_events.start()
                continue
            stale = self._stale(now)
            if nap != (nap := self._sleep.last()):
                self._sent.clear()
                stale = set(self._homes)
            if now - scanned > SCRIPT_SCAN:
                scanned, before, scripts = now, scripts, self._host.processes.scan()
                stale |= self._homes.keys() if any(name in SCRIPTS for _, name in scripts - before) else set()
            self.refresh(stale)

    def _stale(self, now: float) -> set[str]:
        every = max(POLL, len(self._homes) / 100) if self._file_events.trouble else max(RESCAN, len(self._homes) / 8)
        start = self._host.processes.start
        return {
            home
            for home, reader in self._homes.items()
            if now - self._looked.get(home, now) > (POLL if reader.needs_reread else every)
            or any(start(pid) != began for pid, began in reader.last_look.processes.items())
        }
