"""A simulated `run`: a wrapper that repeats `claude -p`."""

import os
from contextlib import suppress

from console.demo.client import Faults
from console.demo.run_scribe import RunScribe
from console.demo.world import Routine, World
from console.model.run import Leaving, RunPlan, command_failure
from console.model.session import ApiError, Ending, Fault
from console.model.settings import AgentSettings
from console.sources.run.folder import RUNS, Ask

BROKEN_OPTION = command_failure("it exited with status 1: Error: Settings file not found: ci.json")
OUTAGE = ApiError(Fault.OTHER, "API Error: 529 Overloaded")
_COMMAND = ("claude", "-p", "Fix the next failing test.", "--settings", "ci.json")
_SUBJECTS = ("cart", "checkout", "search", "invoices", "login")
_POLL = 2


class RunAgent:
    def __init__(self, world: World, name: str, every: int) -> None:
        self.name = name
        self.settings = AgentSettings(home=f"{world.root}/{name}/engram-console/{RUNS}")
        self.error: ApiError | None = None  # with which each round fails
        self._world = world
        self._plan = RunPlan(_COMMAND, f"{world.root}/{name}", every, timeout=1800)
        self._scribe = RunScribe(f"{self.settings.home}/{name}", self._plan, world.now)
        self._pid = 0
        self._due = 0.0
        world.detached[self._plan.folder] = self.start

    def start(self) -> None:
        pid = self._world.spawn()
        self._pid = pid
        self._due = 0
        self._scribe.started(pid, "1")
        self._world.play(self._repeat(), lambda: pid in self._world.processes)

    def mend(self) -> None:
        self.error = None

    def kill(self) -> None:
        self._world.processes.pop(self._pid, None)

    def _is_asked(self, ask: Ask) -> bool:
        return os.path.exists(f"{self._scribe.folder}/{ask}")

    def _take(self, ask: Ask) -> bool:
        with suppress(FileNotFoundError):
            os.unlink(f"{self._scribe.folder}/{ask}")
            return True
        return False

    def _repeat(self) -> Routine:
        while not self._is_asked(Ask.END):
            if self._take(Ask.ROUND) or self._scribe.may_begin(self._due):
                yield from self._round()
            yield _POLL
        self._scribe.left(Leaving.ENDED, "The operator ended it.")
        self.kill()

    def _round(self) -> Routine:
        self._scribe.began()
        yield _POLL
        if self.error:
            self._scribe.printed(self.error.text.removeprefix("it exited with status 1: "))
            self._due = self._scribe.ended(self.error)
        else:
            yield from self._work(_SUBJECTS[self._scribe.rounds_done % len(_SUBJECTS)])

    def _work(self, subject: str) -> Routine:
        scribe = self._scribe
        scribe.joined(self._world.uuid())
        for tool, argument in (("Bash", "pytest -x -q"), ("Edit", f"shop/{subject}.py"), ("Bash", "pytest -q")):
            scribe.replied()
            scribe.call_began(tool, argument)
            yield 15
            if self._take(Ask.INTERRUPT):
                self._due = scribe.ended(ending=Ending.INTERRUPTED)
                return
            scribe.call_ended(failed="-x" in argument)
        words = f"Fixed a test in shop/{subject}.py; {max(60 - scribe.rounds_done, 1)} still fail."
        scribe.replied(words)
        scribe.printed(words)
        self._due = scribe.ended()

    def faults(self) -> Faults:
        return {
            "Make its command fail": lambda: setattr(self, "error", BROKEN_OPTION),
            "Start an outage of the API": lambda: setattr(self, "error", OUTAGE),
            "Let its rounds succeed again": self.mend,
            "Kill its wrapper (kill -9)": self.kill,
        }
