"""From the readings that a client has stated, oldest first, to an account's quota."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from console.model.quota import Quota, QuotaWindow
from console.model.times import HOUR, as_time, span

# As shares of a window: of 5 hours, the last hour and 10 minutes.
_RECENT = 1 / 5
_SHORTEST = 1 / 30
_TELLING_RISE = 20  # percentage points that show a pace however short the time
_SAME_RESET = 120  # a window's stated reset wanders by seconds


class Reading(NamedTuple):
    at: float
    windows: tuple[QuotaWindow, ...]


class _Point(NamedTuple):
    at: float
    used: float


def stated_window(name: str, length: float, used: object, resets: object) -> QuotaWindow | None:
    """None unless the client's figure is a percentage."""
    if isinstance(used, bool) or not isinstance(used, int | float) or not 0 <= used <= 1000:
        return None
    return QuotaWindow(span(length) if length else name, round(used, 1), as_time(resets), length)


def quota_from(account: str, readings: list[Reading]) -> Quota | None:
    stated = [reading for reading in readings if reading.windows]
    if not stated:
        return None
    newest = stated[-1]
    return Quota(account, newest.at, tuple(_with_earlier(window, newest.at, stated) for window in newest.windows))


def _with_earlier(window: QuotaWindow, at: float, readings: list[Reading]) -> QuotaWindow:
    """Adds the oldest recent reading of the same window; else the newest older one; else its start, at nothing."""
    if window.resets is None:
        return window
    length = window.length or 5 * HOUR
    telling = [
        point
        for point in _points(window, window.resets, readings)
        if at - point.at >= length * _SHORTEST or (point.at < at and window.used - point.used >= _TELLING_RISE)
    ]
    if not telling:
        return window
    recent = [point for point in telling if at - point.at <= length * _RECENT]
    earlier = min(recent) if recent else max(telling)
    return replace(window, earlier_at=earlier.at, earlier_used=earlier.used)


def _points(window: QuotaWindow, resets: float, readings: list[Reading]) -> Iterator[_Point]:
    """What is known of this window's use since it began."""
    if window.length:
        yield _Point(resets - window.length, 0.0)
    for reading in readings:
        for other in reading.windows:
            if other.name == window.name and abs((other.resets or 0) - resets) < _SAME_RESET:
                yield _Point(reading.at, other.used)
