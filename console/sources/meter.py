"""Adds up the wakes and tokens of a period, for any client."""

from collections import Counter, OrderedDict
from typing import NamedTuple

from console.model.history import SLICES, Cost, Tokens, Usage

MOST_REPLIES = 20_000  # whose ids we remember


class Spent(NamedTuple):
    total: int = 0
    output: int = 0
    cache_read: int = 0


_NOTHING = Spent()


class Meter:
    """What happened before `since` is told to it all the same, and is not counted."""

    def __init__(self, since: float, until: float) -> None:
        self.since = since
        self._slice = max(until - since, 1) / SLICES
        self._slices = [0] * SLICES
        self._replies: OrderedDict[str, Spent] = OrderedDict()
        self._output = self._cache_read = self._by_subagents = self._in_empty_wakes = self._in_this_turn = 0
        self._wakes = self._empty = self._failed = 0
        self._in_a_wake = False
        self._last_wake = 0.0
        self._intervals: Counter[int] = Counter()
        self._cost: Cost | None = None

    def turn_began(self, at: float, *, is_wake: bool) -> None:
        self._in_a_wake, self._in_this_turn = is_wake and at >= self.since, 0
        if self._in_a_wake:
            self._wakes += 1
            if self._last_wake:
                self._intervals[round(at - self._last_wake)] += 1
            self._last_wake = at

    def turn_ended(self, *, empty: bool, failed: bool) -> None:
        if self._in_a_wake and failed:
            self._failed += 1
        elif self._in_a_wake and empty:
            self._empty += 1
            self._in_empty_wakes += self._in_this_turn
        self._in_a_wake = False

    def replied(self, at: float, reply_id: str | None, spent: Spent, *, by_subagent: bool = False) -> None:
        """A reply may be told again, with the same usage or a fuller one. Only what is new counts."""
        before = self._replies.get(reply_id or "", _NOTHING)
        if (more := spent.total - before.total) <= 0:
            return
        if reply_id:
            self._replies[reply_id] = spent
            if len(self._replies) > MOST_REPLIES:
                self._replies.popitem(last=False)
        if at < self.since:
            return
        self._slices[min(int((at - self.since) / self._slice), SLICES - 1)] += more
        self._output += spent.output - before.output
        self._cache_read += spent.cache_read - before.cache_read
        if by_subagent:
            self._by_subagents += more
        else:
            self._in_this_turn += more

    def cost_stated(self, cost: Cost) -> None:
        if cost.read_at >= self.since:
            self._cost = cost

    def usage(self) -> Usage:
        intervals = sorted(self._intervals.elements())
        return Usage(
            wakes=self._wakes,
            empty_wakes=self._empty,
            failed_wakes=self._failed,
            cadence=intervals[len(intervals) // 2] if intervals else None,
            tokens=Tokens(sum(self._slices), self._output, self._cache_read, self._by_subagents, self._in_empty_wakes),
            token_slices=tuple(self._slices),
            cost=self._cost,
        )
