"""Where in a rollout a read should begin."""

import re
from bisect import bisect_left
from itertools import islice

from console.host import lines
from console.host.files import MEGABYTE, Document, as_dict, as_int
from console.model.times import parse_iso
from console.sources.codex.calls import parsed

REACH = 16 * MEGABYTE
_RECENT_TURNS = 25
_ONE_BURST = 1  # seconds between two records of a fork's replay, at most
_STAMP = re.compile(rb'"timestamp": ?"([^"]+)"')


def payload_of(data: bytes) -> Document:
    return as_dict(parsed(data).get("payload"))


def opens_a_turn(data: bytes) -> bool:
    return b'"task_started"' in data and payload_of(data).get("type") == "task_started"


def first_record(descriptor: int, size: int) -> bytes:
    _, _, data = next(lines.forwards(descriptor, 0, size), (0, 0, b""))
    return data


def _stamp(data: bytes) -> float | None:
    found = _STAMP.search(data)
    return parse_iso(found[1].decode(errors="replace")) if found else None


def own_records(descriptor: int, size: int) -> int:
    """A fork may begin with a copy of its parent's records, written in one burst and stamped with the fork's time."""
    header = first_record(descriptor, size)
    forked_at = _stamp(header)
    if forked_at is None or not payload_of(header).get("forked_from_id"):
        return 0
    last_at = forked_at
    end = 0
    for offset, following, data in lines.forwards(descriptor, 0, size):
        at = _stamp(data) or last_at
        if at - last_at > _ONE_BURST or _begins_a_turn_since(data, forked_at):
            return offset
        last_at = at
        end = following
    return end


def _begins_a_turn_since(data: bytes, since: float) -> bool:
    """A copied turn keeps the time at which it really began."""
    if b'"task_started"' not in data:
        return False
    return (as_int(payload_of(data).get("started_at")) or 0) >= int(since)


def last_good_turn(descriptor: int, size: int, reach: int) -> int:
    """The opening of the last turn that ended, and did not fail."""
    floor = lines.line_start(descriptor, max(size - reach, 0))
    ended_well = False
    for offset, data in lines.backwards(descriptor, size, floor, b'"task_'):
        payload = payload_of(data)
        if payload.get("type") == "task_complete":
            ended_well = not payload.get("error")
        if payload.get("type") == "task_started" and ended_well:
            return offset
    return floor


def recent_turns(descriptor: int, size: int, reach: int) -> int:
    """Far enough back to see a loop that spins. Turns that do nothing are short, so they are near the end."""
    floor = lines.line_start(descriptor, max(size - min(reach, MEGABYTE), 0))
    openings = (
        offset for offset, data in lines.backwards(descriptor, size, floor, b'"task_started"') if opens_a_turn(data)
    )
    return min(islice(openings, _RECENT_TURNS), default=size)


def turn_before(descriptor: int, size: int, since: float) -> int:
    """The opening of the last turn before that time."""

    def first_stamp(block: int) -> float:
        block_start = lines.line_start(descriptor, block * lines.CHUNK)
        stamps = (_stamp(data) for *_, data in lines.forwards(descriptor, block_start, size))
        return next(filter(None, stamps), since)

    block = max(bisect_left(range(size // lines.CHUNK + 1), since, key=first_stamp) - 1, 0)
    offset = lines.line_start(descriptor, block * lines.CHUNK)
    floor = lines.line_start(descriptor, max(offset - REACH, 0))
    return next((found for found, _ in lines.backwards(descriptor, offset, floor, b'"task_started"')), floor)


def own_turn_before(descriptor: int, size: int, since: float) -> int:
    """The same, but never among the records that a fork copied."""
    return max(turn_before(descriptor, size, since), own_records(descriptor, size))


def tokens_before(descriptor: int, offset: int) -> int | None:
    """The thread's running total of tokens at that place."""
    floor = lines.line_start(descriptor, max(offset - MEGABYTE, 0))
    for _, data in lines.backwards(descriptor, offset, floor, b'"total_token_usage"'):
        return running_total(payload_of(data))
    return None


def running_total(token_count: Document) -> int | None:
    usage = as_dict(as_dict(token_count.get("info")).get("total_token_usage"))
    return as_int(usage.get("total_tokens"))
