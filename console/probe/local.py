"""The probe that runs in this process."""

import os
import threading
import time
from collections.abc import Iterable
from contextlib import closing

from console.host import background
from console.host.files import Look
from console.host.host import Host
from console.host.pauses import pauses_so_far, running_time
from console.host.sleep import HostSleep
from console.model.action import Outcome, ReadTurns, Recount, refused
from console.model.activity import OtherSession
from console.model.observation import Blindness, Observation
from console.model.settings import Target
from console.probe.child import Child
from console.probe.cores import Cores
from console.probe.file_events import FileEvents
from console.probe.interface import Checked, Deliver, Order, Progress, Update
from console.probe.reader import HomeReader, blinded
from console.sources.engram.monitors import SCRIPTS

SLOW_LOOK = 0.3  # after this, another thread takes over the other homes
FIRST_FRAME = 0.5  # file events start after this, since they bring a second and deeper look at every home
HUNG_LOOK = 10
RESCAN = 30  # backs up the file events; stretched in a large fleet
POLL = 2  # stands in for them
SCRIPT_SCAN = 5
LARGE_FLEET = 200


def _is_someone_elses(home: str) -> bool:
    """Whether we are root, and must act there as another."""
    try:
        return os.geteuid() == 0 and os.stat(home).st_uid != 0
    except OSError:
        return False


def _is_for_a_report(order: Order) -> bool:
    return isinstance(order.request, Recount) and order.request.with_subagents


