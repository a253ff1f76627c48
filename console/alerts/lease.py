"""A watcher's side of the alert store. A store that fails or hangs stops no alert, since two are better than none."""

import os
import time
from concurrent.futures import Future, wait
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from console.alerts.alerter import Alerter
from console.alerts.claims import Bid, Share, share_out
from console.alerts.migration import migrate
from console.host.background import note_failure, run_once
from console.host.host import Host
from console.host.pauses import running_time
from console.journal.alert_store import LEASE, AlertStore, is_live, store_path
from console.model.alerts import Fitness, SharedAlerts, WatcherStatus
from console.model.base import Refusal

RENEW_EVERY = 2
MARGIN = 2  # we stop acting on a claim this long before others may take it
DISK_WAIT = 1
HANGS_AFTER = 5


class _Visit(NamedTuple):
    """One transaction with the store, which runs on a thread of its own."""

    began: float
    running_time: float  # when it began, on the clock that stands still while we are stopped
    result: Future[tuple[Share, str]]  # with why it could not be stored


class Lease:
    """For one thread."""

    def __init__(self, state_folder: str, host: Host, alerter: Alerter) -> None:
        self.held: frozenset[str] = frozenset()
        self.shared = SharedAlerts()  # as we last saw it
        self.trouble = ""
        self._folder = state_folder
        self._host = host
        self._alerter = alerter
        self._name = f"{os.getpid()}-{os.urandom(4).hex()}"
        self._status = WatcherStatus(os.getpid(), host.processes.start(os.getpid()) or "")
        self._store: AlertStore | None = None
        self._visit: _Visit | None = None
        self._is_abandoned = False  # we have gone on without that visit, so its result is out of date
        self._last_bid: Bid | None = None
        self._renewed = float("-inf")

    @property
    def valid(self) -> bool:
        """False after a pause of our own, in which another watcher may have taken over."""
        return time.monotonic() - self._renewed < LEASE - MARGIN

    @property
    def notice(self) -> str:
        return self._store.notice if self._store else ""

    @property
    def busy(self) -> bool:
        return self._visit is not None and not self._is_abandoned

    def renew(self, wanted: set[str], fitness: Fitness, trouble: str, channels: dict[str, str]) -> None:
        """Stores the alerter's state, and holds those of the agents that no other watcher answers for."""
        self._collect()
        alerts = self._alerter.alerts(self.held)
        status = replace(self._status, fitness=fitness, trouble=trouble, alerts=alerts, channels=channels)
        bid = Bid(self._name, status, frozenset(wanted), self.held, not self.valid, self._alerter.state, now=0)
        moment = time.monotonic()
        if bid == self._last_bid and moment - self._renewed < RENEW_EVERY:
            return
        dated = bid._replace(status=replace(status, renewed=moment), now=self._host.now())
        if self._visit is None:
            self._last_bid = bid
            self._visit = _Visit(moment, running_time(), run_once("storing alerts", partial(self._exchange, dated)))
            wait([self._visit.result], DISK_WAIT)
            self._collect()
        elif running_time() - self._visit.running_time > HANGS_AFTER:
            self._is_abandoned = True
            why = f"the alert store {store_path(self._folder)} does not answer"
            self._take(self._share_of(self.shared, dated), why, moment)

    def _collect(self) -> None:
        visit = self._visit
        if visit is None or not visit.result.done():
            return
        self._visit = None
        if not self._is_abandoned:
            self._take(*visit.result.result(), visit.began)
        self._is_abandoned = False

    def _take(self, share: Share, why_not_stored: str, moment: float) -> None:
        self._alerter.forget(share.outdated | (self.held - share.held))
        self._alerter.adopt(share.inherited)
        self.held = share.held
        self.shared = share.shared
        self.trouble = f"{why_not_stored}, so an alert may be sent twice" if why_not_stored else ""
        self._renewed = moment

    def _share_of(self, shared: SharedAlerts, bid: Bid) -> Share:
        return share_out(shared, bid, partial(is_live, processes=self._host.processes))

    def _exchange(self, bid: Bid) -> tuple[Share, str]:
        """A store that cannot be written may still say what others hold, and what they left."""
        try:
            store = self._opened()
            share = store.update(lambda shared: _stored_and_returned(self._share_of(shared, bid)))
            return share, store.trouble
        except Refusal as error:
            why = str(error)
        except Exception as error:
            note_failure("storing alerts", error)
            why = "alerts could not be stored"
        return self._share_of(self._read_or(self.shared), bid), why

    def _opened(self) -> AlertStore:
        if self._store is None:
            self._store = AlertStore(self._folder)
            try:
                migrate(self._folder, self._store, self._host.now())
            except Exception as error:  # what it could not take over stays where it is, for the next watcher
                note_failure("taking over the alerts of an earlier release", error)
        return self._store

    def _read_or(self, known: SharedAlerts) -> SharedAlerts:
        try:
            return self._store.read() if self._store else known
        except Refusal:
            return known


def _stored_and_returned(share: Share) -> tuple[SharedAlerts, Share]:
    return share.shared, share
