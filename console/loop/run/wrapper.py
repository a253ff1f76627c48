"""The wrapper's life: wait, ask the gate, run a round, and again, until the run is over."""

import signal
import sys
import time

from console.host.files import Look
from console.judge.gate import gate
from console.loop.run.logbook import Logbook
from console.loop.run.pace import DEFERRING, next_round
from console.loop.run.round import Round
from console.loop.run.secrets import Secrets
from console.loop.run.signals import Signals
from console.model.run import Leaving, RunPlan
from console.model.session import Ending
from console.model.text import count
from console.model.times import clock, span
from console.sources.run import records
from console.sources.run.folder import Ask, presence_of
from console.sources.run.start import RunStart

_TICK = 0.2


class Wrapper:
    def __init__(self, logbook: Logbook, start: RunStart, plan: RunPlan, rounds_done: int = 0) -> None:
        """`plan` has the real command, of which `start` has only what may be stored."""
        self._logbook = logbook
        self._start = start
        self._plan = plan
        self._rounds_done = rounds_done
        self._signals = Signals()
        self._secrets = Secrets()
        self._failures = 0  # in a row
        self._next = records.Planned(start.at, start.at)

    def run(self) -> int:
        """Returns the exit status."""
        self._signals.install()
        self._logbook.begin(self._start, self._rounds_done)
        while True:
            self._wait()
            left = self._reason_to_leave()
            if left:
                break
            self._run_round()
        self._logbook.add(left)
        self._say(left.why)
        return self._exit_status()

    def _say(self, words: str) -> None:
        print(f"engram-console: {self._start.name}: {words}", file=sys.stderr)

    def _reason_to_leave(self) -> records.Left | None:
        now = time.time()
        plan = self._plan
        ending = self._signals.ending
        if self._logbook.is_asked(Ask.END):
            return records.Left(now, Leaving.ENDED, "The operator ended it.")
        if ending is signal.SIGINT:
            return records.Left(now, Leaving.ENDED, "Someone stopped it with Ctrl+C.")
        if ending is signal.SIGHUP:
            return records.Left(now, Leaving.CUT_SHORT, "Its terminal was closed.")
        if ending:
            return records.Left(now, Leaving.CUT_SHORT, f"It was sent {ending.name}, as by kill or a shutdown.")
        if plan.rounds is not None and self._rounds_done >= plan.rounds:
            return records.Left(now, Leaving.RAN_OUT, f"It has run its {count(plan.rounds, 'round')}.")
        if plan.until is not None and now >= plan.until:
            return records.Left(now, Leaving.RAN_OUT, "It has reached its end time.")
        return None

    def _exit_status(self) -> int:
        if self._signals.ending:
            return 128 + self._signals.ending
        if self._logbook.is_asked(Ask.END):
            return 0
        return int(self._failures > 0)

    def _wait(self) -> None:
        """Until a round may begin, or the run is over. The first of two clocks decides, since either can lose time."""
        due_in_running_time = time.monotonic() + self._next.due - time.time()
        while not self._reason_to_leave() and not self._logbook.take(Ask.ROUND):
            left = min(self._next.due - time.time(), due_in_running_time - time.monotonic())
            if left <= 0:
                self._wait_for_the_gate()
                return
            self._logbook.restore()
            time.sleep(min(left, _TICK))

    def _wait_for_the_gate(self) -> None:
        """It is asked again all the time, so that a round begins as soon as an override is cleared."""
        while not self._reason_to_leave() and not self._logbook.take(Ask.ROUND):
            now = time.time()
            seconds = gate(*presence_of(Look(now), self._logbook.folder, self._start.engram_home), now).defer_seconds
            if not seconds:
                return
            if self._next.reason != DEFERRING:
                self._say(f"The next round waits, as {DEFERRING}. `engram-console mode auto` lets it go ahead.")
            if self._next.reason != DEFERRING or now >= self._next.due:
                self._next = records.Planned(now, now + seconds, DEFERRING)
                self._logbook.add(self._next)
            self._logbook.restore()
            time.sleep(_TICK)

    def _run_round(self) -> None:
        self._logbook.take(Ask.INTERRUPT)  # it was meant for the round before
        ended = Round(self._rounds_done + 1, self._plan, self._logbook, self._signals, self._secrets).run()
        self._failures = self._failures + 1 if ended.error else 0
        if ended.ending is not Ending.INTERRUPTED:
            self._rounds_done += 1
        self._next = next_round(self._plan.every, self._failures, ended.error, ended.at)
        if self._reason_to_leave():
            self._logbook.add(ended)
            self._say(_outcome(ended))
            return
        self._logbook.add(ended, self._next)
        self._logbook.trim()
        wait = span(round(self._next.due - ended.at))
        self._say(f"{_outcome(ended)} The next is due in {wait}, at {clock(self._next.due, ended.at)}.")


def _outcome(ended: records.Ended) -> str:
    if ended.error:
        return f"Round {ended.round} failed: {ended.error.text.rstrip('.')}."
    if ended.ending is Ending.INTERRUPTED:
        return f"Round {ended.round} was stopped."
    return f"Round {ended.round} is done."
