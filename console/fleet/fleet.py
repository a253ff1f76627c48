"""The agents that we watch, as the screen, the commands and the alerter see them. This file holds the threads."""

import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from console.config.discovery import Roster
from console.config.reload import SettingsFollower
from console.fleet.listing import with_forum, without_doubles, worst_first
from console.fleet.recorder import Change, Recorder
from console.fleet.routes import ProbedHome, Routes
from console.fleet.verdicts import SLACK, Verdicts
from console.host import background
from console.host.host import Host
from console.host.pauses import running_time
from console.journal.journal import Journal
from console.model.action import Outcome, Request, refused
from console.model.forum import Board
from console.model.observation import Blindness
from console.model.report import Report
from console.model.settings import AgentSettings, Settings
from console.probe.interface import Order, Probe, Progress, Update
from console.probe.local import LocalProbe

TICK = 1.0
BATCH = 0.05  # a busy fleet is gone through in batches this far apart
FORUM_EVERY = 30
SETTINGS_EVERY = 1.0
STALE_AFTER = 40  # with no look or no judging for this long, an agent is unknown; a silent probe is given up sooner

_NOT_LOOKING = "engram-console has stopped looking at it"
_NOT_JUDGING = "engram-console has stopped judging it"


class _Stall(NamedTuple):
    since: float
    why: str


