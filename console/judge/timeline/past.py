"""The past: the same fold as the present, with the same rules asked after each event and at each deadline."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from console.judge.case import Case, RuleSet, first_verdict, make_verdict
from console.judge.timeline.circumstances import Circumstances
from console.judge.timeline.state import LoopState
from console.judge.timeline.step import step
from console.judge.timeline.witnesses import outside_events
from console.model import events
from console.model.events import Event
from console.model.history import Entry, MendedBy, Opening, Span
from console.model.session import Origin, WakeSource
from console.model.settings import AgentSettings, Limits
from console.model.status import AgentStatus
from console.model.verdict import Cause, State, Verdict

INSTANT = 1  # the rules are not asked between events that are closer than this
NEW_MARKER_LEAD = 300  # a marker made this soon before a turn, or in it, declares the loop that the turn begins
_ROUTINE = frozenset(
    (events.Replied, events.TokensUsed, events.CallBegan, events.CallEnded, events.Noted, events.Requested)
)
_SIGNS_OF_WORK = (events.TurnBegan, events.UnmarkedPrompt, events.Replied, events.CallEnded)
_HELD_UP = (State.DEAD, State.BLOCKED, State.STUCK)
_OPENED_BY = {
    Origin.HUMAN: MendedBy.PERSON,
    Origin.OPERATOR: MendedBy.PERSON,
    Origin.WAKE: MendedBy.WAKE,
    Origin.CRON: MendedBy.WAKE,
    Origin.ROUND: MendedBy.WAKE,
    Origin.UNSTATED: MendedBy.WAKE,
    Origin.NOTICE: MendedBy.NOTICE,
    Origin.REVIVE: MendedBy.REVIVE,
}


class Inquiry(NamedTuple):
    """Whose past is wanted, and by which rules and limits."""

    status: AgentStatus  # as it is now
    rules: RuleSet
    agent: AgentSettings
    limits: Limits
    entries: Sequence[Entry]  # the journal's
    now: float


class Observer(Protocol):
    def take(self, event: Event, state: LoopState) -> None:
        """The state is that after the event."""


def _opening(state: LoopState) -> Opening | None:
    turn = state.turn
    if turn is None:
        return None
    wake = state.schedule.wake
    was_armed = wake is not None and wake.source is not WakeSource.FALLBACK and wake.outcome_at == turn.started
    if turn.origin is Origin.WAKE and not was_armed:
        return Opening(turn.started, MendedBy.FALLBACK)
    if turn.origin is Origin.ROUND and (wake is None or turn.started < wake.due - INSTANT):  # a new wrapper's, or early
        return Opening(turn.started, MendedBy.REVIVE)
    return Opening(turn.started, _OPENED_BY.get(turn.origin, MendedBy.UNKNOWN))


class PastJudge:
    """Give it a loop's events in the order of their records, then call `finish`. Each span is told once it is over."""

    def __init__(
        self,
        inquiry: Inquiry,
        state: LoopState,
        tell: Callable[[Span], None],
        observers: Sequence[Observer] = (),
        light_observers: Sequence[Observer] = (),
    ) -> None:
        """`light_observers` are spared the replies and calls of a working turn, which are most of a history."""
        self._inquiry = inquiry
        self._state = state
        self._tell = tell
        self._observers = observers
        self._light_observers = light_observers
        self._circumstances = Circumstances(inquiry.status.seen, inquiry.status.memory)
        self._outside = deque(outside_events(inquiry.status, inquiry.entries))
        self._witnessed: events.Witnessed | None = None  # a trouble that holds until something shows that it is over
        self._span: Span | None = None
        self._is_working = False  # in that span
        self._opening: Opening | None = None
        self._marker_made = 0.0
        self._clock = 0.0  # the spans go this far
        self._holds_until = 0.0  # with only routine events, the verdict cannot change before this time

    def add(self, event: Event) -> None:
        if self._is_working and event.at < self._holds_until and type(event) in _ROUTINE:
            if event.at > self._clock:
                self._clock = event.at
            self._step(event)
            return
        self._take_what_it_shows(event)
        self._take_outside_events(event.at)
        self._take(event)

    def finish(self) -> None:
        """The present verdict has the last word, since it rests on more than the records."""
        now = self._inquiry.now
        present = self._inquiry.status.verdict
        self._take_outside_events(now)
        since = min(present.since or 0, now)
        if self._witnessed and since <= self._witnessed.at and present.state is not self._witnessed.verdict.state:
            since = now
        if present.state is not State.UNKNOWN:
            self._judge_until(since)
        self._clock = self._clock or since or now
        self._begin_span(present, is_witnessed=True)
        assert self._span is not None
        self._tell(replace(self._span, ended=now, is_witnessed=True))

    def _step(self, event: Event) -> None:
        turns_before = self._state.turns_begun
        step(self._state, event)
        if self._state.turns_begun != turns_before:
            self._opening = _opening(self._state)
        for observer in self._observers:
            observer.take(event, self._state)

    def _take_what_it_shows(self, event: Event) -> None:
        """A watcher that saw the client go knows better when that was."""
        if not self._state.last_at:
            return
        went = self._circumstances.exit_shown_by(event, self._state)
        if went and not self._saw_the_client_go(before=event.at):
            self._take(went)

    def _saw_the_client_go(self, before: float) -> bool:
        for event in self._outside:
            if event.at > before:
                break
            if isinstance(event, events.ClientWent):
                return True
        return False

    def _take_outside_events(self, until: float) -> None:
        while self._outside and self._outside[0].at < until:
            event = self._outside.popleft()
            if isinstance(event, events.ClientCame):
                if not self._state.last_at:
                    continue
                self._take_what_it_shows(event)
            self._take(event)

    def _take(self, event: Event) -> None:
        if event.at <= self._inquiry.now:  # a time in the future is a wrong clock
            self._judge_until(event.at)
        self._step(event)
        for observer in self._light_observers:
            observer.take(event, self._state)
        self._circumstances.take(event, self._state)
        self._follow_witness(event)
        if type(event) is events.LoopDeclared and event.is_new:
            self._marker_made = event.at
        if not (self._is_working and type(event) in _ROUTINE):
            self._holds_until = 0

    def _follow_witness(self, event: Event) -> None:
        witnessed = self._witnessed
        if type(event) is events.Witnessed:
            self._witnessed = event if event.verdict.state in _HELD_UP else None
        elif witnessed and isinstance(event, events.LoopEnded):
            self._witnessed = None
        elif witnessed and isinstance(event, _SIGNS_OF_WORK) and event.at > witnessed.at:
            goes_on = witnessed.verdict.cause is Cause.NO_PROGRESS  # such a loop does run turns
            self._witnessed = witnessed if goes_on else None

    def _judge_until(self, until: float) -> None:
        while until - self._clock >= INSTANT:
            if self._holds_until <= self._clock:
                self._judge()
            self._clock = min(until, self._holds_until)

    def _judge(self) -> None:
        """Asks the rules at the clock's time."""
        inquiry = self._inquiry
        self._holds_until = self._outside[0].at if self._outside else math.inf
        self._holds_until = max(self._holds_until, self._clock + INSTANT)
        if self._witnessed:
            self._begin_span(self._witnessed.verdict, is_witnessed=True)
            return
        if not (self._state.last_at or self._span):
            return
        seen = inquiry.rules.as_it_was(self._circumstances.observation(self._state), self._clock)
        if seen is None or not self._state.last_at:
            is_over = self._circumstances.end is not None
            self._begin_span(make_verdict(State.OFF if is_over else State.WORKING, None, None), is_witnessed=False)
            return
        case = Case(seen, self._circumstances.memory(), inquiry.agent, inquiry.limits, self._clock)
        self._begin_span(first_verdict(case, inquiry.rules), is_witnessed=False)
        self._holds_until = min(self._holds_until, case.moment.next_change)

    def _begin_span(self, found: Verdict, *, is_witnessed: bool) -> None:
        last = self._span
        if last and (last.state, last.cause, last.turn) == (found.state, found.cause, self._opening):
            if is_witnessed:
                self._span = replace(last, is_witnessed=True)
            return
        if last and last.began < self._clock:
            self._tell(replace(last, ended=self._clock))
        end = self._circumstances.end
        self._is_working = found.state is State.WORKING
        self._span = Span(
            self._clock,
            self._clock,
            found.state,
            found.cause,
            found.since,
            found.summary,
            self._opening,
            is_witnessed,
            follows_undated_end=self._follows_undated_end(found, end),
        )

    def _follows_undated_end(self, found: Verdict, end: events.LoopEnded | None) -> bool:
        if found.state in (State.OFF, State.STOPPING):
            return self._inquiry.status.seen.marker is not None and (end is None or not end.is_dated)
        began = self._opening.at if self._opening else 0
        return self._marker_made > 0 and began - NEW_MARKER_LEAD <= self._marker_made
