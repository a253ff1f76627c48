"""Which watcher answers for which agent.

Each watcher keeps renewing a note with its claims. A claim counts once it has been written and no rival's is seen
afterwards, so two never both hold an agent. Nothing is locked, so a watcher that is stopped keeps no other waiting.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from console.alerts.alerter import Alerter
from console.fleet.watcher_notes import LEASE, WatcherNotes, is_live
from console.host.background import run_once
from console.host.files import reason
from console.host.host import Host
from console.model.alerts import Fitness, WatcherNote
from console.model.base import Refusal
from console.model.times import DAY

RENEW_EVERY = 2
MARGIN = 2  # we stop acting on a claim this long before others may take it
DISK_WAIT = 1
KEPT_FOR = 30 * DAY

T = TypeVar("T")


class Lease:
    """For one thread. An agent's episode and unsent alerts pass from watcher to watcher with the claim."""

    def __init__(self, state_folder: str, host: Host, alerter: Alerter) -> None:
        self.held: frozenset[str] = frozenset()
        self.others: dict[str, WatcherNote] = {}  # of watchers that run, and of those that have gone
        self.imported: frozenset[str] = frozenset()
        self.channels: dict[str, str] = {}
        self.trouble = ""
        self._host = host
        self._alerter = alerter
        self._notes = WatcherNotes(state_folder)
        self._name = f"{os.getpid()}-{os.urandom(4).hex()}"
        self._note = WatcherNote(os.getpid(), host.processes.start(os.getpid()) or "")
        self._claims: frozenset[str] = frozenset()
        self._terms: dict[str, int] = {}
        self._disk_work: Future[Any] | None = None

    @property
    def valid(self) -> bool:
        """False after a pause of our own, in which another watcher may have taken over."""
        return time.monotonic() - self._note.renewed < LEASE - MARGIN

    def claim(self, wanted: set[str], fitness: Fitness) -> None:
        """Holds those of the agents that no other watcher answers for."""
        if not self.valid:
            self.held = self._claims = frozenset()
        began = time.monotonic()
        self._read()
        claims = frozenset(wanted - self._out_of_reach(fitness))
        gained = claims - self._claims
        self._claims = claims
        self._write(replace(self._note, claims=claims, fitness=fitness), began)
        if gained:
            self._read()
        held = claims.difference(*(note.claims for note in self._live()))
        self._change_hands(held)
        self.held = held

    def publish(self, trouble: str) -> None:
        """Stores the alerter's state, and says what has become of each agent's alert."""
        note = replace(
            self._note,
            trouble=trouble,
            terms=dict(self._terms),
            state=self._alerter.state,
            alerts=self._alerter.alerts(self.held),
            imported=self.imported,
            channels=self.channels,
        )
        self._write(note, self._note.renewed)  # only `claim` renews
        if not self.trouble:
            self._remove_spent_notes()

    def remember(self, keys: set[str]) -> None:
        """Makes the state that we have for these agents the one that a watcher which takes them starts from."""
        for key in keys:
            self._terms.setdefault(key, 0)

    def _live(self) -> list[WatcherNote]:
        return [note for note in self.others.values() if is_live(note, self._host.processes)]

    def _out_of_reach(self, fitness: Fitness) -> set[str]:
        """Between equals the first claim stands, and of two made at once the one with the lower pid."""
        keys: set[str] = set()
        for note in self._live():
            if note.fitness > fitness or (note.fitness == fitness and note.pid < self._note.pid):
                keys |= note.claims
            elif note.fitness == fitness:
                keys |= note.claims - self._claims
        return keys

    def _change_hands(self, held: frozenset[str]) -> None:
        """Drops what others know better, and takes over the newest state of each agent that is now ours."""
        newest: dict[str, tuple[int, str]] = {}
        for name, note in self.others.items():
            self.imported |= note.imported
            for key, term in note.terms.items():
                newest[key] = max(newest.get(key, (term, name)), (term, name))
        outdated = {key for key in self._terms if key in newest and self._is_outdated(key, newest[key][0])}
        self._alerter.forget(outdated)
        for key in outdated:
            del self._terms[key]
        adopted: dict[str, set[str]] = {}
        for key in (held - self.held) | (held & outdated):
            term, name = newest.get(key, (0, ""))
            if name and key not in self._terms:
                adopted.setdefault(name, set()).add(key)
            self._terms[key] = max(term, self._terms.get(key, 0)) + 1
        for name, keys in adopted.items():
            self._alerter.adopt(keys, self.others[name].state)
        for key in self._terms.keys() - held - newest.keys() - self._alerter.state.open_keys():
            del self._terms[key]

    def _is_outdated(self, key: str, their_term: int) -> bool:
        """If we were stopped before we had published our term, the watcher that took over has the same one."""
        ours = self._terms[key]
        return their_term > ours or (their_term == ours > 0 and key not in self.held)

    def _remove_spent_notes(self) -> None:
        """A gone watcher's note is spent once ours is newer for every agent of which something is still open."""
        still_open = self._note.state.open_keys().union(*(note.state.open_keys() for note in self.others.values()))
        for name, note in self.others.items():
            spent = all(self._terms.get(key, -1) > term for key, term in note.terms.items() if key in still_open)
            old = self._host.now() - note.at > KEPT_FOR
            if (spent or old) and self._host.processes.start(note.pid) != note.start:
                self._on_disk(partial(self._notes.remove, name))

    def _read(self) -> None:
        found = self._on_disk(partial(self._notes.read, but=self._name))
        if found is not None:
            self.others = found

    def _write(self, note: WatcherNote, moment: float) -> None:
        if note != self._note or moment - note.renewed >= RENEW_EVERY:
            self._note = replace(note, renewed=moment, at=self._host.now())
            self.trouble = ""
            self._on_disk(partial(self._notes.write, self._name, self._note))

    def _on_disk(self, work: Callable[[], T]) -> T | None:
        """A disk that fails or hangs stops no alert: we go on by ourselves, since two alerts are better than none."""

        def explained() -> T:
            try:
                return work()
            except OSError as error:
                raise Refusal(reason(error)) from None

        why: object = "it does not answer"
        if self._disk_work is None or self._disk_work.done():
            future = run_once("keeping the watchers' notes", explained)
            self._disk_work = future
            if wait([future], DISK_WAIT).done:
                if future.exception() is None:
                    return future.result()
                why = future.exception()
        self.trouble = f"{self._notes.folder} cannot be used ({why}), so an alert may be sent twice"
        return None
