"""Writes a run's files as its wrapper does."""

import os
from collections.abc import Callable

import msgspec

from console.demo.scribe import put
from console.host.confinement import own_confinement
from console.host.files import Look
from console.judge.gate import gate
from console.loop.run.pace import DEFERRING, next_round
from console.model import events
from console.model.run import Leaving, RunPlan
from console.model.session import ApiError, Ending
from console.sources.run import records
from console.sources.run.environment import KeptEnvironment
from console.sources.run.folder import LOG_FILE, OUTPUT_FILE, START_FILE, presence_of
from console.sources.run.start import RunStart, WrapperProcess

_STARTING_TAKES = 0.01


class RunScribe:
    def __init__(self, folder: str, plan: RunPlan, now: Callable[[], float]) -> None:
        self.folder = folder
        self.plan = plan
        self.rounds_done = 0
        self._now = now
        self._engram_home = f"{plan.folder}/.engram"
        self._began = 0.0
        self._deferred_until = 0.0
        self._failures = 0
        self._calls = 0

    def add(self, record: records.Record) -> None:
        put(f"{self.folder}/{LOG_FILE}", msgspec.to_builtins(record), self._now(), append=True)

    def started(self, pid: int, process_start: str) -> None:
        now = self._now()
        self._began = self._began or now
        self._failures = 0
        start = RunStart(
            name=os.path.basename(self.folder),
            at=now - _STARTING_TAKES,
            began=self._began,
            plan=self.plan,
            is_whole=True,
            process=WrapperProcess(pid, process_start, domain="", boot=""),
            engram_home=self._engram_home,
            environment=KeptEnvironment(),
            confinement=own_confinement(),
        )
        put(f"{self.folder}/{START_FILE}", msgspec.to_builtins(start), now)
        self.add(records.Started(now, self.rounds_done))

    def may_begin(self, due: float) -> bool:
        """Whether a round is due, and the gate lets it go ahead. A wait for the gate is recorded."""
        now = self._now()
        if now < due:
            return False
        seconds = gate(*presence_of(Look(now), self.folder, self._engram_home), now).defer_seconds
        if seconds and now >= self._deferred_until:
            self._deferred_until = now + seconds
            self.add(records.Planned(now, self._deferred_until, DEFERRING))
        return not seconds

    def began(self) -> None:
        self.add(records.Began(self._now(), self.rounds_done + 1))

    def joined(self, session: str) -> None:
        self.add(records.Joined(self._now(), records.ClientName.CLAUDE_CODE, session, f"{session}.jsonl"))

    def _tell(self, event: events.Event) -> None:
        self.add(records.told(event, self._now()))

    def replied(self, text: str = "", tokens: int = 20_000) -> None:
        used = events.Tokens(tokens, output=300, cache_read=tokens * 4 // 5, context=tokens)
        self._tell(events.Replied(0, 0, f"reply-{self._now()}-{self._calls}", used, text))

    def call_began(self, tool: str, argument: str) -> None:
        self._calls += 1
        self._tell(events.CallBegan(0, 0, str(self._calls), tool, argument, events.Effort.WORKS))

    def call_ended(self, *, failed: bool = False) -> None:
        self._tell(events.CallEnded(0, 0, str(self._calls), failed))

    def printed(self, output: str) -> None:
        put(f"{self.folder}/{OUTPUT_FILE}", output, self._now())

    def ended(self, error: ApiError | None = None, ending: Ending = Ending.CLOSED) -> float:
        """Returns when the next round is due."""
        self.rounds_done += 1
        self._failures = self._failures + 1 if error else 0
        planned = next_round(self.plan.every, self._failures, error, self._now())
        self.add(records.Ended(self._now(), self.rounds_done, Ending.ERROR if error else ending, error))
        self.add(planned)
        return planned.due

    def left(self, how: Leaving, why: str) -> None:
        self.add(records.Left(self._now(), how, why))
