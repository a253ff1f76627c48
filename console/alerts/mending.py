"""Unattended mending: `auto_revive`. The rules are in `judge/alerting/unattended.py`."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from console.alerts.alerter import Mending
from console.fleet.fleet import Fleet
from console.fleet.operating.operator import Operator
from console.host.background import run_once
from console.judge.alerting.alerts import hold_after_a_message, is_muted
from console.judge.alerting.unattended import NextTry, is_mended, needs_resume
from console.kinds.registry import next_try
from console.model.action import Outcome, Result, refused
from console.model.alerts import Episode
from console.model.memory import Memory, Try
from console.model.settings import AlertSettings
from console.model.status import AgentStatus
from console.model.text import masked, safe_line
from console.model.times import DAY, clock

FIRST_TRY_AFTER = 10
MOST_AT_ONCE = 4
TRIES_KEPT = 8  # by then the back-off is at its longest
_UNDER_WAY = "under way"


class _Running(NamedTuple):
    work: Future[None]
    resumes: bool


class Mender:
    """For one thread. Each try runs on another."""

    def __init__(self, fleet: Fleet, say: Callable[[str], None]) -> None:
        self._fleet = fleet
        self._say = say
        self._running: dict[str, _Running] = {}
        self._left: dict[str, str] = {}  # why each agent was last said to be left to a person

    @property
    def busy(self) -> bool:
        return not all(each.work.done() for each in self._running.values())

    def consider(self, status: AgentStatus, episode: Episode | None, settings: AlertSettings, now: float) -> None:
        """Begins a try if one is due."""
        if self._is_trying(status.key):
            return
        self._running.pop(status.key, None)
        if is_mended(status):
            self._left.pop(status.key, None)
            if status.memory.tries:
                self._fleet.amend(status.key, lambda memory: replace(memory, tries=()))
            return
        if episode is None or now - max(episode.noticed, episode.changed) < min(settings.hold, FIRST_TRY_AFTER):
            return
        current = self._fleet.status(status.key) or status  # with the try that has just ended
        if self._is_due(current, settings, now) and self._has_room(current):
            work = run_once(f"reviving {current.name}", partial(self._try, current, settings, now))
            self._running[status.key] = _Running(work, needs_resume(current))

    def account(self, status: AgentStatus, settings: AlertSettings, now: float) -> Mending:
        """What was tried, and what comes next."""
        tries = status.memory.tries[-3:]  # an earlier release may have stored them, and masked less
        lines = [f"auto_revive at {clock(each.at, now)}: {masked(each.outcome)}" for each in tries]
        if self._is_trying(status.key):
            ended = [line for line in lines if not line.endswith(_UNDER_WAY)]
            return Mending([*ended, "auto_revive is trying now"], will_try=True)
        planned = self._next(status, settings, now)
        if planned is None:
            return Mending(lines)
        if planned.at is None:
            return Mending([*lines, f"auto_revive leaves it to you: {planned.why_not}"])
        if planned.at <= now:
            return Mending([*lines, "auto_revive is about to try"], will_try=True)
        why = f", since {planned.why_not}" if planned.why_not else ""
        return Mending([*lines, f"auto_revive tries at {clock(planned.at, now)}{why}"], will_try=True)

    def _is_trying(self, key: str) -> bool:
        running = self._running.get(key)
        return running is not None and not running.work.done()

    def _next(self, status: AgentStatus, settings: AlertSettings, now: float) -> NextTry | None:
        """A person who has just typed may be mending it by hand, or may have stopped it."""
        if self._fleet.read_only:
            return None
        planned = next_try(status, self._fleet.settings_of(status), now)
        not_before = hold_after_a_message(status, settings, now)
        if planned and planned.at is not None and planned.at < not_before:
            return NextTry(not_before, "a person has just typed to it")
        return planned

    def _is_due(self, status: AgentStatus, settings: AlertSettings, now: float) -> bool:
        planned = self._next(status, settings, now)
        if planned is None:
            return False
        if planned.at is None:
            if self._left.get(status.key) != planned.why_not:
                self._left[status.key] = planned.why_not
                self._say(f"{status.name}: auto_revive leaves it to a person: {planned.why_not}")
            return False
        return now >= planned.at and not is_muted(status, now)

    def _has_room(self, status: AgentStatus) -> bool:
        """After a reboot, clients that all started at once would starve each other."""
        running = [each for each in self._running.values() if not each.work.done()]
        if needs_resume(status) and any(each.resumes for each in running):
            return False
        return len(running) < MOST_AT_ONCE

    def _try(self, status: AgentStatus, settings: AlertSettings, began: float) -> None:
        self._fleet.amend(status.key, partial(_with_try, at=began))
        outcome = self._revive(status, settings)
        self._fleet.amend(status.key, partial(_with_outcome, at=began, outcome=outcome))
        self._say(f"{status.name}: auto_revive: {outcome.message}")
        if outcome.result is not Result.REFUSED:  # for the report, which cannot tell from a transcript who revived
            self._fleet.journal.log(status.key, status.name, began, "auto_revive made a try", action="auto_revive")

    def _revive(self, status: AgentStatus, settings: AlertSettings) -> Outcome:
        """Planning takes a fresh look, and what that finds must still be ours to mend."""
        operator = Operator(self._fleet)
        planned = operator.plan_revive(status, unattended=True)
        if not planned.done:
            return planned
        fresh = self._fleet.status(status.key)
        if fresh is None or not self._is_due(_before_the_try(fresh, status.memory), settings, self._fleet.now()):
            return refused("it changed while we looked, so nothing was typed")
        return operator.revive(status, planned.plan, may_resume=needs_resume(status), unattended=True)


def _before_the_try(status: AgentStatus, before: Memory) -> AgentStatus:
    return replace(status, memory=replace(status.memory, revives=before.revives, tries=before.tries))


def _with_try(memory: Memory, at: float) -> Memory:
    """Counted before it is made, so that a watcher which is killed in a try does not forget it."""
    recent = [each for each in memory.revives if at - each < DAY]
    return replace(memory, revives=(*recent, at), tries=(*memory.tries, Try(at, _UNDER_WAY))[-TRIES_KEPT:])


def _with_outcome(memory: Memory, at: float, outcome: Outcome) -> Memory:
    """A refused try typed nothing, so it does not count toward the day's cap. It does lengthen the back-off."""
    ended = Try(at, safe_line(outcome.message))
    memory = replace(memory, tries=tuple(ended if each.at == at else each for each in memory.tries))
    if outcome.result is Result.REFUSED:
        return replace(memory, revives=tuple(each for each in memory.revives if each != at))
    return memory
