"""One look at a user's folder of runs."""

import math
import os

from msgspec.structs import replace

from console.host.files import Look, saved_text
from console.host.host import Host
from console.model.base import Status
from console.model.engram import Home
from console.model.observation import Blindness, Observation
from console.model.run import Leaving, Run, RunPlan
from console.model.session import Activity, Client, Life, Session
from console.model.settings import Target
from console.model.text import last_paragraphs, safe_line
from console.sources.run.folder import DISMISSED_FILE, LOG_FILE, OUTPUT_FILE, RUNS, START_FILE, Ask, presence_of
from console.sources.run.log import RunLog
from console.sources.run.start import RunStart, read_start
from console.sources.shelf import FINISHED_STAYS, Shelf

RUN = "run"  # its kind
LONGEST_OUTPUT = 4000
_MOST_WORDS_SHOWN = 50


class RunSource:
    def __init__(self, target: Target, host: Host) -> None:
        self._target = target
        self._processes = host.processes
        self._logs: dict[str, RunLog] = {}  # by member
        self._shelf = Shelf()

    def observe(self, look: Look) -> list[Observation]:
        home = self._target.home
        look.watch(home)
        listing = look.names(home)
        if listing.status is Status.UNREADABLE:
            blind = Blindness(f"{safe_line(home, 1000)} cannot be read: {listing.why}")
            return [Observation(RUNS, RUN, home, blind=blind)]
        shelved = self._shelf.unchanged(look)
        members = [name for name in listing.value or () if name in shelved or os.path.isdir(f"{home}/{name}")]
        unfinished = set(members) - shelved.keys()
        self._logs = {member: log for member, log in self._logs.items() if member in unfinished}
        found = (shelved.get(member) or self._read_afresh(look, member) for member in members)
        return [seen for seen in found if seen and look.now - _finished_at(seen) <= FINISHED_STAYS]

    def _read_afresh(self, look: Look, member: str) -> Observation | None:
        seen = self._read(look, member)
        problems = look.take_problems()
        if seen is None:
            return None
        seen = replace(seen, problems=problems)
        if _finished_at(seen) < math.inf:
            self._shelf.put(look, seen, f"{self._target.home}/{member}/")
        return seen

    def _read(self, look: Look, member: str) -> Observation | None:
        """None for a run that is not listed."""
        folder = f"{self._target.home}/{member}"
        if look.written(f"{folder}/{DISMISSED_FILE}"):
            return None
        found = read_start(look, folder)
        if found.status is Status.ABSENT and not look.written(f"{folder}/{LOG_FILE}"):
            return None
        run = Run(f"{folder}/{START_FILE}", end_asked=look.written(f"{folder}/{Ask.END}"))
        seen = Observation(safe_line(member), RUN, self._target.home, member, run=run)
        if found.value is None:
            return seen
        return self._with_its_start(look, seen, run, found.value)

    def _with_its_start(self, look: Look, seen: Observation, run: Run, start: RunStart) -> Observation:
        folder = os.path.dirname(run.path)
        wrapper = self._wrapper(look, run.path, start)  # before its log, in which one that has gone says why
        log = self._log_of(seen.member, start)
        session = log.read(look, seen.member)
        progress = log.progress
        if progress.end and progress.end.at < start.at:  # the new wrapper has yet to write its first line
            progress = replace(progress, end=None)
        run = replace(run, plan=_as_shown(start.plan), progress=progress, output=_output(look, folder))
        presence, config = presence_of(look, folder, start.engram_home)
        return replace(
            seen,
            name=safe_line(start.name, 80),
            run=run,
            session=session,
            registry=Status.PRESENT,
            clients=(_at_work_in(session, replace(wrapper, session=progress.client_session)),),
            presence=presence,
            engram=Home(config),
        )

    def _log_of(self, member: str, start: RunStart) -> RunLog:
        count_since = start.began if self._target.metered else None
        known = self._logs.get(member)
        if known is None or known.count_since != count_since:
            self._logs[member] = RunLog(f"{self._target.home}/{member}/{LOG_FILE}", count_since)
        return self._logs[member]

    def _wrapper(self, look: Look, path: str, start: RunStart) -> Client:
        """To the rules, the wrapper is the loop's client."""
        pid = start.process.pid
        life = start.process.life(self._processes)
        wrapper = Client(pid, path, "", life, start.at, headless=True, cwd=safe_line(start.plan.folder, 1000))
        if life is not Life.ALIVE:
            return wrapper
        look.processes[pid] = start.process.start
        look.stopped[pid] = self._processes.is_stopped(pid)
        return replace(wrapper, stopped=look.stopped[pid])


def _at_work_in(session: Session, wrapper: Client) -> Client:
    turn = session.turn
    if turn is None or turn.started < wrapper.started:
        return replace(wrapper, activity=Activity.IDLE, activity_at=wrapper.started)
    if turn.ending is None:
        return replace(wrapper, activity=Activity.BUSY, activity_at=turn.started)
    return replace(wrapper, activity=Activity.IDLE, activity_at=turn.last_at)


def _as_shown(plan: RunPlan) -> RunPlan:
    command = tuple(safe_line(word) for word in plan.command[:_MOST_WORDS_SHOWN])
    return replace(plan, command=command, folder=safe_line(plan.folder, 1000))


def _output(look: Look, folder: str) -> str:
    return last_paragraphs(look.read(f"{folder}/{OUTPUT_FILE}", saved_text).value or "", LONGEST_OUTPUT)


def _finished_at(seen: Observation) -> float:
    """Infinite while it goes on. One that ran out while it failed is not finished until a person has ended it."""
    if seen.run is None or seen.session is None or any(wrapper.alive for wrapper in seen.clients):
        return math.inf
    end = seen.run.progress.end
    if end and end.is_over and not (end.how is Leaving.RAN_OUT and seen.session.failures):
        return end.at
    return seen.run.end_asked or math.inf
