"""What adds up over a session's turns: fires, tokens, failures, and the times at work and in the dark."""

from collections import deque

from console.host.files import as_int
from console.model.session import STORM_FIRES, STORM_WINDOW, Failures, Fault, Origin, Session, Spend, Turn
from console.sources.claude.records import Message

SHORTEST_GAP = 30  # turns closer than this are drawn as one
SCHEDULED = (Origin.WAKE, Origin.CRON)


def context_tokens(message: Message | None) -> int:
    if not (message and (usage := message.usage)):
        return 0
    parts = (usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens)
    return sum(as_int(part) or 0 for part in parts)


class Tokens:
    """Each block of a reply repeats the reply's usage, so it is counted once for each message id."""

    def __init__(self, total: int = 0) -> None:
        self.total = total
        self._message: str | None = None
        self._counted = 0

    def add(self, message: Message | None) -> None:
        if message and message.usage:
            used = context_tokens(message) + (as_int(message.usage.output_tokens) or 0)
            self.total += used - (self._counted if message.id and message.id == self._message else 0)
            self._message, self._counted = message.id, used


def _extend(spans: deque[tuple[float, float]], began: float, ended: float) -> None:
    if spans and began - spans[-1][1] < SHORTEST_GAP:
        earlier = spans.pop()
        began, ended = min(began, earlier[0]), max(ended, earlier[1])
    spans.append((began, ended))


class Tally:
    def __init__(self, count_since: float | None) -> None:
        self._count_since = count_since
        self._wakes = 0
        self.tokens = Tokens()
        self.context: int | None = None
        self.fires: deque[float] = deque(maxlen=32)
        self.storm_began: float | None = None
        self.failures: Failures | None = None
        self.busy: deque[tuple[float, float]] = deque(maxlen=130)
        self.dark: deque[tuple[float, float]] = deque(maxlen=20)

    @property
    def spend(self) -> Spend | None:
        return None if self._count_since is None else Spend(self._count_since, self._wakes, self.tokens.total)

    def inherit(self, before: Session) -> None:
        self.fires.extend(before.fires)
        self.busy.extend(before.busy)
        self.dark.extend(before.dark)
        self.failures = before.failures
        if before.spend:
            self._wakes, self.tokens = before.spend.wakes, Tokens(before.spend.tokens)

    def _counts(self, at: float) -> bool:
        return self._count_since is not None and at >= self._count_since

    def fired(self, at: float) -> None:
        self.fires.append(at)
        if self._counts(at):
            self._wakes += 1
        storm = len(self.fires) > STORM_FIRES and at - self.fires[-STORM_FIRES - 1] < STORM_WINDOW
        self.storm_began = (self.storm_began or at) if storm else None

    def replied(self, message: Message, at: float) -> None:
        self.context = context_tokens(message) or self.context
        if self._counts(at):
            self.tokens.add(message)

    def compacted(self) -> None:
        self.context = None
        if self.failures and self.failures.error.fault is Fault.TOO_LONG:
            self.failures = None

    def ended(self, turn: Turn) -> None:
        if turn.error is None:
            self.failures = None
            _extend(self.busy, turn.started, turn.last_at)
        elif turn.origin in SCHEDULED or self.failures:
            since, count = (self.failures.since, self.failures.count) if self.failures else (turn.last_at, 0)
            if turn.origin in SCHEDULED:
                count += 1
            self.failures = Failures(since, count, turn.error, turn.last_at, turn.offset)

    def was_dark(self, began: float, ended: float) -> None:
        if ended - began > SHORTEST_GAP:
            _extend(self.dark, began, ended)
