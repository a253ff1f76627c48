"""The watcher's loop. Nothing that it calls waits long for a channel, the journal, a disk or the terminal."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from console.alerts.alerter import Alerter
from console.alerts.backlog import Backlog, Output
from console.alerts.channels import channels
from console.alerts.commands import COMMAND_TIMEOUT
from console.alerts.daily import DailyReporter
from console.alerts.lease import Lease
from console.alerts.mending import Mender
from console.alerts.older_release import OlderRelease
from console.alerts.outbox import Outbox
from console.alerts.vital_signs import Metrics, Ping
from console.config.discovery import identity
from console.config.settings import state_folder
from console.fleet.fleet import Fleet
from console.fleet.listing import is_dismissed
from console.fleet.tested_channels import PING, note_names, record_pass
from console.host import background
from console.host.pauses import pauses_so_far
from console.judge.alerts import Alert, trouble_of
from console.model.alerts import Fitness, home_in
from console.model.base import Refusal
from console.model.report import Report
from console.model.settings import AlertSettings
from console.model.text import count, masked
from console.model.verdict import State
from console.probe.local import LARGE_FLEET

STEP = 0.5
LARGE_FLEET_STEP = 2
LOOK_AFTER_PAUSE = 2
IMPAIRED_FOR = 300  # so that two watchers whose channels fail do not pass an alert to and fro


class Flags(NamedTuple):
    """What the command line says. It wins over the settings, also after they change."""

    command: tuple[str, ...] = ()
    hold: float | None = None
    metrics_file: str | None = None

    def over(self, settings: AlertSettings) -> AlertSettings:
        hold = settings.hold if self.hold is None else max(self.hold, 0)
        return replace(settings, exec=self.command or settings.exec, hold=hold)


class Watcher:
    def __init__(self, fleet: Fleet, flags: Flags) -> None:
        self._fleet = fleet
        self._flags = flags
        self._settings = flags.over(fleet.settings.alerts)
        self._output = Output()
        self._journal_writes = Backlog("writing the watcher's notes to the journal")
        self._outbox = Outbox(self._start_send, time.monotonic)
        self._mender = Mender(fleet, self._output.say)
        self._alerter = Alerter(self._outbox, self._output.say, self._mender.account)
        folder = os.path.dirname(fleet.journal.path) if fleet.journal.path else state_folder()
        self._lease = Lease(folder, fleet.host, self._alerter)
        self._older = OlderRelease(fleet, folder)
        self._daily = DailyReporter(fleet, self._outbox, self._output.say)
        self._ping = Ping()
        self._metrics = Metrics(flags.metrics_file) if flags.metrics_file else None
        self._wake = threading.Event()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        self._channels_from: AlertSettings | None = None  # the settings that the channels were made from
        self._settings_trouble = ""
        self._faulty = False  # a part of the way from a report to a channel raised in this step
        self._was_faulty = False
        self._pauses = pauses_so_far()
        self._resumed_at = 0.0
        self._looking_until = 0.0
        self._impaired_until = 0.0
        self._held_said = (0, 0)
        self._notices_said: set[str] = set()
        self._failures_said: dict[str, str] = {}
        self._last_listed: dict[str, list[Report]] = {}  # by home

    def start(self) -> None:
        self._thread = background.keep_running("watching", self._run, self._closed)

    def close(self) -> None:
        """Waits for what is being sent, so that the next watcher does not send it again."""
        self._closed.set()
        self._daily.close()
        self._wake.set()
        if self._thread:
            self._thread.join(COMMAND_TIMEOUT + 5)
        self._older.close()
        self._journal_writes.close()
        self._output.close()

    def _run(self) -> None:
        while not self._closed.is_set():
            self._wake.clear()
            self.step()
            self._wake.wait(STEP if len(self._lease.held) < LARGE_FLEET else LARGE_FLEET_STEP)
        while True:
            self._collect()
            self._lease.claim(set(self._lease.held), self._fitness())
            self._lease.publish(self._trouble())
            if not (self._outbox.busy or self._daily.busy or self._mender.busy):
                return
            time.sleep(0.1)

    def step(self) -> None:
        """Each part goes on whatever became of those before it."""
        self._was_faulty = self._faulty
        self._faulty = False
        with self._part("reading the alert settings"):
            self._follow_settings()
        with self._part("collecting sent alerts"):
            self._collect()
        with self._part("claiming agents"):
            self._claim(self._fleet.reports())
        with self._part("reviewing agents"):
            self._review()
        with self._part("beginning the daily report"):
            if self._fleet.ready.is_set() and self._lease.valid:
                self._daily.consider(self._settings.daily_report, self._held_reports())
        with self._part("storing alerts"):
            self._lease.publish(self._trouble())
        with self._part("sending alerts"):
            if self._lease.valid:
                self._outbox.send()
        with self._part("showing signs of life"):
            self._show_life(self._fleet.reports())
        with self._part("saying what has changed"):
            self._say_news()

    @contextmanager
    def _part(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            background.note_failure(name, error)
            self._faulty = True

    def _start_send(self, name: str, send: Callable[[], None]) -> Future[None]:
        sending = background.run_once(name, send)
        sending.add_done_callback(lambda _: self._wake.set())  # so that a kill can hardly come before it is stored
        return sending

    def _follow_settings(self) -> None:
        settings = self._settings = self._flags.over(self._fleet.settings.alerts)
        before = self._channels_from
        if before is not None and (before.exec, before.notify) == (settings.exec, settings.notify):
            self._settings_trouble = ""
            return
        try:
            self._outbox.channels = channels(settings)
        except Refusal as error:
            self._settings_trouble = f"{error}; alerts go where they went before"
            return
        self._channels_from = settings
        self._lease.channels = note_names(settings)
        self._output.say(f"watching; alerts go to {', '.join(self._outbox.channels) or 'this output only'}")

    def _collect(self) -> None:
        now = self._fleet.now()
        self._daily.collect()
        accepted = {alert.channel for alert in self._alerter.collect(now)}
        if accepted and self._channels_from:
            self._journal_writes.add(partial(record_pass, self._fleet.journal, self._channels_from, accepted, now))
        if self._ping.collect():
            self._journal_writes.add(partial(record_pass, self._fleet.journal, self._settings, [PING], now))
        if self._metrics:
            self._metrics.collect()

    def _fitness(self) -> Fitness:
        stall = self._fleet.stall
        blind = stall and all(report.verdict.state is State.UNKNOWN for report in self._fleet.reports())
        if blind or self._was_faulty or self._alerter.faulty:
            return Fitness.STALLED
        if not self._outbox.channels:
            return Fitness.NO_CHANNEL
        if self._outbox.stuck:
            self._impaired_until = time.monotonic() + IMPAIRED_FOR
        return Fitness.IMPAIRED if stall or time.monotonic() < self._impaired_until else Fitness.FIT

    def _homes(self) -> set[str]:
        return {identity(agent) for agent in self._fleet.roster.agents}

    def _claim(self, reports: list[Report]) -> None:
        listed = {report.key for report in reports}
        wanted = (listed | self._unfinished(listed)) - self._older.covered(reports)
        self._lease.claim(wanted, self._fitness())
        ours = len(self._lease.held & listed)
        if (ours, len(listed)) != self._held_said:
            self._held_said = (ours, len(listed))
            if ours:
                self._output.say(f"sending alerts for {ours:,} of {count(len(listed), 'agent')}")
            elif listed:
                self._output.say("standing by: another watcher answers for these agents")

    def _unfinished(self, listed: set[str]) -> set[str]:
        """Agents that are no longer listed, and of which we or an earlier watcher still had something to say."""
        keys = self._alerter.state.open_keys() & self._lease.held
        names = {name.casefold() for name in self._fleet.roster.names}
        homes = self._homes()
        for state in (self._alerter.state, *(note.state for note in self._lease.others.values())):
            for key in state.open_keys() - listed:
                episode = state.episodes.get(key)
                named = not names or (episode is not None and episode.name.casefold() in names)
                if named and home_in(key, homes):
                    keys.add(key)
        return keys

    def _review(self) -> None:
        self._older.import_state(self._held_reports(), self._lease, self._alerter)
        now = self._fleet.now()
        if pauses_so_far() != self._pauses:  # the reports are from before it
            self._pauses = pauses_so_far()
            self._resumed_at = now
            self._looking_until = time.monotonic() + LOOK_AFTER_PAUSE
            self._alerter.lose_track(self._alerter.episodes)
        if time.monotonic() < self._looking_until or not self._lease.valid:
            return
        stale = [each.key for each in self._held_reports() if self._fleet.looked_at(each) < min(self._resumed_at, now)]
        reports = self._held_reports()
        gone = self._sort_out_unlisted(reports, now)
        self._alerter.review(reports, gone, self._settings, now)
        self._alerter.lose_track(stale)
        for report in reports:
            episode = self._alerter.episodes.get(report.key)
            if episode or report.memory.tries:
                try:
                    self._mender.consider(report, episode, self._settings, now)
                except Exception as error:
                    background.note_failure(f"mending {report.name}", error)

    def _held_reports(self) -> list[Report]:
        return [report for report in self._fleet.reports() if report.key in self._lease.held]

    def _sort_out_unlisted(self, reports: list[Report], now: float) -> set[str]:
        """Closes the episodes of agents that left the list for a good reason, and returns those that just vanished."""
        gone = set()
        for key in (self._lease.held & self._alerter.episodes.keys()) - {report.key for report in reports}:
            episode = self._alerter.episodes[key]
            hidden = self._fleet.report(key)
            dismissed = hidden is not None and (is_dismissed(hidden) or hidden.seen.unclaimed)  # or claimed by another
            if dismissed or not home_in(key, self._homes()):
                self._alerter.close_episode(key)
            elif not self._fleet.ready.is_set():
                continue
            elif key in self._homes() and not episode.needed_person:
                # A home that could not be seen was listed in place of its agents, which now speak for themselves.
                well = [each for each in reports if each.home_key == key and not each.verdict.state.troubled]
                if episode.told and well:
                    self._alerter.announce(Alert("recovered", well), now)
                self._alerter.close_episode(key)
            else:
                gone.add(key)
        return gone

    def _has_nobody_left(self) -> bool:
        """It has no home, or the agents that it was started for have all gone."""
        fleet = self._fleet
        return not fleet.roster.agents or bool(fleet.roster.names and fleet.ready.is_set() and not fleet.reports())

    def _show_life(self, reports: list[Report]) -> None:
        if not self._fleet.ready.is_set():
            return
        held = self._lease.held
        judging = not (self._fleet.stall or self._faulty or self._alerter.faulty or self._has_nobody_left())
        advancing = judging and time.monotonic() >= self._looking_until and not self._outbox.stuck
        standing_by = bool(reports) and not held  # its ping would hide the silence of the watcher that sends
        self._ping.step(self._settings.ping, advancing=advancing and not standing_by)
        if self._metrics:
            failing = bool(self._outbox.failures())
            self._metrics.step(reports, self._fleet.now(), advancing=advancing, failing=failing)

    def _failures(self) -> dict[str, str]:
        """What is wrong, by the name of the thing that it is wrong with."""
        found = self._outbox.failures()
        found[PING] = self._ping.failure
        found["reading the alert settings"] = self._settings_trouble
        found["storing alerts"] = self._lease.trouble
        if self._was_faulty or self._alerter.faulty:
            found["reviewing agents"] = "the watcher has met a fault of its own; read its output"
        if stall := self._fleet.stall:
            found["looking and judging"] = f"the watcher has stalled: {stall}"
        if self._has_nobody_left():
            found["finding agents"] = "no agent is left to watch, so the ping and the metrics' timestamp stop"
        if self._metrics:
            found[self._metrics.name] = self._metrics.failure
        return {name: masked(why) for name, why in found.items() if why}

    def _trouble(self) -> str:
        return next(iter(self._failures().values()), "")

    def _departures(self) -> list[str]:
        """A line for each agent whose home has left the roster since the last call."""
        listed: dict[str, list[Report]] = {}
        for report in self._fleet.reports():
            listed.setdefault(report.home_key, []).append(report)
        self._last_listed |= listed
        lines = []
        for home in sorted(self._last_listed.keys() - listed.keys() - self._homes()):
            for report in self._last_listed.pop(home):
                trouble = f"; it was in trouble ({trouble_of(report)})" if report.verdict.state.troubled else ""
                lines.append(f"{report.name} is no longer watched, since the settings do not name its home{trouble}")
        return lines

    def _say_news(self) -> None:
        failures = self._failures()
        news = self._departures()
        news += [why for name, why in failures.items() if why != self._failures_said.get(name)]
        news += [f"{name} no longer fails" for name in self._failures_said.keys() - failures.keys()]
        self._failures_said = failures
        for line in news:
            self._output.say(line)
            self._journal_writes.add(partial(self._fleet.journal.log, "", "watcher", self._fleet.now(), line))
        notices = {*self._fleet.notices, *background.failures()}
        for notice in sorted(notices - self._notices_said):
            self._output.say(notice)
        self._notices_said = notices
