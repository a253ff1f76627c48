"""One agent at one moment: what every rule is given."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from msgspec import UNSET, UnsetType

from console.judge import reach
from console.judge.gate import gate, turning_points
from console.judge.moment import Moment
from console.judge.situation import Situation
from console.judge.wording import WORDS
from console.model.base import Evidence
from console.model.engram import Config, Gate
from console.model.history import StoryLine
from console.model.keys import Action
from console.model.memory import Memory
from console.model.observation import Observation
from console.model.session import Task, Wake
from console.model.settings import AgentSettings, Limits
from console.model.status import AgentStatus
from console.model.verdict import Cause, Confidence, Finding, State, Verdict


def _is_still_stopped(seen: Observation, memory: Memory) -> bool:
    return seen.session is not None and memory.stopped_at > seen.session.last_arm


class Case:
    def __init__(self, seen: Observation, memory: Memory, agent: AgentSettings, limits: Limits, now: float) -> None:
        self.seen = seen
        self.memory = memory
        self.agent = agent
        self.limits = limits
        self.now = now
        self.moment = Moment(now)
        self.passed = self.moment.passed
        self.marker = seen.marker
        self.config = seen.engram.config if seen.engram else Config()
        self.loop = Situation(seen, self.moment, memory.spared_jobs if _is_still_stopped(seen, memory) else ())

    def lapsed(self, deadline: float) -> bool:
        """Past a deadline, and past a fresh grace if the host itself slept through it."""
        woke = self.memory.host_woke
        excused = self.memory.host_slept - self.limits.grace <= deadline <= woke + self.limits.grace
        return self.passed(deadline) and (not excused or self.passed(woke + self.limits.grace))

    def is_missed(self, wake: Wake) -> bool:
        return self.lapsed(wake.due + wake.slack + self.limits.grace)

    @cached_property
    def gate(self) -> Gate | None:
        if self.seen.presence is None:
            return None
        for time in turning_points(self.seen.presence, self.config):
            self.passed(time)
        return gate(self.seen.presence, self.config, self.now)

    @property
    def deferring(self) -> bool:
        return bool(self.gate and self.gate.defer_seconds)


Rule = Callable[[Case], Verdict | None]
Check = Callable[[Case, Verdict], Iterable[Finding]]


class Sight(NamedTuple):
    """What we can and cannot see of the parts that only one kind of loop has."""

    seen: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # each with why
    clients: tuple[tuple[str, str], ...] = ()  # the name and version of any client other than Claude Code


class RuleSet(NamedTuple):
    """How one kind of loop is judged, and what it has to tell triage and doctor."""

    rules: tuple[Rule, ...]  # the first to answer wins
    checks: tuple[Check, ...]
    wake: Callable[[Case], Wake | None]
    # Completes a look at a past moment with what only this kind has. None if its files cannot tell.
    as_it_was: Callable[[Observation, float], Observation | None]
    tasks: Callable[[Case], tuple[Task, ...]] = lambda case: case.loop.tasks
    events: Callable[[Observation], Iterable[StoryLine]] = lambda _: ()  # from files that only this kind has
    handoff: Callable[[Observation], Iterable[str]] = lambda _: ()  # what it was doing, beyond a marker's words
    sight: Callable[[Observation], Sight] = lambda _: Sight()
    out_of_reach: Callable[[AgentStatus], tuple[Action, ...]] = reach.out_of_reach


def make_verdict(
    state: State,
    cause: Cause | None,
    since: float | None,
    *evidence: Evidence | None,
    summary: str = "",
    detail: str = "",
    advice: str = "",
    remedy: Action | UnsetType | None = UNSET,
    doubt: str = "",
) -> Verdict:
    """A verdict in the usual words for its cause, unless others are given. One with a doubt is only likely."""
    words = WORDS[state, cause]
    confidence = Confidence.UNKNOWN if state is State.UNKNOWN else Confidence.LIKELY if doubt else Confidence.PROVEN
    return Verdict(
        state,
        cause,
        since or None,
        confidence,
        f"{summary or words.summary} {detail}".strip(),
        advice or words.advice,
        words.remedy if remedy is UNSET else remedy,
        doubt,
        tuple(each for each in evidence if each),
    )


def first_verdict(case: Case, rule_set: RuleSet) -> Verdict:
    return first_answer(case, rule_set.rules)


def first_answer(case: Case, rules: tuple[Rule, ...]) -> Verdict:
    for rule in rules:
        if found := rule(case):
            return found
    return make_verdict(State.UNKNOWN, Cause.NO_EVIDENCE, None)
