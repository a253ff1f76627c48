"""When a cron job is next due, as Claude Code works it out."""

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone, tzinfo

from msgspec.structs import replace

from console.model.session import Job
from console.model.times import HOUR, MINUTE

MOST_JITTER = 30 * MINUTE
MOST_JOBS = 100
EARLY = 90  # a job can fire this long before its time
_UTC_OFFSETS = sorted(range(-12 * HOUR, 14 * HOUR + 1, 15 * MINUTE), key=lambda offset: (offset % HOUR, abs(offset)))


def _day_field(field: str, values: set[int], every: int) -> str:
    """The client takes a field that allows every value for `*`, and any other as day of month OR day of week."""
    if len(values) == every:
        return "*"
    return ",".join(map(str, sorted(values))) if field.startswith("*") else field


def _wall_times(expression: str, after: datetime) -> Iterator[datetime]:
    """Raises ValueError for an expression that cannot be read."""
    from cronsim import CronSim, CronSimError

    try:
        parsed = CronSim(expression, after)
        minute, hour, day, month, weekday = expression.split()
        days = {value for value in parsed.days if isinstance(value, int)}
        weekdays = {value % 7 for value in parsed.weekdays if isinstance(value, int)}
        fields = (minute, hour, _day_field(day, days, 31), month, _day_field(weekday, weekdays, 7))
        return CronSim(" ".join(fields), after)
    except CronSimError as error:
        raise ValueError(str(error)) from None


def _next_in(job: Job, after: float, zone: tzinfo | None) -> Job:
    try:
        walls = _wall_times(job.cron, datetime.fromtimestamp(after, zone).replace(tzinfo=None, fold=0))
        first = next(walls)
        second = next(walls)
        # When the clocks change, a time on the wall has two readings.
        readings = sorted(first.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    except (StopIteration, ValueError, OverflowError):
        return replace(job, due=None)
    jitter = min(MOST_JITTER, (second - first).total_seconds() / 2) if job.recurring else 0
    earlier, later = readings
    if earlier <= after:  # this is the hour that repeats, which the client may sit out
        return replace(job, due=later, jitter=jitter + later - earlier)
    return replace(job, due=earlier, jitter=jitter + later - earlier)


def next_run(job: Job, after: float, zone: tzinfo | None) -> Job:
    """The job with its next time worked out from its expression. With no zone, this host's is taken."""
    if job.utc_offset is None:
        return _next_in(job, after, zone)
    job = _next_in(job, after, timezone(timedelta(seconds=job.utc_offset)))
    return replace(job, jitter=job.jitter + HOUR)  # an offset does not say when its clocks change


def _explains(job: Job, due: float, zone: tzinfo | None) -> bool:
    ours = _next_in(job, due - MOST_JITTER - 1, zone)
    return ours.due is None or ours.due <= due + EARLY


def with_clients_offset(job: Job, zone: tzinfo | None) -> Job:
    """The time that the client stated for a job is the last word on its zone."""
    if job.due is None or not job.recurring or _explains(job, job.due, zone):
        return job
    fitting = (offset for offset in _UTC_OFFSETS if _explains(job, job.due, timezone(timedelta(seconds=offset))))
    return replace(job, utc_offset=next(fitting, None))


def as_taken_up(job: Job, since: float, zone: tzinfo | None) -> Job:
    """A client that resumes a session takes its recurring jobs up from its own start."""
    if job.recurring and job.due and job.due < since:
        return next_run(job, since, zone)
    return job
