"""Getting on with the first release: its watcher, if one still runs, and the alert state that it stored."""

import json
import time
from concurrent.futures import Future, wait
from functools import partial

from msgspec.structs import replace

from console.alerts.alerter import Alerter
from console.alerts.lease import Lease
from console.fleet.fleet import Fleet
from console.fleet.older_watcher import HomeLocks, OlderWatcher, running_older_watcher
from console.host.background import run_once
from console.model.alerts import AlertState
from console.model.report import Report

ASK_EVERY = 2
TRUSTED_FOR = 10  # how long a lock stands for a working watcher with no word from the journal
JOURNAL_WAIT = 2


class OlderRelease:
    """For one thread. The journal is read on others."""

    def __init__(self, fleet: Fleet, state_folder: str) -> None:
        self._fleet = fleet
        self._locks = HomeLocks(state_folder)
        self._watcher = OlderWatcher()
        self._confirmed: float | None = None  # when it was last known to work
        self._asked = 0.0
        self._asking: Future[OlderWatcher | None] | None = None
        self._left: set[str] = set()  # agents that we have left to it
        self._loading: list[tuple[dict[str, str], Future[dict[str, AlertState]]]] = []

    def covered(self, reports: list[Report]) -> set[str]:
        """The agents that an older watcher answers for."""
        locked = self._locks.share({report.home_key for report in reports})
        if not locked:
            self._confirmed = None
            return set()
        if not self._works():
            return set()
        keys = {report.key for report in reports if report.home_key in locked and self._watcher.watches(report)}
        self._left |= keys
        return keys

    def _works(self) -> bool:
        moment = time.monotonic()
        if self._confirmed is None:
            self._confirmed = moment
        if self._asking and self._asking.done():
            if not self._asking.exception() and (watcher := self._asking.result()):
                self._watcher, self._confirmed = watcher, moment
            self._asking = None
        if self._asking is None and moment - self._asked > ASK_EVERY:
            self._asked = moment
            ask = partial(running_older_watcher, self._fleet.journal, self._fleet.host)
            self._asking = run_once("asking after an older watcher", ask)
        return moment - self._confirmed < TRUSTED_FOR

    def import_state(self, held: list[Report], lease: Lease, alerter: Alerter) -> None:
        """Once for each home, and again on taking over from an older watcher. A slow journal is not waited for."""
        loading = {home for homes, _ in self._loading for home in homes}
        wanted = {
            report.home_key: report.key
            for report in held
            if report.home_key not in loading and (report.home_key not in lease.imported or report.key in self._left)
        }
        if wanted:
            self._left -= {report.key for report in held}
            future = run_once("reading stored alerts", partial(self._load, list(wanted)))
            self._loading.append((wanted, future))
            wait([future], JOURNAL_WAIT)
        for homes, future in [each for each in self._loading if each[1].done()]:
            self._loading.remove((homes, future))
            lease.imported |= frozenset(homes)
            if future.exception():
                continue
            for home, state in future.result().items():
                lease.remember(set(state.episodes))
                _take_over(state, homes[home], alerter)

    def _load(self, homes: list[str]) -> dict[str, AlertState]:
        return {home: self._fleet.journal.note(f"alerts:{home}", AlertState, AlertState()) for home in homes}

    def close(self) -> None:
        self._locks.close()


def _take_over(state: AlertState, owner: str, alerter: Alerter) -> None:
    """That release did not record whom an unsent alert is about, so it is filed under `owner`, an agent of its home."""
    for key, episode in state.episodes.items():
        ours = alerter.episodes.get(key)
        if ours is None or ours.told_at < episode.told_at:
            alerter.episodes[key] = replace(episode, sent_at=0 if state.outbox else episode.told_at)
    for pending in state.outbox:
        recovery = json.loads(pending.body).get("event") == "recovered"
        alerter.outbox.add(replace(pending, agents=(owner,), recovery=recovery))
