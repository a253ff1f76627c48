"""How well a watcher itself works."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from console.alerts.alerter import Alerter
from console.fleet.fleet import Fleet
from console.host.background import note_failure
from console.model.alerts import Fitness
from console.model.verdict import State

IMPAIRED_FOR = 300  # so that two watchers whose channels fail do not pass an alert to and fro


class Health:
    """For one thread."""

    def __init__(self, fleet: Fleet, alerter: Alerter) -> None:
        self._fleet = fleet
        self._alerter = alerter
        self._outbox = alerter.outbox
        self._faulty = False  # a part of this step raised
        self._was_faulty = False
        self._impaired_until = 0.0

    def begin_step(self) -> None:
        self._was_faulty = self._faulty
        self._faulty = False

    @contextmanager
    def guarding(self, name: str) -> Iterator[None]:
        """A part of a step, whose fault is noted and stops no other."""
        try:
            yield
        except Exception as error:
            note_failure(name, error)
            self._faulty = True

    @property
    def is_advancing(self) -> bool:
        """Whether looking, judging and sending all work."""
        if self._fleet.stall or self._faulty or self._alerter.faulty:
            return False
        return not (self._has_nobody_left() or self._outbox.stuck)

    def fitness(self) -> Fitness:
        stall = self._fleet.stall
        if stall and all(status.verdict.state is State.UNKNOWN for status in self._fleet.statuses()):
            return Fitness.STALLED
        if self._was_faulty or self._alerter.faulty:
            return Fitness.STALLED
        if not self._outbox.channels:
            return Fitness.NO_CHANNEL
        if self._outbox.stuck:
            self._impaired_until = time.monotonic() + IMPAIRED_FOR
        if stall or time.monotonic() < self._impaired_until:
            return Fitness.IMPAIRED
        return Fitness.FIT

    def failures(self) -> dict[str, str]:
        """What is wrong, by the name of the thing that it is wrong with."""
        found = self._outbox.failures()
        if self._was_faulty or self._alerter.faulty:
            found["reviewing agents"] = "the watcher has met a fault of its own; read its output"
        if stall := self._fleet.stall:
            found["looking and judging"] = f"the watcher has stalled: {stall}"
        if self._has_nobody_left():
            found["finding agents"] = "no agent is left to watch, so the ping and the metrics' timestamp stop"
        return found

    def _has_nobody_left(self) -> bool:
        """It has no home, or the agents that it was started for have all gone."""
        fleet = self._fleet
        if not fleet.roster.agents:
            return True
        return bool(fleet.roster.names) and fleet.ready.is_set() and not fleet.statuses()
