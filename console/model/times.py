"""Times and durations, to and from text."""

import re
from datetime import UTC, datetime

MINUTE = 60
HOUR = 3600
DAY = 86400
LAST_MOMENT = 32_000_000_000  # about the year 2984; anything later is garbage, and would not format
LONGEST = 3650 * DAY

_DURATION = re.compile(r"(?:(\d{1,9})d)?(?:(\d{1,9})h)?(?:(\d{1,9})m)?(?:(\d{1,9}(?:\.\d{1,6})?)s?)?", re.ASCII)


def parse_duration(text: str) -> float:
    """Seconds in `90`, `90s`, `15m`, `2h` or `1h30m`. Raises ValueError, with what is allowed."""
    match = _DURATION.fullmatch(re.sub(r"(?<=[dhm]) +", "", text.strip().lower()))
    if not match or not any(match.groups()):
        raise ValueError("expected a duration such as 90, 90s, 15m, 2h or 1h30m")
    seconds = sum(float(part or 0) * unit for part, unit in zip(match.groups(), (DAY, HOUR, MINUTE, 1), strict=True))
    if seconds > LONGEST:
        raise ValueError("expected a duration of ten years at most")
    return seconds


def as_time(value: object, per_second: int = 1) -> float | None:
    """A foreign epoch number as a time, or None if it is not one. Zero is not a time."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < LAST_MOMENT * per_second:
        return None
    return value / per_second


def parse_iso(value: object) -> float | None:
    """A foreign ISO 8601 stamp as a time, or None. No zone means UTC."""
    if not isinstance(value, str):
        return None
    try:
        parsed = datetime.fromisoformat(value)
        at = (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
        return at if 0 < at < LAST_MOMENT else None
    except (ValueError, OverflowError):
        return None


def _datetime(at: float) -> datetime:
    return datetime.fromtimestamp(min(max(at, 0), LAST_MOMENT), UTC)


def iso(at: float) -> str:
    """`2026-11-03T08:20:04Z`."""
    return _datetime(at).strftime("%Y-%m-%dT%H:%M:%SZ")


def iso_offset(at: float) -> str:
    """With `+00:00`, since ENGRAM on Python 3.10 rejects `Z`."""
    return _datetime(at).isoformat()


def clock(at: float, now: float, *, seconds: bool = False) -> str:
    """Local time of day, with the date when that is not today."""
    local = _datetime(at).astimezone()
    day = "" if local.date() == _datetime(now).astimezone().date() else f"{local:%b} {local.day} "
    return day + local.strftime("%H:%M:%S" if seconds else "%H:%M")


def start_of_day(now: float) -> float:
    """The last local midnight."""
    return _datetime(now).astimezone().replace(hour=0, minute=0, second=0, microsecond=0).timestamp()


def span(seconds: float) -> str:
    """A length of time at a glance: `40s`, `12m`, `3h05m`, `2d`."""
    whole = int(min(max(seconds, 0), LAST_MOMENT))
    if whole < MINUTE:
        return f"{whole}s"
    if whole < HOUR:
        return f"{whole // MINUTE}m"
    if whole < 2 * DAY:
        hours, minutes = divmod(whole // MINUTE, 60)
        return f"{hours}h{minutes:02}m" if minutes and hours < 10 else f"{hours}h"
    return f"{whole // DAY}d"


def countdown(seconds: float) -> str:
    """To the second while that is useful: `13m 07s`."""
    return f"{int(seconds) // 60}m {int(seconds) % 60:02}s" if MINUTE <= seconds < HOUR else span(seconds)
