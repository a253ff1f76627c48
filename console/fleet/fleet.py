"""The agents that we watch, as the screen, the commands and the alerter see them. It only joins the parts."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from console.actions.own_processes import sessions_above_us
from console.config.discovery import Roster, identity
from console.config.layers import is_for
from console.config.reload import SettingsFollower
from console.fleet.choice import Choice
from console.fleet.forum import ForumFeed
from console.fleet.listing import other_sessions, with_forum, without_doubles, worst_first
from console.fleet.naming import possible_names
from console.fleet.pasts import Pasts
from console.fleet.recorder import Change, Recorder
from console.fleet.routes import ProbedHome, Routes
from console.fleet.stalls import Stall, Stalls
from console.fleet.timekeeper import TICK, Timekeeper
from console.fleet.verdicts import Verdicts
from console.host import background
from console.host.host import Host
from console.journal.journal import Journal
from console.model.action import Outcome, Request, refused
from console.model.activity import OtherSession
from console.model.forum import Board
from console.model.keys import keys_in_force
from console.model.observation import Blindness
from console.model.settings import AgentSettings, Settings
from console.model.status import AgentStatus
from console.model.text import count, safe_line
from console.probe.interface import Order, Probe, Progress, Update
from console.probe.local import LocalProbe

_REST_PER_SYNC = 10  # times as long as it computed
SETTINGS_EVERY = 1.0


class _Listing(NamedTuple):
    made_from: object
    statuses: list[AgentStatus]
    sessions: list[OtherSession]


class Fleet:
    """Safe to call from any thread. Listeners are called on the fleet's own threads, and must not block."""

    def __init__(
        self, settings: Settings, roster: Roster, journal: Journal, host: Host, *, read_only: bool = False
    ) -> None:
        self.settings = settings
        self.journal = journal
        self.now = host.now
        self.read_only = read_only
        self.host = host
        self.listeners: list[Callable[[], None]] = []
        self.ready = threading.Event()  # every home has been heard from
        self.forum = ForumFeed(self._announce)
        self._closed = threading.Event()
        self._recorder = Recorder(journal, host.now)
        self._verdicts = Verdicts(self._recorder, settings, host.now)
        self._verdicts.keys = keys_in_force(settings.keys)
        self.roster = roster.with_more(each for each in roster.absent if self._had_a_loop(identity(each)))
        self._verdicts.missed_homes = {identity(each) for each in self.roster.agents if each not in roster.agents}
        self._timekeeper = Timekeeper(self._verdicts, self._recorder, host.now, self._announce)
        self._routes = Routes(host, self._receive, read_only=read_only)
        self._routes.plan(self.roster.agents, self._recorder.declared(), settings)
        self._stalls = Stalls(self._routes, self._timekeeper, host.now, self._stalls_changed)
        self._unheard = set(self._routes.homes)
        self._follower: SettingsFollower | None = None
        self.pasts = Pasts(journal, self._verdicts, self.perform, host.now)
        self._choice = Choice(roster.names)
        self._listing = _Listing(None, [], [])

    def _had_a_loop(self, home: str) -> bool:
        had_plain_loop = any(key.startswith(f"{home}#") for key in self._recorder.declared())
        return (
            had_plain_loop or home in self._recorder.running_members() or bool(self._recorder.memory(home).running_as)
        )

    @property
    def homes(self) -> set[str]:
        return set(self._routes.homes)

    @property
    def probes(self) -> list[Probe]:
        return self._routes.probes

    def start(self, *, follow: bool, follower: SettingsFollower | None = None) -> None:
        self._timekeeper.following = follow
        self._follower = follower
        if not follow:
            self.journal.sign_as_a_passer_by()
        if not self._unheard:
            self.ready.set()
        for probe in self.probes:
            probe.start(self._routes.receiver(probe), follow=follow)
        if follow or self.settings.forum:
            follow_forum = partial(self.forum.follow, lambda: self.settings.forum, self._closed)
            background.keep_running("reading the forum", follow_forum, self._closed)
        if follow:
            background.keep_running("keeping time", self._keep_time, self._closed)
            background.keep_running("writing the journal", self._keep_journal, self._closed)
        if follow and follower:
            background.keep_running("following the settings", partial(self._follow_settings, follower), self._closed)

    def wait_until_heard(self) -> None:
        """Until every home has been heard from, or none has for so long that the rest are listed as unknown."""
        while not self.ready.wait(TICK):
            self._stalls.current()

    def step(self) -> None:
        """For a caller that moves the clock itself: look at every local home and judge it, all on this thread."""
        for probe in self.probes:
            if isinstance(probe, LocalProbe):
                probe.look_now(self._routes.receiver(probe))
        self.catch_up()

    def catch_up(self) -> None:
        """Judges what is due, and waits for the journal both ways."""
        self._timekeeper.judge_due()
        self._sync()

    def close(self) -> None:
        self._closed.set()
        self._timekeeper.wake.set()
        self._recorder.has_work.set()
        for probe in self.probes:
            probe.close()
        self._timekeeper.log_changes()
        self._recorder.sync()

    def statuses(self) -> list[AgentStatus]:
        """Worst first. It never blocks, and the same list is returned until something changes."""
        stalls = self._stalls.current()
        made_from = (self._verdicts.version, self.forum.board, stalls, self.ready.is_set())
        listing = self._listing
        if listing.made_from != made_from:
            statuses = self._listed(stalls)
            in_sight = (home for key, home in self._routes.homes.items() if key not in stalls)
            sessions = [] if self.roster.names else other_sessions(in_sight, statuses)
            listing = _Listing(made_from, statuses, sessions)
            self._listing = listing
        return listing.statuses

    def sessions(self) -> list[OtherSession]:
        """Those that are no loop. They are never judged, counted or alerted for."""
        self.statuses()
        return self._listing.sessions

    def _listed(self, stalls: dict[str, Stall]) -> list[AgentStatus]:
        homes = self._routes.homes
        everyone = [status for status in list(self._verdicts.statuses.values()) if status.home_key in homes]
        listed = without_doubles(everyone)
        if self.forum.board != Board():
            listed = with_forum(listed, self.forum.board, self.settings_of)
        for key in stalls.keys() & homes.keys():
            listed = self._with_stall(listed, homes[key], stalls[key])
        if self.roster.names:
            if self.ready.is_set():
                self._choice.note(listed)
            listed = self._choice.among(listed, everyone, with_unseen=self._timekeeper.following)
        return sorted(listed, key=worst_first)

    def _with_stall(self, listed: list[AgentStatus], home: ProbedHome, stall: Stall) -> list[AgentStatus]:
        last_seen = [status.seen for status in listed if status.home_key == home.key] if home.heard else [None]
        blindness = Blindness(f"engram-console has stopped {stall.stopped} it")
        unknown = [self._verdicts.unseen(home, seen, blindness, stall.since) for seen in last_seen]
        return [status for status in listed if status.home_key != home.key] + unknown

    def _stalls_changed(self, homes: set[str]) -> None:
        stalls = self._stalls.current()
        if self._unheard <= stalls.keys():
            self.ready.set()
        self._recorder.log([status for status in self._listed(stalls) if status.home_key in homes])
        self._announce()

    @property
    def stall(self) -> str:
        """Why looking or judging is not advancing. Empty while both are."""
        stalls = list(self._stalls.current().values())
        return f"engram-console has stopped {stalls[0].stopped} {count(len(stalls), 'home')}" if stalls else ""

    @property
    def unmatched(self) -> list[str]:
        """The names in --agent that no agent has had."""
        return self._choice.unmatched if self.roster.names and self.ready.is_set() and self.statuses() else []

    @property
    def idle_entries(self) -> list[str]:
        """A line for each entry in the settings whose name no agent has."""
        entries = self.settings.entries_by_name
        if not entries or self.roster.is_narrowed or not self.ready.is_set():
            return []
        names = [name for each in self.statuses() for name in possible_names(self.settings_of(each), each.seen)]
        return [
            f"the settings have an entry for {entry.name}, but no agent has that name, so it applies to none"
            for entry in entries
            if not is_for(entry, names)
        ]

    @property
    def notices(self) -> list[str]:
        said = (
            *(f"no agent called {safe_line(name)} has been seen" for name in self.unmatched),
            *self.idle_entries,
            self.journal.trouble,
            self.journal.notice,
            self._follower.trouble if self._follower else "",
            self.forum.board.trouble,
            *(probe.notice for probe in self.probes),
            *background.failures(),
        )
        return list(dict.fromkeys(filter(None, said)))

    def all_names(self) -> list[str]:
        return sorted(status.name for status in without_doubles(list(self._verdicts.statuses.values())))

    def status(self, key: str) -> AgentStatus | None:
        status = self._verdicts.statuses.get(key)
        if status and status.home_key in self._stalls.current():
            return next((each for each in self.statuses() if each.key == key), None)
        return status

    def looked_at(self, status: AgentStatus) -> float:
        """Up to when its probe vouches for what it has delivered."""
        home = self._routes.homes.get(status.home_key)
        return home.probe.checked(home.agent.home).at if home else 0

    def settings_of(self, status: AgentStatus) -> AgentSettings:
        home = self._routes.homes.get(status.home_key)
        return self._verdicts.settings_of(home, status.seen) if home else AgentSettings()

    def perform(self, key: str, request: Request, progress: Progress) -> Outcome:
        """Blocks. The agent's side looks again, and judges with our settings and our memory."""
        home = self._verdicts.homes.get(key)
        if home is None or key not in home.agents:
            return refused("that agent is no longer there")
        inputs = self._verdicts.inputs(key, home)
        inputs = replace(inputs, agent=inputs.agent.for_judging())
        order = Order(home.agents[key].member, request, inputs, sessions_above_us())
        return home.probe.perform(home.agent.home, order, progress)

    def amend(self, key: str, change: Change) -> None:
        """Changes what we remember of an agent, and judges it again. The journal gets it when it can."""
        self._recorder.change(key, change)
        self._timekeeper.judge_again({key})

    def store(self, key: str, change: Change) -> None:
        """The same, for a change that others must hear of. It blocks, and raises Refusal if the journal fails."""
        self._recorder.store(key, change)
        self._timekeeper.judge_again({key})

    def _receive(self, home: ProbedHome, update: Update) -> None:
        if self._routes.homes.get(home.key) is not home:  # it has left the settings
            return
        renamed = self._verdicts.receive(home, update)
        if not home.heard:
            home.heard = True
            renamed = True
            self._stalls.expect_homes()
            self._unheard.discard(home.key)
        if renamed and (self.ready.is_set() or not self._unheard):
            self._verdicts.rename()
        if not self._unheard:
            self.ready.set()
        if self._verdicts.has_changed:
            self._timekeeper.wake.set()
        self._announce()

    def _sync(self) -> None:
        self._timekeeper.judge_again(self._recorder.sync())

    def _announce(self) -> None:
        for listener in list(self.listeners):
            try:
                listener()
            except Exception as error:  # a listener's fault must not cost the others their news
                background.note_failure("passing on a change", error)

    def _keep_time(self) -> None:
        self.ready.wait(TICK)
        self._timekeeper.run(self._closed, self._stalls.current)

    def _keep_journal(self) -> None:
        while not self._closed.is_set():
            began = time.thread_time()
            self._sync()
            # A sync goes over every agent, so while a large fleet is first read it must leave time for the reading.
            rest = min(_REST_PER_SYNC * (time.thread_time() - began), TICK)
            self._closed.wait(TICK if self.journal.trouble else rest)
            self._recorder.has_work.wait(TICK)

    def _follow_settings(self, follower: SettingsFollower) -> None:
        while not self._closed.wait(SETTINGS_EVERY):
            settings, roster = follower.poll(self.settings, self.roster)
            if (settings, roster) != (self.settings, self.roster):
                self._adopt(settings, roster)

    def _adopt(self, settings: Settings, roster: Roster) -> None:
        before = self._routes.homes
        to_start, to_close = self._routes.plan(roster.agents, self._recorder.declared(), settings)
        homes = self._routes.homes
        self._stalls.expect_homes()
        self._unheard = {key for key, home in homes.items() if not home.heard}
        for probe in to_start:
            probe.start(self._routes.receiver(probe), follow=True)
        for probe in to_close:
            probe.close()
        self._verdicts.drop([key for gone in before.keys() - homes.keys() for key in before[gone].agents])
        self.settings = settings
        self.roster = roster
        self._verdicts.settings = settings
        self._verdicts.keys = keys_in_force(settings.keys)
        self._verdicts.rename()
        self._timekeeper.judge_again(set(self._verdicts.statuses))
        if not self._unheard:
            self.ready.set()
