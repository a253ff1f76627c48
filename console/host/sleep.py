"""Noticing that this host slept: the wall clock leaps, and the monotonic one does not."""

import time

SHORTEST_SLEEP = 30


class HostSleep:
    def __init__(self) -> None:
        self._drift = time.time() - time.monotonic()
        self._last = (0.0, 0.0)

    def last(self) -> tuple[float, float]:
        """When the host last slept and woke. A clock set forward counts too; one set back cancels it."""
        now = time.time()
        drift = now - time.monotonic()
        leap = drift - self._drift
        self._drift = drift
        if abs(leap) > SHORTEST_SLEEP:
            self._last = (now - leap, now) if leap > 0 else (0.0, 0.0)
        return self._last
