"""The same verdicts with no screen: alerts, revives, the dead-man ping and metrics."""

import json
import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from msgspec.structs import replace

from console.alerts.channels import Send
from console.alerts.lock import AlertLock
from console.config.discovery import identity
from console.fleet.feed import WATCHER_BEAT, WATCHER_NOTE, WatcherNote
from console.fleet.fleet import Fleet
from console.fleet.operator import Operator
from console.host import web, writing
from console.judge.alerts import review, wants_revive
from console.model.action import Revive
from console.model.alerts import AlertState, Episode, PendingAlert
from console.model.base import Refusal
from console.model.report import Report
from console.model.settings import AlertSettings
from console.model.times import DAY
from console.views.alerts import alert_document
from console.views.metrics import metrics_text

PING_EVERY = 60
METRICS_EVERY = 15
LONGEST_RETRY = 300
MOST_LETTERS = 200  # for one home
_PING = "alerts.ping"


class Alerter:
    """Call `step` about once a second, from one thread. Whatever may be slow runs on others."""

    def __init__(
        self,
        fleet: Fleet,
        settings: AlertSettings,
        channels: dict[str, Send],
        metrics: str | None,
        say: Callable[[str], None],
    ) -> None:
        self._fleet, self._settings, self._channels, self._metrics, self._say = fleet, settings, channels, metrics, say
        self._lock = AlertLock(
            os.path.dirname(fleet.journal.path or ""), {identity(agent) for agent in fleet.roster.agents}
        )
        self._states: dict[str, AlertState] = {}  # by home, for those that are ours
        self._saved: dict[str, AlertState] = {}
        self._watched: set[str] = set()
        self._pool = ThreadPoolExecutor(len(channels) + 4)
        self._sending: dict[str, tuple[Future[object], str, PendingAlert | None]] = {}
        self._failures: dict[str, tuple[str, int]] = {}  # channel -> why, and how many times running
        self._not_before: dict[str, float] = {}  # on the monotonic clock
        self._measured: list[Report] | None = None
        self._note = WatcherNote()

    def step(self) -> None:
        journal = self._fleet.journal
        if taken := self._lock.take():
            self._say(f"sending alerts for {len(self._lock.held)} of {len(self._fleet.roster.agents)} homes")
            self._states |= {home: journal.note(f"alerts:{home}", AlertState, AlertState()) for home in taken}
        self._collect()
        reports = self._fleet.reports()
        if self._states:
            self._review(reports)
            self._save()
            self._send()
            self._announce_self()
        if (
            self._metrics
            and self._fleet.ready.is_set()
            and self._due("metrics", METRICS_EVERY, reports is not self._measured)
        ):
            self._measure(self._metrics, reports)

    def close(self) -> None:
        """Waits for what is being sent, so that the next watcher does not send it again."""
        self._pool.shutdown()
        self._collect()
        self._save()

    def _due(self, name: str, every: float, early: bool = False) -> bool:
        if due := early or time.monotonic() >= self._not_before.get(name, 0):
            self._not_before[name] = time.monotonic() + every
        return due

    def _review(self, reports: list[Report]) -> None:
        now = self._fleet.now()
        ours = [report for report in reports if report.home_key in self._states]
        before = {key: episode for state in self._states.values() for key, episode in state.episodes.items()}
        episodes, alerts = review(before, ours, self._watched, self._settings, now)
        self._watched = {report.key for report in ours}
        by_home: dict[str, dict[str, Episode]] = {report.home_key: {} for report in ours}
        for report in ours:
            if episode := episodes.get(report.key):
                by_home[report.home_key][report.key] = self._perhaps_revive(episode, report, now)
        for report in ours:  # while a whole home is out of sight, its agents' episodes stand
            if report.seen.blind and not report.seen.member:
                by_home[report.home_key] = self._states[report.home_key].episodes | by_home[report.home_key]
        for home, kept in by_home.items():
            self._states[home] = replace(self._states[home], episodes=kept)
        for alert in alerts:
            document, home = (
                alert_document(alert.event, alert.agents, now, repeat=alert.repeat),
                alert.agents[0].home_key,
            )
            self._say(f"{alert.event}: {document['title']}")
            letters = tuple(PendingAlert(channel, now, json.dumps(document)) for channel in self._channels)
            if not (alert.repeat and self._failures.keys() >= self._channels.keys()):
                self._states[home] = replace(
                    self._states[home], outbox=(self._states[home].outbox + letters)[-MOST_LETTERS:]
                )

    def _perhaps_revive(self, episode: Episode, report: Report, now: float) -> Episode:
        fleet = self._fleet
        if not wants_revive(episode, report, fleet.settings_of(report).auto_revive, self._settings, now):
            return episode
        fleet.amend(
            report.key, lambda memory: replace(memory, revives=(*(at for at in memory.revives if now - at < DAY), now))
        )
        self._pool.submit(
            lambda: self._say(f"{report.name}: auto_revive: {Operator(fleet).perform(report, Revive()).message}")
        )
        return replace(episode, revived_for=report.verdict.since)

    def _save(self) -> None:
        changed = {home: state for home, state in self._states.items() if state != self._saved.get(home, AlertState())}
        if changed and self._fleet.journal.keep_notes({f"alerts:{home}": state for home, state in changed.items()}):
            self._saved |= changed

    def _send(self) -> None:
        """Each channel gets its letters in order, one at a time."""
        waiting = [(pending, home) for home, state in self._states.items() for pending in state.outbox]
        for pending, home in sorted(waiting, key=lambda pair: pair[0].written):
            if pending.channel not in self._channels:  # it has left the settings
                self._delivered(home, pending)
            elif pending.channel not in self._sending and self._due(pending.channel, 0):
                self._sending[pending.channel] = (
                    self._pool.submit(self._channels[pending.channel], pending.body),
                    home,
                    pending,
                )
        # A watcher that cannot alert goes quiet, so that the outside check does.
        mute = self._channels and self._failures.keys() >= self._channels.keys()
        if self._settings.ping and not mute and _PING not in self._sending and self._due(_PING, PING_EVERY):
            self._sending[_PING] = self._pool.submit(web.get, self._settings.ping), "", None

    def _delivered(self, home: str, pending: PendingAlert) -> None:
        state = self._states[home]
        self._states[home] = replace(state, outbox=tuple(each for each in state.outbox if each != pending))

    def _collect(self) -> None:
        for channel, (sent, home, pending) in list(self._sending.items()):
            if not sent.done():
                continue
            del self._sending[channel]
            error = sent.exception()
            self._outcome(channel, error)
            if error:
                self._not_before[channel] = time.monotonic() + min(
                    2 ** min(self._failures[channel][1], 9), LONGEST_RETRY
                )
            elif pending:
                self._delivered(home, pending)

    def _outcome(self, name: str, error: BaseException | None) -> None:
        before, times = self._failures.pop(name, ("", 0))
        if error:
            cause = error if isinstance(error, Refusal) else type(error).__name__
            why = f"{name} failed, and will be tried again: {cause}"
            self._failures[name] = (why, times + 1)
        if (why := self._failures.get(name, ("",))[0]) != before:
            self._say(why or f"{name} works again")
            self._fleet.journal.log("", "watcher", self._fleet.now(), why or f"{name} works again")

    def _announce_self(self) -> None:
        trouble = next((why for why, _ in self._failures.values()), "")
        if self._due("note", WATCHER_BEAT, trouble != self._note.trouble):
            self._note = WatcherNote(
                os.getpid(), self._fleet.host.processes.start(os.getpid()) or "", self._fleet.now(), trouble
            )
            self._fleet.journal.keep_notes({WATCHER_NOTE: self._note})

    def _measure(self, path: str, reports: list[Report]) -> None:
        self._measured, failing = reports, any(channel in self._failures for channel in self._channels)
        try:
            writing.write(path, metrics_text(reports, self._fleet.now(), alerts_failing=failing).encode())
        except Refusal as error:
            self._outcome("--metrics-file", error)
        else:
            self._outcome("--metrics-file", None)
