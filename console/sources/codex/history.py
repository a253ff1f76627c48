"""A Codex rollout as the events of a loop's history."""

from bisect import bisect_left
from collections.abc import Callable

from msgspec import Raw

from console.host import lines
from console.host.files import MEGABYTE, Document, as_dict, as_int, opened, reason
from console.model.base import Refusal
from console.model.engram import Marker
from console.model.history import Event, EventKind, MendedBy
from console.model.text import safe_line
from console.model.times import parse_iso
from console.sources.claude.effort import command_only_looks
from console.sources.claude.records import fields
from console.sources.claude.replay import ERROR_CAUSES, Listener
from console.sources.codex.errors import api_error
from console.sources.meter import Meter, Spent

_REACH = 16 * MEGABYTE


def _start_for(descriptor: int, end: int, since: float) -> int:
    """The opening of the last turn before that time."""

    def stamp(block: int) -> float:
        found = lines.forwards(descriptor, lines.line_start(descriptor, block * lines.CHUNK), end)
        return next((at for *_, data in found if (at := parse_iso(fields(Raw(data)).get("timestamp")))), since)

    block = max(bisect_left(range(end // lines.CHUNK + 1), since, key=stamp) - 1, 0)
    offset = lines.line_start(descriptor, block * lines.CHUNK)
    floor = lines.line_start(descriptor, max(offset - _REACH, 0))
    return next((found for found, _ in lines.backwards(descriptor, offset, floor, b'"task_started"')), floor)


def _only_looks(call: Document) -> bool:
    command = fields(Raw(str(call.get("arguments")).encode(errors="replace"))).get("cmd")
    return call.get("name") == "exec_command" and command_only_looks(str(command))


class _Replay:
    """A rollout does not say what began a turn, nor what the timer was doing. The marker says how often it was due."""

    def __init__(self, path: str, marker: Marker | None, listener: Listener, meter: Meter) -> None:
        self._path = path
        self._listener = listener
        self._meter = meter
        self._marker = marker if marker and marker.declared and not marker.on_call else None
        self._acted = False
        self._running_total: int | None = None

    def add(self, record: Document, offset: int, line: int | None) -> None:
        if (at := parse_iso(record.get("timestamp"))) is None:
            return
        payload = as_dict(record.get("payload"))
        place = (self._path, offset, line)
        kind = payload.get("type")
        if record.get("type") == "compacted":
            self._listener(Event(at, EventKind.COMPACTION, "context compacted", *place))
        elif kind == "task_started":
            self._acted = False
            self._meter.turn_began(at, is_wake=True)
            self._listener(Event(at, EventKind.FIRE, "a turn began", *place, by=MendedBy.WAKE))
        elif kind in ("function_call", "custom_tool_call"):
            self._acted = self._acted or not _only_looks(payload)
        elif kind == "token_count":
            self._count(at, as_dict(payload.get("info")))
        elif kind in ("task_complete", "turn_aborted"):
            self._ended(at, payload, place)

    def _count(self, at: float, info: Document) -> None:
        """The last reply's usage is stated again whenever the limits are. The running total shows a new one."""
        total = as_int(as_dict(info.get("total_token_usage")).get("total_tokens"))
        if total is None or total == self._running_total:
            return
        self._running_total = total
        last = as_dict(info.get("last_token_usage"))
        given, output, cached = (as_int(last.get(f"{key}_tokens")) or 0 for key in ("input", "output", "cached_input"))
        self._meter.replied(at, None, Spent(given + output, output, cached))

    def _ended(self, at: float, payload: Document, place: tuple[str, int, int | None]) -> None:
        marker = self._marker
        failure = as_dict(payload.get("error"))
        due = at + marker.cadence if marker and at >= (marker.activated or 0) else None
        self._meter.turn_ended(empty=not self._acted, failed=bool(failure))
        if failure:
            error = api_error(failure, {}, at)
            cause = ERROR_CAUSES[error.fault].value
            self._listener(Event(at, EventKind.ERROR, error.text, *place, due=due, awaiting=not due, cause=cause))
            return
        text = "turn interrupted" if payload["type"] == "turn_aborted" else "turn ended"
        if words := safe_line(payload.get("last_agent_message"), 120):
            text += f": {words}"
        self._listener(Event(at, EventKind.END, text, *place, due=due, awaiting=not due))


def replay_rollout(
    path: str, marker: Marker | None, listener: Listener, meter: Meter, progress: Callable[[float], None]
) -> None:
    """Reads from the meter's time on. Raises Refusal."""
    replay = _Replay(path, marker, listener, meter)
    try:
        with opened(path) as (descriptor, info):
            start = told = _start_for(descriptor, info.st_size, meter.since)
            for number, (offset, _, data) in enumerate(lines.forwards(descriptor, start, info.st_size), 1):
                replay.add(fields(Raw(data)), offset, None if start else number)
                if offset - told > 2 * MEGABYTE:
                    told = offset
                    progress((offset - start) / (info.st_size - start))
    except OSError as error:
        raise Refusal(f"{safe_line(path, 1000)} cannot be read: {reason(error)}") from None
