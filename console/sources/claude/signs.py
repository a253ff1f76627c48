"""Two signs of a loop in trouble: a queue that is not served, and wakes whose prompt has lost its tag."""

from collections import deque


class Queue:
    """The client's queue of prompts and notices. An idle client opens a turn for one at once."""

    def __init__(self) -> None:
        self.last_at: float | None = None
        self.waiting_since: float | None = None
        self._last: object = None

    def joined(self, at: float, text: object, *, waits: bool) -> None:
        self.last_at, self._last = at, text
        if waits:
            self.waiting_since = self.waiting_since or at

    def served(self, before: float | None = None) -> None:
        if before is None or (self.waiting_since or 0) <= before:
            self.waiting_since = None

    def last_was(self, prompt: str) -> bool:
        """Whether this prompt came through the queue. It is true once for each."""
        last, self._last = self._last, None
        return isinstance(last, str) and last.strip() == prompt.strip()


class Unmarked:
    """The delays that the newest run of untagged wakes armed."""

    def __init__(self) -> None:
        self.delays: deque[float] = deque(maxlen=8)
        self.since: float | None = None  # when the third was armed
        self.arm_awaited = False

    def clear(self) -> None:
        self.delays.clear()
        self.since = None

    def fired(self, *, tagged: bool) -> None:
        self.arm_awaited = not tagged
        if tagged:
            self.clear()

    def armed(self, delay: float, at: float) -> None:
        if self.arm_awaited:
            self.arm_awaited = False
            self.delays.append(delay)
            if len(self.delays) <= 3:
                self.since = at
