"""A clock that stands still while this whole process does: under SIGSTOP, in a frozen container, on a sleeping host.

It tells "one of our threads is stuck" from "we were all paused". It only works while something reads it every
second or two, as the fleet's clock and the probe's rounds do.
"""

import threading
import time

LONGEST_GAP = 3  # between two readings; a longer one was a pause, and counts for no more than this


class _RunningClock:
    def __init__(self) -> None:
        self.pauses = 0
        self._lock = threading.Lock()
        self._total = 0.0
        self._monotonic = time.monotonic()
        self._wall = time.time()

    def read(self) -> float:
        with self._lock:
            monotonic = time.monotonic()
            wall = time.time()
            gap = monotonic - self._monotonic
            if max(gap, wall - self._wall) > LONGEST_GAP:  # in a host's sleep only the wall clock moves
                self.pauses += 1
            self._total += min(gap, LONGEST_GAP)
            self._monotonic = monotonic
            self._wall = wall
            return self._total


_clock = _RunningClock()


def running_time() -> float:
    """Seconds for which this process has run."""
    return _clock.read()


def pauses_so_far() -> int:
    _clock.read()
    return _clock.pauses