class LocalProbe:
    """Workers look at the homes that are due. File events make a home due, and so do the rounds, once a second."""

    def __init__(self, targets: list[Target], host: Host) -> None:
        self._host = host
        self._targets = targets
        self._homes: dict[str, HomeReader] = {}
        self._sent: dict[str, tuple[Observation, ...]] = {}
        self._sessions_sent: dict[str, tuple[OtherSession, ...]] = {}
        self._due: dict[str, bool] = {}  # home -> whether a shallow look will do
        self._looking: dict[str, float] = {}  # home -> since when, in running time
        self._looked: dict[str, float] = {}
        self._last_round = self._moment()
        self._owed: dict[str, Checked] = {}  # homes that need a look -> how far each was checked before that
        self._workers = 0
        self._wake = threading.Condition()
        self._closed = threading.Event()
        self._cores = Cores()
        self._file_events = FileEvents(self.refresh)
        self._deliver: Deliver = lambda _: None
        self._follow = self._watching = False
        self._sleep = HostSleep()
        self._host_sleep = self._sleep.last()
        self._pauses = pauses_so_far()
        self._scripts: frozenset[tuple[int, str]] = frozenset()
        self._scanned = running_time()

    @property
    def notice(self) -> str:
        trouble = self._file_events.trouble
        return f"polling every {POLL} s: {trouble}" if trouble else ""

    def start(self, deliver: Deliver, *, follow: bool) -> None:
        self._deliver = deliver
        self._follow = follow
        self._homes = self._open()
        background.keep_running("checking on processes", self._make_rounds, self._closed)
        self.refresh(self._homes, shallow=follow)

    def _open(self) -> dict[str, HomeReader]:
        return {target.home: HomeReader(target, self._host) for target in self._targets}

    def close(self) -> None:
        self._closed.set()
        with self._wake:
            self._wake.notify_all()
        self._file_events.close()

    def _moment(self) -> Checked:
        return Checked(self._host.now(), running_time())

    def checked(self, home: str) -> Checked:
        last_round = self._last_round  # read first: a round queues its looks before it counts as made
        return self._owed.get(home, last_round)

    def refresh(self, homes: Iterable[str], *, shallow: bool = False) -> None:
        with self._wake:
            for home in homes:
                self._due.setdefault(home, shallow)
                self._owed.setdefault(home, self._last_round)
            self._add_worker_if_needed()
            self._wake.notify_all()

    def look_now(self, deliver: Deliver) -> None:
        """Look at every home on the caller's thread, started or not."""
        self._deliver = deliver
        self._homes = self._homes or self._open()
        self._host.processes.scan()
        for home in self._homes:
            self._look(home, shallow=False)
        self._last_round = self._moment()

    def perform(self, home: str, order: Order, progress: Progress) -> Outcome:
        if (reader := self._homes.get(home)) is None:
            return refused("this probe does not watch that home")
        if self._hung(home):
            return refused("reading its files hangs, so nothing was done")
        if isinstance(order.request, ReadTurns):  # it reads only what a look does, and takes no look of its own
            return reader.recent_turns(order.member, order.request)
        if _is_someone_elses(reader.target.home):
            with closing(Child()) as child:
                outcome = child.perform(reader.target, order, progress)
        elif _is_for_a_report(order) and self._host.now is time.time:  # a child has only the real clock
            return self._cores.perform(reader, order, progress)
        else:
            outcome = reader.perform(order, progress)
        self._look(home, shallow=False)
        return outcome

    def _hung(self, home: str) -> bool:
        now = running_time()
        return now - self._looking.get(home, now) > HUNG_LOOK

    def _add_worker_if_needed(self) -> None:
        """One worker is enough, except that a read can hang: so there is always one that is not stuck."""
        now = running_time()
        stuck = sum(now - since > SLOW_LOOK for since in self._looking.values())
        if self._workers <= stuck and any(home not in self._looking for home in self._due):
            background.keep_running("looking at agents", self._work, self._closed)
            self._workers += 1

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
                shallow = self._due.pop(home)
                self._looking[home] = running_time()
            try:
                self._look(home, shallow=shallow)
            except Exception as error:  # the look stays owed, so the next round asks again
                background.note_failure("looking at an agent", error)
            finally:
                with self._wake:
                    del self._looking[home]

    def _look(self, home: str, *, shallow: bool) -> None:
        reader = self._homes[home]
        with reader.lock:
            began = self._moment()
            agents = reader.look(shallow=shallow)
            self._send(home, agents, began.at, reader.sessions)
            self._looked[home] = running_time()
            if self._follow:
                self._file_events.want(home, reader.last_look.watched)
            with self._wake:
                if home in self._due:
                    self._owed[home] = began
                else:
                    self._owed.pop(home, None)

    def _send(
        self, home: str, agents: tuple[Observation, ...], at: float, sessions: tuple[OtherSession, ...] = ()
    ) -> None:
        is_news = agents != self._sent.get(home) or sessions != self._sessions_sent.get(home)
        if is_news and not self._closed.is_set():
            self._deliver(Update(home, agents, at, self._sleep.last(), sessions))
            self._sent[home] = agents
            self._sessions_sent[home] = sessions

    def _make_rounds(self) -> None:
        """A process's exit raises no file event, and neither does a hung read or a pause of our own."""
        watch_from = running_time() + FIRST_FRAME
        while not self._closed.wait(self._round_every()):
            began = self._moment()
            for home in filter(self._hung, list(self._looking)):
                blindness = Blindness(f"Reading its files has hung for over {HUNG_LOOK} s")
                self._send(home, blinded(home, self._sent.get(home), blindness), began.at)
                self._owed[home] = began
            self.refresh(self._changed_homes() | self._failed_homes())
            self._last_round = began
            has_seen_all = not self._due.keys() - self._looked.keys()
            if self._follow and not self._watching and has_seen_all and began.running >= watch_from:
                self._file_events.start()
                self._watching = True

    def _round_every(self) -> float:
        if not self._watching:
            return SLOW_LOOK
        return 1 if len(self._homes) < LARGE_FLEET else 2

    def _failed_homes(self) -> set[str]:
        with self._wake:
            return self._owed.keys() - self._looking.keys()

    def _changed_homes(self) -> set[str]:
        """Those that may have changed with no file event to say so."""
        if not self._follow:
            return set()
        if (host_sleep := self._sleep.last()) != self._host_sleep:
            self._host_sleep = host_sleep
            self._sent.clear()  # the next update carries the host's sleep, even if no agent has changed
            return set(self._homes)
        if (pauses := pauses_so_far()) != self._pauses:
            self._pauses = pauses
            return set(self._homes)
        if self._watching and self._monitor_started():
            return set(self._homes)
        now = running_time()
        every = self._rescan_every()
        return {home for home in self._homes if self._watching and self._needs_look(home, now, every)}

    def _rescan_every(self) -> float:
        if self._file_events.trouble:
            return max(POLL, len(self._homes) / 100)
        return max(RESCAN, len(self._homes) / 8)

    def _needs_look(self, home: str, now: float, every: float) -> bool:
        reader = self._homes[home]
        polled = reader.needs_reread or home in self._file_events.unwatched
        if now - self._looked.get(home, now) > min(POLL if polled else every, reader.last_look.good_for):
            return True
        try:
            return self._a_process_changed(reader.last_look)
        except OSError:  # the look will say why we cannot tell
            return True

    def _a_process_changed(self, look: Look) -> bool:
        for pid in look.processes.keys() | look.stopped.keys():
            start, stopped = self._host.processes.state(pid)
            if start != look.processes.get(pid, start) or stopped != look.stopped.get(pid, stopped):
                return True
        return False

    def _monitor_started(self) -> bool:
        if running_time() - self._scanned < SCRIPT_SCAN:
            return False
        self._scanned = running_time()
        before = self._scripts
        self._scripts = self._host.processes.scan()
        return any(name in SCRIPTS for _, name in self._scripts - before)
