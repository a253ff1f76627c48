"""Watchers sharing one alert store, on a clock that the test moves."""

import os
import resource
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from console.alerts.alerter import Alerter, Mending
from console.alerts.lease import Lease
from console.alerts.outbox import Outbox
from console.host.background import run_once
from console.host.host import this_host
from console.journal.alert_store import AlertStore, store_path
from console.model.alerts import Episode, Fitness, PendingAlert
from console.views.alert_commands import Sender

TOLD = Episode("dead/no-rearm", 1, told=("dead/no-rearm",))


class Clock:
    now = 1000.0

    def monotonic(self):
        return self.now


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr("console.alerts.lease.time", clock)
    monkeypatch.setattr("console.journal.alert_store.time", clock)
    monkeypatch.setattr("console.alerts.lease.DISK_WAIT", 30)
    monkeypatch.setattr("console.alerts.lease.RENEW_EVERY", 0)
    return clock


@pytest.fixture
def folder(tmp_path):
    return str(tmp_path / "state")


class Sharer:
    def __init__(self, folder):
        self.alerter = Alerter(Outbox(run_once, time.monotonic), print, lambda *_: Mending([]), Sender())
        self.lease = Lease(folder, this_host(), self.alerter)

    def wants(self, *keys, fitness=Fitness.FIT):
        self.lease.renew(set(keys), fitness, "", {})
        return self.lease.held

    def has_unsent(self, *keys):
        self.wants(*keys)
        self.alerter.episodes |= dict.fromkeys(keys, TOLD)
        self.alerter.outbox.add(PendingAlert("alerts.exec", time.time(), "{}", keys))
        self.wants(*keys)
        return self


def stored(folder):
    with closing(AlertStore(folder)) as store:
        return store.read()


def test_a_watcher_that_was_stopped_goes_on_from_its_successor(folder, clock):
    stopped, successor = Sharer(folder), Sharer(folder)
    stopped.wants("ada")
    assert successor.wants("ada") == set()
    clock.now += 60
    successor.has_unsent("ada")
    clock.now += 60
    assert stopped.wants("ada") == {"ada"}
    assert stopped.alerter.state == successor.alerter.state


def test_what_a_successor_has_finished_is_not_sent_again(folder, clock):
    stopped, successor = Sharer(folder).has_unsent("ada"), Sharer(folder)
    clock.now += 60
    successor.wants("ada")
    successor.alerter.forget({"ada"})
    successor.wants("ada")
    clock.now += 60
    stopped.wants("ada")
    assert stopped.alerter.state.open_keys() == set()


def test_a_fitter_watcher_takes_an_agent_with_its_unsent_alert(folder):
    failing, fit = Sharer(folder).has_unsent("ada"), Sharer(folder)
    failing.wants("ada", fitness=Fitness.IMPAIRED)
    assert fit.wants("ada") == {"ada"}
    assert failing.wants("ada", fitness=Fitness.IMPAIRED) == set()
    assert failing.alerter.state.open_keys() == set()
    assert len(fit.alerter.outbox.pending) == 1


def test_an_alert_for_two_is_inherited_once_though_they_are_found_one_by_one(folder, clock):
    Sharer(folder).has_unsent("ada", "wren")
    clock.now += 60
    successor = Sharer(folder)
    successor.wants("ada")
    assert len(successor.alerter.outbox.pending) == 1
    successor.alerter.outbox.forget({"ada", "wren"})
    successor.wants("ada", "wren")
    assert successor.alerter.outbox.pending == ()


def test_restarts_leave_nothing_to_pile_up(folder, clock):
    Sharer(folder).has_unsent("ada")
    for _ in range(20):
        clock.now += 60
        Sharer(folder).wants("ada")
    assert len(stored(folder).watchers) == 1
    assert len(stored(folder).unsent) == 1
    assert len(stored(folder).state.outbox) == 1


@contextmanager
def locked(folder):
    with closing(sqlite3.connect(store_path(folder))) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def full(folder):
    """No file may grow, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def read_only(folder):
    """SQLite only reads a file whose header asks for a later writer, whoever the user is."""
    with closing(sqlite3.connect(store_path(folder))) as other:
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with open(store_path(folder), "r+b") as file:
        os.pwrite(file.fileno(), b"\x03", 18)
        yield


@pytest.mark.parametrize("fault", [locked, full, read_only])
def test_a_store_that_cannot_be_written_still_hands_over_an_alert_and_only_once(folder, clock, fault):
    Sharer(folder).has_unsent("ada")
    clock.now += 60
    successor = Sharer(folder)
    with fault(folder):
        held = successor.wants("ada")
        inherited = successor.alerter.outbox.pending
        successor.alerter.outbox.forget({"ada"})
        successor.wants("ada")
    assert held == {"ada"}
    assert successor.lease.valid
    assert "may be sent twice" in successor.lease.trouble
    assert len(inherited) == 1
    assert successor.alerter.outbox.pending == ()


def test_a_store_that_is_corrupted_under_a_watcher_is_filled_again(folder):
    watcher = Sharer(folder).has_unsent("ada")
    for suffix in ("", "-wal", "-shm"):
        with open(store_path(folder) + suffix, "r+b") as file:
            file.write(b"not a database" * 3000)
    assert watcher.wants("ada") == {"ada"}
    assert watcher.wants("ada") == {"ada"}
    assert stored(folder).state == watcher.alerter.state
    assert watcher.lease.trouble == ""
