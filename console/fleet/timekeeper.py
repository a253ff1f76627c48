"""Judging agents again as time passes, and handing each new verdict to the journal."""

import threading
from collections.abc import Callable

from msgspec.structs import replace

from console.fleet.listing import without_doubles
from console.fleet.recorder import Recorder
from console.fleet.routes import ProbedHome
from console.fleet.verdicts import SLACK, Verdicts
from console.host.pauses import running_time
from console.model.status import AgentStatus

TICK = 1.0
BATCH = 0.05  # a busy fleet is gone through in batches this far apart


class Timekeeper:
    def __init__(
        self, verdicts: Verdicts, recorder: Recorder, now: Callable[[], float], changed: Callable[[], None]
    ) -> None:
        self.following = False  # the probes go on looking, and vouch for what they have delivered
        self.last_tick = running_time()
        self.wake = threading.Event()
        self._verdicts = verdicts
        self._recorder = recorder
        self._now = now
        self._changed = changed
        self._overtaken: dict[str, float] = {}

    def run(self, closed: threading.Event, each_tick: Callable[[], object]) -> None:
        last = self._now()
        while not closed.is_set():
            if self._now() < last:  # the clock was set back
                self.judge_again(set(self._verdicts.statuses))
            last = self._now()
            self.wake.clear()
            wait = self.judge_due()
            self.last_tick = running_time()
            each_tick()
            if self.wake.wait(min(max(wait, BATCH), TICK)):
                closed.wait(BATCH)

    def judge_again(self, keys: set[str]) -> None:
        if keys:
            self._verdicts.judge_again(keys, self._horizon)
            self.wake.set()
            self._changed()

    def judge_due(self) -> float:
        """Judges again each agent whose status time has overtaken. Returns the seconds until that is next needed."""
        now = self._now()
        wait = TICK
        due = set()
        for status in list(self._verdicts.statuses.values()):
            if status.holds_until > now:
                wait = min(wait, status.holds_until - now)
            elif (home := self._verdicts.homes.get(status.key)) and status.holds_until <= self._horizon(home):
                due.add(status.key)
        self.judge_again(due)
        self.log_changes()
        return wait

    def log_changes(self) -> None:
        changed = self._verdicts.take_changed() + self._to_log_again()
        if any(status.seen.found_by_sweep for status in changed):
            listed = {status.key for status in without_doubles(list(self._verdicts.statuses.values()))}
            changed = [status for status in changed if status.key in listed or not status.seen.found_by_sweep]
        self._recorder.log(changed)

    def _to_log_again(self) -> list[AgentStatus]:
        """Where the journal has another process's later look, our verdict is offered again once ours is later still."""
        self._overtaken |= self._recorder.take_overtaken()
        again = []
        for key, their_look in list(self._overtaken.items()):
            home = self._verdicts.homes.get(key)
            status = self._verdicts.statuses.get(key)
            if not (home and status and self.following):
                self._overtaken.pop(key, None)
            elif (horizon := self._horizon(home)) > their_look + 2 * SLACK:
                self._overtaken.pop(key, None)
                again.append(replace(status, as_of=horizon))
        return again

    def _horizon(self, home: ProbedHome) -> float:
        """The time at which a home is judged: now, unless its probe has yet to vouch for that.

        So after a pause of our own, or while a link is failing, no deadline passes on the strength of an old look.
        """
        if not self.following or home.out_of_sight:
            return self._now()
        return min(self._now(), home.probe.checked(home.agent.home).at + SLACK)
