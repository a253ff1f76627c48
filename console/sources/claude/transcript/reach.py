"""How far back in a transcript to begin reading, so as to meet all that still matters."""

import os
from bisect import bisect_left
from collections.abc import Iterator

from console.host import lines
from console.host.files import MEGABYTE
from console.model.session import SCHEDULED
from console.model.times import MINUTE, parse_iso
from console.sources.claude.transcript import records
from console.sources.claude.transcript.ends import records_from
from console.sources.claude.transcript.records import Record
from console.sources.claude.transcript.results import is_fairy

NEAR = MEGABYTE // 2  # how far we read before the last arm, for the turns that led to it
FAR = 64 * MEGABYTE  # how far we look for things that no verdict hangs on
DISORDER = 5 * MINUTE  # stamps can be older than those on earlier lines
_LAUNCHES = (b'"async_launched"', b'"backgroundTaskId"', b'"timeoutMs"')
_RELAUNCHES = (b'"resumedAgentId"', b'"task_status"')  # of tasks that were launched before a compaction
_OVERLAP = 64  # of two chunks, so that no needle is split
_STORM_FIRES = 32


def _records_back(descriptor: int, end: int, floor: int = 0, needle: bytes = b"") -> Iterator[tuple[int, Record]]:
    for offset, data in lines.backwards(descriptor, end, floor, needle):
        if (record := records.decode(data)) and not record.is_sidechain:
            yield offset, record


def offset_at(descriptor: int, end: int, time: float) -> int:
    """A line at or before which every record newer than `time` lies."""

    def stamp(block: int) -> float:
        found = records_from(descriptor, lines.line_start(descriptor, block * lines.CHUNK), end)
        return next((at for record in found if (at := parse_iso(record.timestamp))), time)

    block = bisect_left(range(end // lines.CHUNK + 1), time - DISORDER, key=stamp)
    return lines.line_start(descriptor, max(block - 1, 0) * lines.CHUNK)


def last_arm(descriptor: int, end: int, floor: int = 0) -> int:
    """The offset of the last arm; failing that, of the first carry that holds a wake; failing that, the end."""
    found = end
    for offset, record in _records_back(descriptor, end, floor, b'"scheduledFor"'):
        if records.fields(record.tool_use_result).get("scheduledFor"):
            return offset
        if records.fields(record.attachment).get("wakeup"):
            found = offset
    return found


def _recent(fires: list[float]) -> int:
    return sum(at > fires[0] - 10 * MINUTE for at in fires)


def _has_enough(fires: list[float], wanted: int) -> bool:
    """A storm is read whole, up to the size at which it is called one."""
    recent = _recent(fires)
    return not wanted or len(fires) >= max(wanted, recent + 1) or recent > _STORM_FIRES


def lead_up(descriptor: int, offset: int, fires_wanted: int = 0) -> int:
    """Back from `offset` to the opening of its turn, and over some wakes before, or all of a recent storm."""
    start = offset
    fires: list[float] = []
    replies: set[str | None] = set()
    reach = NEAR
    for start, record in _records_back(descriptor, offset):
        if record.type == "assistant" and record.message:
            replies.add(record.message.id)
        origin = records.opener(record)
        if origin in SCHEDULED:
            fires.append(parse_iso(record.timestamp) or 0)
            reach = NEAR * _recent(fires)
        if origin and _has_enough(fires, fires_wanted):
            break
        # Two replies back, the call that the result at `offset` answers has been passed.
        if offset - start > (reach if len(replies) >= 2 else FAR):
            break
    return start


def _lists_a_fairy(descriptor: int, compaction: int, end: int) -> bool:
    listed = (records.fields(record.attachment) for record in records_from(descriptor, compaction, end))
    return any(each.get("type") == "task_status" and is_fairy(each) for each in listed)


def oldest_launch(descriptor: int, start: int, end: int, floor: int) -> int:
    """Where to read from to meet every task that may still run.

    A compaction lists them all again, but not since when, and a fairy's silence is counted from its launch.
    """
    needles: tuple[bytes, ...] = _LAUNCHES
    for offset, record in _records_back(descriptor, end, floor, b'"compact_boundary"'):
        if record.subtype == "compact_boundary" and not _lists_a_fairy(descriptor, offset, end):
            floor = offset
            needles = _LAUNCHES + _RELAUNCHES
            break
    for begin in range(floor, start, lines.CHUNK):
        data = os.pread(descriptor, min(lines.CHUNK + _OVERLAP, start - begin), begin)
        if hits := [hit for needle in needles if (hit := data.find(needle)) >= 0]:
            return lead_up(descriptor, lines.line_start(descriptor, begin + min(hits)))
    return start


def oldest_job(descriptor: int, end: int, floor: int) -> int:
    """Where to read from to meet every cron job: the first one made or carried since the client last listed them."""
    oldest = end
    for offset, record in _records_back(descriptor, end, floor, b'"cron'):
        result = records.fields(record.tool_use_result)
        if "jobs" in result:
            return lead_up(descriptor, offset)
        if record.type in ("assistant", "attachment"):
            oldest = offset
    return oldest if oldest == end else lead_up(descriptor, oldest)