class _Listing(NamedTuple):
    made_from: object
    reports: list[Report]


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
        self._wake_clock, self._closed = threading.Event(), threading.Event()
        self._recorder = Recorder(journal, host.now)
        self._verdicts = Verdicts(self._recorder, settings.limits, host.now)
        self._routes = Routes(host, self._receive, read_only=read_only)
        self._routes.plan(roster.agents, self._recorder.declared())
        self._unheard = set(self._routes.homes)
        self._board = Board()
        self._follower: SettingsFollower | None = None
        self._following = False
        self._chosen: set[str] = set()  # the agents that --agent has matched, under whatever name they have now
        self._listing = _Listing(None, [])
        self._stalls: dict[str, _Stall] = {}  # by home
        self._stalls_at = self._last_tick = self._last_heard = running_time()

    @property
    def probes(self) -> list[Probe]:
        return self._routes.probes

    def start(self, *, follow: bool, follower: SettingsFollower | None = None) -> None:
        self._following, self._follower = follow, follower
        if not self._unheard:
            self.ready.set()
        for probe in self.probes:
            probe.start(self._routes.receiver(probe), follow=follow)
        if follow or self.settings.forum:
            background.keep_running("reading the forum", self._read_forum, self._closed)
        if follow:
            background.keep_running("keeping time", self._keep_time, self._closed)
            background.keep_running("writing the journal", self._keep_journal, self._closed)
        if follow and follower:
            background.keep_running("following the settings", partial(self._follow_settings, follower), self._closed)

    def wait_until_heard(self) -> None:
        """Until every home has been heard from, or none has for so long that the rest are listed as unknown."""
        while not self.ready.wait(TICK):
            self._find_stalls()

    def step(self) -> None:
        """For a caller that moves the clock itself: look at every local home and judge it, all on this thread."""
        for probe in self.probes:
            if isinstance(probe, LocalProbe):
                probe.look_now(self._routes.receiver(probe))
        self.catch_up()

    def catch_up(self) -> None:
        """Judges what is due, and waits for the journal both ways."""
        self._judge_due()
        self._sync()

    def close(self) -> None:
        self._closed.set()
        self._wake_clock.set()
        self._recorder.has_work.set()
        for probe in self.probes:
            probe.close()
        self._log_changes()
        self._recorder.sync()

    def reports(self) -> list[Report]:
        """Worst first. It never blocks, and the same list is returned until something changes."""
        stalls = self._find_stalls()
        made_from, listing = (self._verdicts.version, self._board, stalls), self._listing
        if listing.made_from != made_from:
            listing = self._listing = _Listing(made_from, self._listed(stalls))
        return listing.reports

    def _listed(self, stalls: dict[str, _Stall]) -> list[Report]:
        homes = self._routes.homes
        everyone = [report for report in list(self._verdicts.reports.values()) if report.home_key in homes]
        listed = without_doubles(everyone)
        if self._board != Board():
            listed = with_forum(listed, self._board, {key: home.agent for key, home in homes.items()})
        for key in stalls.keys() & homes.keys():
            listed = self._with_stall(listed, homes[key], stalls[key])
        if names := {name.casefold() for name in self.roster.names}:
            if self.ready.is_set():  # until then, namesakes have not been told apart
                self._chosen |= {each.key for each in listed if each.name.casefold() in names}
            listed = [each for each in listed if each.key in self._chosen or each.name.casefold() in names]
        return sorted(listed, key=worst_first)

    def _with_stall(self, listed: list[Report], home: ProbedHome, stall: _Stall) -> list[Report]:
        last_seen = [report.seen for report in listed if report.home_key == home.key] if home.heard else [None]
        unknown = [self._verdicts.unseen(home, seen, Blindness(stall.why), stall.since) for seen in last_seen]
        return [report for report in listed if report.home_key != home.key] + unknown

    def _find_stalls(self) -> dict[str, _Stall]:
        """Worked out by whoever reads, so that it depends on no thread of ours being alive."""
        running = running_time()
        if running - self._stalls_at < TICK:
            return self._stalls
        self._stalls_at, before = running, self._stalls
        self._stalls = {
            key: before.get(key) or _Stall(self.now() - STALE_AFTER, why)
            for key, home in self._routes.homes.items()
            if (why := self._why_stalled(home, running - STALE_AFTER))
        }
        if self._stalls and self._unheard <= self._stalls.keys():
            self.ready.set()
        if changed := self._stalls.keys() ^ before.keys():
            self._recorder.log([report for report in self._listed(self._stalls) if report.home_key in changed])
            self._announce()
        return self._stalls

    def _why_stalled(self, home: ProbedHome, too_old: float) -> str:
        if not home.heard:
            return _NOT_LOOKING if self._last_heard < too_old else ""
        if not self._following:
            return ""
        if self._last_tick < too_old:
            return _NOT_JUDGING
        if home.probe.checked(home.agent.home).running >= too_old:
            return ""
        already_unknown = home.agents and all(seen.blind for seen in home.agents.values())
        return "" if already_unknown else _NOT_LOOKING

    @property
    def stall(self) -> str:
        """Why looking or judging is not advancing. Empty while both are."""
        stalls = self._find_stalls()
        if any(stall.why == _NOT_JUDGING for stall in stalls.values()):
            return "engram-console has stopped judging"
        return f"engram-console has stopped looking at {len(stalls)} of its homes" if stalls else ""

    @property
    def notices(self) -> list[str]:
        said = (
            self.journal.trouble,
            self.journal.notice,
            self._follower.trouble if self._follower else "",
            self._board.trouble,
            *(probe.notice for probe in self.probes),
            *background.failures(),
        )
        return list(dict.fromkeys(filter(None, said)))

    def all_names(self) -> list[str]:
        return sorted(report.name for report in without_doubles(list(self._verdicts.reports.values())))

    def report(self, key: str) -> Report | None:
        report = self._verdicts.reports.get(key)
        if report and report.home_key in self._find_stalls():
            return next((each for each in self.reports() if each.key == key), None)
        return report

    def settings_of(self, report: Report) -> AgentSettings:
        home = self._routes.homes.get(report.home_key)
        return home.agent if home else AgentSettings()

    def perform(self, key: str, request: Request, progress: Progress) -> Outcome:
        """Blocks. The agent's side looks again, and judges with our settings and our memory."""
        home = self._verdicts.homes.get(key)
        if home is None or key not in home.agents:
            return refused("that agent is no longer there")
        inputs = self._verdicts.inputs(key, home)
        order = Order(home.agents[key].member, request, replace(inputs, agent=inputs.agent.for_judging()))
        return home.probe.perform(home.agent.home, order, progress)

    def amend(self, key: str, change: Change) -> None:
        """Changes what we remember of an agent, and judges it again. The journal gets it when it can."""
        self._recorder.change(key, change)
        self._judge_again({key})

    def store(self, key: str, change: Change) -> None:
        """The same, for a change that others must hear of. It blocks, and raises Refusal if the journal fails."""
        self._recorder.store(key, change)
        self._judge_again({key})

    def post(self, board: Board) -> None:
        self._board = board
        self.forum_heard.set()
        self._announce()

    def _receive(self, home: ProbedHome, update: Update) -> None:
        if self._routes.homes.get(home.key) is not home:  # it has left the settings
            return
        renamed = self._verdicts.receive(home, update)
        if not home.heard:
            home.heard, self._last_heard, renamed = True, running_time(), True
            self._unheard.discard(home.key)
        if renamed and (self.ready.is_set() or not self._unheard):
            self._verdicts.rename()
        if not self._unheard:
            self.ready.set()
        if self._verdicts.has_changed:
            self._wake_clock.set()
        self._announce()

    def _horizon(self, home: ProbedHome) -> float:
        """The time at which a home is judged: now, unless its probe has yet to vouch for that. So after a pause of our
        own, or while a link is failing, no deadline passes on the strength of an old look."""
        if not self._following or any(seen.blind for seen in home.agents.values()):
            return self.now()
        return min(self.now(), home.probe.checked(home.agent.home).at + SLACK)

    def _judge_again(self, keys: set[str]) -> None:
        if keys:
            self._verdicts.judge_again(keys, self._horizon)
            self._wake_clock.set()
            self._announce()

    def _judge_due(self) -> float:
        """Judges again each agent whose report time has overtaken. Returns the seconds until that is next needed."""
        now, homes = self.now(), self._routes.homes
        due = {
            report.key
            for report in list(self._verdicts.reports.values())
            if report.holds_until <= now
            and report.home_key in homes
            and report.holds_until <= self._horizon(homes[report.home_key])
        }
        self._judge_again(due)
        self._log_changes()
        coming = (report.holds_until - now for report in list(self._verdicts.reports.values()))
        return min((wait for wait in coming if wait > 0), default=TICK)

    def _log_changes(self) -> None:
        changed = self._verdicts.take_changed()
        if any(report.seen.unclaimed for report in changed):
            listed = {report.key for report in without_doubles(list(self._verdicts.reports.values()))}
            changed = [report for report in changed if report.key in listed or not report.seen.unclaimed]
        self._recorder.log(changed)

    def _sync(self) -> None:
        self._judge_again(self._recorder.sync())

    def _announce(self) -> None:
        for listener in list(self.listeners):
            try:
                listener()
            except Exception as error:  # a listener's fault must not cost the others their news
                background.note_failure("passing on a change", error)

    def _keep_time(self) -> None:
        self.ready.wait(TICK)
        last = self.now()
        while not self._closed.is_set():
            if self.now() < last:  # the clock was set back
                self._judge_again(set(self._verdicts.reports))
            last = self.now()
            self._wake_clock.clear()
            wait = self._judge_due()
            self._last_tick = running_time()
            self._find_stalls()
            if self._wake_clock.wait(min(max(wait, BATCH), TICK)):
                self._closed.wait(BATCH)

    def _keep_journal(self) -> None:
        while not self._closed.is_set():
            self._sync()
            if self.journal.trouble:
                self._closed.wait(TICK)
            self._recorder.has_work.wait(TICK)

    def _read_forum(self) -> None:
        while not self._closed.is_set():
            if forum := self.settings.forum:
                from console.sources.engram.forum import read_board

                self.post(read_board(forum))
            elif self._board != Board():
                self.post(Board())
            self._closed.wait(FORUM_EVERY)

    def _follow_settings(self, follower: SettingsFollower) -> None:
        while not self._closed.wait(SETTINGS_EVERY):
            settings, roster = follower.poll(self.settings, self.roster)
            if (settings, roster) != (self.settings, self.roster):
                self._adopt(settings, roster)

    def _adopt(self, settings: Settings, roster: Roster) -> None:
        before = self._routes.homes
        to_start, to_close = self._routes.plan(roster.agents, self._recorder.declared())
        homes = self._routes.homes
        self._last_heard = running_time()
        self._unheard = {key for key, home in homes.items() if not home.heard}
        for probe in to_start:
            probe.start(self._routes.receiver(probe), follow=True)
        for probe in to_close:
            probe.close()
        self._verdicts.drop([key for gone in before.keys() - homes.keys() for key in before[gone].agents])
        self.settings, self.roster, self._verdicts.limits = settings, roster, settings.limits
        self._verdicts.rename()
        self._judge_again(set(self._verdicts.reports))
