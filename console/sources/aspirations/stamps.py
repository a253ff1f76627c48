"""The times in an aspirations project's files, which are written without a zone."""

from datetime import date, datetime, tzinfo

from console.model.times import HOUR, MINUTE, as_time

_ZONE_STEP = 15 * MINUTE  # zones differ by a multiple of this
_ZONES_SPAN = 26 * HOUR


def stamp(value: object, zone: tzinfo | None) -> float | None:
    """Read in the repository's zone or, with none, in this host's. YAML may have parsed the value already."""
    if not isinstance(value, str | date):
        return None
    try:
        parsed = datetime.fromisoformat(str(value).strip())
        if parsed.tzinfo is None:
            parsed = parsed.replace(tzinfo=zone)
        return as_time(parsed.timestamp())
    except (ValueError, OverflowError, OSError):
        return None


def zone_shift(newest: object, written: float | None, zone: tzinfo | None) -> float:
    """What to add to a file's stamps. With no zone named, its newest stamp against its mtime shows the writer's."""
    at = stamp(newest, zone)
    if zone or not at or not written:
        return 0
    shift = round((written - at) / _ZONE_STEP) * _ZONE_STEP
    if abs(written - at - shift) < MINUTE and abs(shift) <= _ZONES_SPAN:
        return shift
    return 0
