"""The watcher's loop. Nothing that it calls waits long for a channel, the journal, a disk or the terminal."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from console.alerts.alerter import Alerter, Mending
from console.alerts.backlog import Backlog, Output
from console.alerts.commands import COMMAND_TIMEOUT
from console.alerts.daily import DailyReporter
from console.alerts.health import Health
from console.alerts.in_force import Flags, SettingsInForce
from console.alerts.lease import Lease
from console.alerts.mending import Mender
from console.alerts.news import News
from console.alerts.outbox import Outbox
from console.alerts.reviewer import Reviewer
from console.alerts.vital_signs import Metrics, Ping
from console.config.settings import state_folder
from console.fleet.fleet import Fleet
from console.fleet.tested_channels import PING, record_pass
from console.host import background
from console.model.status import AgentStatus
from console.model.text import masked
from console.probe.local import LARGE_FLEET
from console.views.alert_commands import Sender

STEP = 0.5
LARGE_FLEET_STEP = 2


class Watcher:
    """It only joins the parts, and steps them in turn on one thread."""

    def __init__(self, fleet: Fleet, flags: Flags) -> None:
        self._fleet = fleet
        self._output = Output()
        say = self._output.say
        folder = os.path.dirname(fleet.journal.path) if fleet.journal.path else state_folder()
        self._journal_writes = Backlog("writing the watcher's news to the journal")
        self._outbox = Outbox(self._start_send, time.monotonic)
        self._in_force = SettingsInForce(flags, fleet.settings.alerts, self._outbox, say)
        self._mender = Mender(fleet, say)
        self._alerter = Alerter(self._outbox, say, self._ask_mender, Sender(os.uname().nodename, flags.homes))
        self._lease = Lease(folder, fleet.host, self._alerter)
        self._reviewer = Reviewer(fleet, self._lease, self._alerter, self._mender)
        self._daily = DailyReporter(fleet, self._outbox, say)
        self._health = Health(fleet, self._alerter)
        self._news = News(fleet, say, self._record)
        self._ping = Ping()
        self._metrics = Metrics(flags.metrics_file) if flags.metrics_file else None
        self._wake = threading.Event()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self._thread = background.keep_running("watching", self._run, self._closed)

    def close(self) -> None:
        """Waits for what is being sent, so that the next watcher does not send it again."""
        self._closed.set()
        self._daily.close()
        self._wake.set()
        if self._thread:
            self._thread.join(COMMAND_TIMEOUT + 5)
        self._journal_writes.close()
        self._output.close()

    def _run(self) -> None:
        while not self._closed.is_set():
            self._wake.clear()
            self.step()
            self._wake.wait(STEP if len(self._lease.held) < LARGE_FLEET else LARGE_FLEET_STEP)
        while True:
            was_busy = self._lease.busy
            self._collect()
            self._renew()
            if not (was_busy or self._lease.busy or self._outbox.busy or self._daily.busy or self._mender.busy):
                return
            time.sleep(0.1)

    def step(self) -> None:
        """Each part goes on whatever became of those before it."""
        self._health.begin_step()
        part = self._health.guarding
        with part("reading the alert settings"):
            self._in_force.follow(self._fleet.settings.alerts)
        with part("collecting sent alerts"):
            self._collect()
        with part("claiming agents"):
            self._renew()
        with part("reviewing agents"):
            self._reviewer.review(self._in_force.settings)
        with part("beginning the daily report"):
            if self._fleet.ready.is_set() and self._lease.valid:
                self._daily.consider(self._in_force.settings.daily_report, self._reviewer.held_statuses())
        with part("storing alerts"):
            self._renew()
        with part("sending alerts"):
            if self._lease.valid:
                self._outbox.send()
        with part("showing signs of life"):
            self._show_life()
        with part("saying what has changed"):
            if self._lease.valid:
                self._news.tell_share(self._lease.held)
            self._news.tell_changes(self._failures(), self._lease.notice)

    def _ask_mender(self, status: AgentStatus, now: float) -> Mending:
        return self._mender.account(status, self._in_force.settings, now)

    def _start_send(self, name: str, send: Callable[[], None]) -> Future[None]:
        sending = background.run_once(name, send)
        sending.add_done_callback(lambda _: self._wake.set())  # so that a kill can hardly come before it is stored
        return sending

    def _record(self, line: str) -> None:
        self._journal_writes.add(partial(self._fleet.journal.log, "", "watcher", self._fleet.now(), line))

    def _collect(self) -> None:
        now = self._fleet.now()
        passed = partial(record_pass, self._fleet.journal, now=now)
        self._daily.collect()
        accepted = {alert.channel for alert in self._alerter.collect(now)}
        if accepted and self._in_force.channels_from:
            self._journal_writes.add(partial(passed, self._in_force.channels_from, accepted))
        if self._ping.collect():
            self._journal_writes.add(partial(passed, self._in_force.settings, [PING]))
        if self._metrics:
            self._metrics.collect()

    def _renew(self) -> None:
        trouble = next(iter(self._failures().values()), "")
        self._lease.renew(self._reviewer.wanted(), self._health.fitness(), trouble, self._in_force.channel_notes)

    def _show_life(self) -> None:
        if not self._fleet.ready.is_set():
            return
        statuses = self._fleet.statuses()
        advancing = self._health.is_advancing and not self._reviewer.is_catching_up
        standing_by = bool(statuses) and not self._lease.held  # its ping would hide the silence of the one that sends
        self._ping.step(self._in_force.settings.ping, advancing=advancing and not standing_by)
        if self._metrics:
            failing = bool(self._outbox.failures())
            self._metrics.step(statuses, self._fleet.now(), advancing=advancing, failing=failing)

    def _failures(self) -> dict[str, str]:
        found = self._health.failures()
        found[PING] = self._ping.failure
        found["reading the alert settings"] = self._in_force.trouble
        found["storing alerts"] = self._lease.trouble
        if self._metrics:
            found[self._metrics.name] = self._metrics.failure
        return {name: masked(why) for name, why in found.items() if why}
