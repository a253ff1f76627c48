"""The present, as the rules see it."""

import math


class Moment:
    """The present. Every rule asks about time through it, so it knows when an answer can next change."""

    def __init__(self, now: float) -> None:
        self.now = now
        self.next_change = math.inf

    def passed(self, time: float) -> bool:
        if self.now < time:
            self.next_change = min(self.next_change, time)
        return self.now >= time
