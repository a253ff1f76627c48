"""Adds up the wakes and tokens of a period, for any client."""

from collections import Counter

from console.judge.timeline.state import LoopState
from console.judge.timeline.tokens import TokenCount
from console.model import events
from console.model.events import Effort, Event
from console.model.history import SLICES, Cost, Tokens, Usage
from console.model.progress import Streak
from console.model.session import SCHEDULED, Turn


def _is_longer(streak: Streak | None, than: Streak | None) -> bool:
    return streak is not None and (than is None or streak.count > than.count)


class Meter:
    """What happened before `since` is told to it all the same, and is not counted."""

    def __init__(self, since: float, until: float) -> None:
        self._since = since
        self._slice = max(until - since, 1) / SLICES
        self._slices = [0] * SLICES
        self._tokens = TokenCount(since)
        self._in_empty_wakes = 0
        self._wakes = 0
        self._empty_wakes = 0
        self._failed_wakes = 0
        self._last_wake = 0.0
        self._intervals: Counter[int] = Counter()
        self._cost: Cost | None = None
        self._turns_begun = 0
        self._wake_turn: Turn | None = None  # the present turn, if it is one that we count
        self._turn_tokens = 0
        self._efforts: set[Effort] = set()
        self._says_no_op = False
        self._failing_wakes: Streak | None = None
        self._repeating_wakes: Streak | None = None
        self._repeated_question = ""

    def take(self, event: Event, state: LoopState) -> None:
        if state.turns_begun != self._turns_begun and state.turn:
            self._turns_begun = state.turns_begun
            if self._wake_turn:
                self._keep_longest_streaks(state, self._wake_turn)
            self._count_last_turn()
            self._begin_turn(state.turn)
        if self._wake_turn:
            self._wake_turn = state.turn
        if type(event) is events.Replied or type(event) is events.TokensUsed:
            self._turn_tokens += self._put_in_its_slice(event.at, self._tokens.add(event))
        elif type(event) is events.CallBegan:
            self._efforts.add(event.effort)
        elif type(event) is events.GoalUnmet:
            self._count_round(event, state)
        elif type(event) is events.WakeArmed:
            self._says_no_op = event.no_op
        elif type(event) is events.LetGo and event.cost and event.at >= self._since:
            self._cost = Cost(event.cost, event.at)

    def take_from_a_subagent(self, event: events.TokensUsed) -> None:
        self._put_in_its_slice(event.at, self._tokens.add_from_a_subagent(event))

    def _forget_its_work(self) -> None:
        self._turn_tokens = 0
        self._efforts.clear()
        self._says_no_op = False

    def _count_round(self, check: events.GoalUnmet, state: LoopState) -> None:
        """A goal makes its rounds inside one turn, and each counts as a wake."""
        if state.turn and check.at >= self._since:
            self._wakes += 1
            self._keep_longest_streaks(state, state.turn)
            self._count_if_empty()
        self._forget_its_work()

    def _begin_turn(self, turn: Turn) -> None:
        self._forget_its_work()
        if turn.origin not in SCHEDULED or turn.started < self._since:
            return
        self._wake_turn = turn
        self._wakes += 1
        if self._last_wake:
            self._intervals[round(turn.started - self._last_wake)] += 1
        self._last_wake = turn.started

    def _count_last_turn(self) -> None:
        turn = self._wake_turn
        self._wake_turn = None
        if turn is None or turn.ending is None:
            return
        if turn.error:
            self._failed_wakes += 1
        elif turn.replied:
            self._count_if_empty()

    def _count_if_empty(self) -> None:
        if Effort.CHANGES not in self._efforts and (self._says_no_op or Effort.WORKS not in self._efforts):
            self._empty_wakes += 1
            self._in_empty_wakes += self._turn_tokens

    def _keep_longest_streaks(self, state: LoopState, turn: Turn) -> None:
        stagnation = state.progress.stagnation
        if _is_longer(stagnation.failing_wakes, self._failing_wakes):
            self._failing_wakes = stagnation.failing_wakes
        if _is_longer(stagnation.repeating_wakes, self._repeating_wakes):
            self._repeating_wakes = stagnation.repeating_wakes
            self._repeated_question = turn.question

    def _put_in_its_slice(self, at: float, tokens: int) -> int:
        if tokens:
            self._slices[min(int((at - self._since) / self._slice), SLICES - 1)] += tokens
        return tokens

    def usage(self) -> Usage:
        """Call once, at the end."""
        self._count_last_turn()
        intervals = sorted(self._intervals.elements())
        count = self._tokens
        return Usage(
            wakes=self._wakes,
            empty_wakes=self._empty_wakes,
            failed_wakes=self._failed_wakes,
            cadence=intervals[len(intervals) // 2] if intervals else None,
            tokens=Tokens(count.total, count.output, count.cache_read, count.by_subagents, self._in_empty_wakes),
            token_slices=tuple(self._slices),
            cost=self._cost,
            failing_wakes=self._failing_wakes,
            repeating_wakes=self._repeating_wakes,
            repeated_question=self._repeated_question,
        )
