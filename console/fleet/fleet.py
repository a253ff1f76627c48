"""Every agent's current report, kept true as observations arrive and time passes."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from console.config.discovery import Roster, identity, is_local
from console.fleet.naming import given_name, unique_names
from console.host.host import Host
from console.host.sleep import HostSleep
from console.journal.journal import Journal
from console.judge import judge
from console.judge.remember import remember
from console.judge.together import together
from console.model.base import Refusal
from console.model.forum import Board
from console.model.memory import Memory
from console.model.observation import Observation
from console.model.report import Report
from console.model.settings import AgentSettings, Settings, Target
from console.model.verdict import Code, Finding, State
from console.probe.interface import Deliver, Probe, Update
from console.probe.local import LocalProbe
from console.probe.reader import blinded, our_fault

TICK = 1.0
FORUM_EVERY = 30
SKEW_WORTH_SAYING = 120


@dataclass
class ProbedHome:
    """A home, and the probe that reaches it."""

    agent: AgentSettings
    probe: Probe
    update: Update | None = None
    keys: dict[str, Observation] = field(default_factory=dict)


class Fleet:
    """Safe to call from any thread. Listeners are called on the fleet's own threads, and must not block."""

    def __init__(
        self, settings: Settings, roster: Roster, journal: Journal, host: Host, *, read_only: bool = False
    ) -> None:
        self.settings, self.journal, self.now, self.read_only = settings, journal, host.now, read_only
        self.roster, self.host = roster, host
        self.listeners: list[Callable[[], None]] = []
        self.ready = threading.Event()  # every home has been heard from
        self.forum_heard = threading.Event()
        self._lock = threading.RLock()
        self._wake_clock, self._closed = threading.Event(), threading.Event()
        self._journal_version = journal.version(ours=False)
        self._memories = journal.memories() or {}
        self._members = [key for key, memory in self._memories.items() if "#" in key and memory.declared]
        self._board, self._sleep = Board(), HostSleep()
        self._reports: dict[str, Report] = {}
        self._sorted: list[Report] | None = None
        self._names: dict[str, str] = {}
        self._unlogged: list[Report] = []
        self._settings = {identity(agent): agent for agent in roster.agents}
        self._places: dict[str, ProbedHome] = {}  # by the key of each agent
        self._homes: list[ProbedHome] = []
        self.probes = self._connect(roster.agents, host)
        self._waiting = len(self._homes)

    def _connect(self, agents: list[AgentSettings], host: Host) -> list[Probe]:
        """One probe for this process, and one for each user and host."""
        groups: dict[object, list[AgentSettings]] = {}
        for agent in agents:
            groups.setdefault(None if is_local(agent) else (agent.host, agent.user, agent.probe), []).append(agent)
        probes: list[Probe] = []
        for route, members in groups.items():
            targets = [self._target(agent) for agent in members]
            if route is None:
                probes.append(LocalProbe(targets, host))
            else:
                from console.probe.remote import RemoteProbe

                probes.append(RemoteProbe(members[0], targets, read_only=self.read_only))
            self._homes += [ProbedHome(agent, probes[-1]) for agent in members]
        return probes

    def _target(self, agent: AgentSettings) -> Target:
        steward = replace(agent.steward, program=()) if self.read_only else agent.steward  # even its dry run writes
        prefix = f"{identity(agent)}#"
        known = (key.removeprefix(prefix) for key in self._members if key.startswith(prefix))
        return Target(agent.home, bool(agent.max_wakes or agent.max_tokens), steward, tuple(known))

    def start(self, *, follow: bool) -> None:
        if not self._homes:
            self.ready.set()
        for probe in self.probes:
            probe.start(self._receiver(probe), follow=follow)
        if self.settings.forum:
            threading.Thread(target=self._read_forum, name="forum", daemon=True).start()
        if follow:
            threading.Thread(target=self._keep_time, name="fleet", daemon=True).start()

    def step(self) -> None:
        """For a caller that moves the clock itself: look at every local home and judge it, all on this thread."""
        for probe in self.probes:
            if isinstance(probe, LocalProbe):
                probe.look_now(self._receiver(probe))
        self.catch_up()

    def _receiver(self, probe: Probe) -> Deliver:
        return partial(self._receive, {place.agent.home: place for place in self._homes if place.probe is probe})

    def close(self) -> None:
        self._closed.set()
        self._wake_clock.set()
        for probe in self.probes:
            probe.close()
        self._log()

    def reports(self) -> list[Report]:
        """Worst first. The same list is returned until something changes."""
        if (reports := self._sorted) is None:
            with self._lock:
                reports = self._sorted = sorted(self._listed(), key=_worst_first)
        return reports

    def _listed(self) -> list[Report]:
        """Without sessions that were dismissed or belong to another agent, and with what the forum adds."""
        everyone = self._reports.values()
        claimed = {each.seen.session.id for each in everyone if each.seen.session and not each.seen.unclaimed}
        listed = {
            each.key: each
            for each in everyone
            if not (each.seen.unclaimed and (each.memory.end or each.seen.member in claimed))
        }
        for report, standing, found in together(list(listed.values()), self._board) if self._board != Board() else ():
            heard = tuple(each for each in found if each.code not in self._places[report.key].agent.silence)
            listed[report.key] = replace(report, standing=standing, findings=report.findings + heard)
        names = {name.casefold() for name in self.roster.names}
        return [each for each in listed.values() if not names or each.name.casefold() in names]

    def post(self, board: Board) -> None:
        with self._lock:
            self._board, self._sorted = board, None
        self.forum_heard.set()
        self._announce()

    def _read_forum(self) -> None:
        from console.sources.engram.forum import read_board

        while self.settings.forum and not self._closed.is_set():
            self.post(read_board(self.settings.forum))
            self._closed.wait(FORUM_EVERY)

    def all_names(self) -> list[str]:
        return sorted(self._names.values())

    def report(self, key: str) -> Report | None:
        return self._reports.get(key)

    def place(self, key: str) -> ProbedHome:
        if (place := self._places.get(key)) is None:
            raise Refusal("that agent is no longer there")
        return place

    def settings_of(self, report: Report) -> AgentSettings:
        return self._settings[report.home_key]

    @property
    def stall(self) -> str:
        """Why looking or judging is not advancing. Empty while both are."""
        return ""

    @property
    def notices(self) -> list[str]:
        said = (
            self.journal.trouble,
            self.journal.notice,
            self._board.trouble,
            *(probe.notice for probe in self.probes),
        )
        return list(dict.fromkeys(filter(None, said)))

    def amend(self, key: str, change: Callable[[Memory], Memory]) -> None:
        """Change what we remember of an agent, and judge it again."""
        with self._lock:
            self._remember(key, change)
            if key in self._places:
                self._judge(key)
        self._announce()

    def _remember(self, key: str, change: Callable[[Memory], Memory]) -> None:
        try:
            self._memories[key] = self.journal.amend(key, change, self.now())
        except Refusal:  # the journal says what is wrong; this process, at least, remembers
            self._memories[key] = change(self._memories.get(key, Memory()))

    def _receive(self, places: dict[str, ProbedHome], update: Update) -> None:
        if (place := places.get(update.home)) is None:
            return
        with self._lock:
            first, before, place.update = place.update is None, place.keys, update
            place.keys = {identity(place.agent) + (seen.member and f"#{seen.member}"): seen for seen in update.agents}
            for key in before.keys() - place.keys.keys():
                del self._places[key], self._reports[key]
                self._sorted = None
                if before[key].unclaimed:  # a session that has gone for good
                    self._memories.pop(key, None)
                    self.journal.forget(key)
            self._places.update(dict.fromkeys(place.keys, place))
            for key, seen in place.keys.items():
                learn = partial(remember, seen=seen, before=before.get(key), now=self.now())
                if learn(known := self._memories.get(key, Memory())) != known:
                    self._remember(key, learn)
                self._judge(key)
            self._waiting -= first
            renamed = [(key, seen.name) for key, seen in before.items()] != [(k, s.name) for k, s in place.keys.items()]
            if (first or renamed) and not self._waiting:
                self._rename()
        if not self._waiting:
            self.ready.set()
        self._announce()

    def _rename(self) -> None:
        self._names = wanted = unique_names(
            {key: (place.agent, place.keys[key]) for key, place in self._places.items()}
        )
        for key, name in wanted.items():
            if self._reports[key].name != name:
                self._reports[key], self._sorted = replace(self._reports[key], name=name), None

    def _judge(self, key: str) -> None:
        place, old = self._places[key], self._reports.get(key)
        assert place.update
        seen, (slept, woke) = place.keys[key], self._sleep.last()
        if place.update.nap[1] > woke:
            slept, woke = place.update.nap
        skew = seen.skew
        memory = replace(self._memories.get(key, Memory()), host_slept=slept, host_woke=woke)
        rest = (memory, place.agent, self.settings.limits, now := self.now())
        try:
            report = judge(seen, *rest)
        except Exception as error:  # the last report must not stand in for one that we could not make
            report = judge(blinded(seen.home, (seen,), our_fault("judging", error))[0], *rest)
        verdict, findings = report.verdict, report.findings
        same = old and (old.verdict.state, old.verdict.cause) == (verdict.state, verdict.cause)
        if verdict.since is None and verdict.state.troubled:  # the files do not say when, so we do
            verdict = replace(verdict, since=old.verdict.since if old and same else now)
        if abs(skew) > SKEW_WORTH_SAYING and Code.CLOCK_SKEW not in place.agent.silence:
            findings += (Finding(Code.CLOCK_SKEW, f"Its host's clock is {skew:+.0f} s from ours; we allow for that."),)
        deaths = old.deaths if old else ()
        if old and old.verdict.state is State.DEAD and old.verdict.since and not same:
            deaths = (*deaths[-4:], (old.verdict.since, now))
        name = self._names.get(key) or given_name(place.agent, seen)
        report = replace(
            report,
            verdict=verdict,
            findings=findings,
            deaths=deaths,
            key=key,
            home_key=identity(place.agent),
            name=name,
        )
        if not (old and same and old.verdict.since == verdict.since):
            self._unlogged.append(report)
        if report != old:
            self._reports[key], self._sorted = report, None
        if (report.holds_until < now + TICK or self._unlogged) and not self._waiting:
            self._wake_clock.set()

    def catch_up(self, *, everyone: bool = False) -> float:
        """Judge again each agent whose report time has overtaken. Returns the seconds until that is next needed."""
        with self._lock:
            stale: set[str] = set()
            if (version := self.journal.version(ours=False)) != self._journal_version and (
                fresh := self.journal.memories()
            ) is not None:
                stale = {key for key in self._reports if fresh.get(key) != self._memories.get(key)}
                self._journal_version, self._memories = version, fresh
            now, news = self.now(), bool(self._unlogged or stale)
            stale.update(key for key, report in self._reports.items() if everyone or report.holds_until <= now)
            for key in stale:
                self._judge(key)
            wait = min((report.holds_until for report in self._reports.values()), default=now + TICK) - now
        self._log()
        if stale or news:
            self._announce()
        return wait

    def _log(self) -> None:
        with self._lock:
            reports, self._unlogged = self._unlogged, []
        if any(report.seen.unclaimed for report in reports):
            listed = {report.key for report in self.reports()}
            reports = [report for report in reports if report.key in listed or not report.seen.unclaimed]
        if reports:
            self.journal.log_verdicts(reports, self.now())

    def _announce(self) -> None:
        for listener in self.listeners:
            listener()

    def _keep_time(self) -> None:
        last = self.now()
        self.ready.wait(TICK)
        while not self._closed.is_set():
            stepped_back, last = self.now() < last, self.now()
            self._wake_clock.clear()
            wait = self.catch_up(everyone=stepped_back)
            if self._wake_clock.wait(min(max(wait, 0.05), TICK)):
                time.sleep(0.05)  # so that a busy fleet is gone through in batches


def _worst_first(report: Report) -> tuple[int, str]:
    return report.verdict.state.rank, report.name.casefold()
