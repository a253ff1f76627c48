"""A loop's transcripts, through every session id, as events; and single records, for those who want the evidence."""

import json
import os
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from console.host import lines
from console.host.files import MEGABYTE, Look, opened, reason
from console.model.base import Evidence, Refusal
from console.model.session import Session
from console.model.text import paragraphs, safe_line
from console.model.times import parse_iso
from console.sources.claude import records
from console.sources.claude.edges import closing, opening
from console.sources.claude.paths import find_transcript, session_of, written
from console.sources.claude.records import Record
from console.sources.claude.replay import Replay, count_reply
from console.sources.claude.transcript import DISORDER, lead_up, offset_at
from console.sources.meter import Meter

LONGEST_SHOWN = 20_000
ARM_REACH = 16 * MEGABYTE  # how far before a period we look for the wake that stood when it began


def transcripts_of(session: Session) -> tuple[list[str], int]:
    """Those of its earlier ids and its own, oldest first; and how many are gone."""
    folder, root = os.path.dirname(session.path), session.path.rsplit("/", 3)[0]
    found = []
    for name in reversed(session.predecessors):
        beside = f"{folder}/{name}.jsonl"
        if path := beside if opening(beside).has_turns else find_transcript(Look(0), root, name):
            found.append(path)
    return [*found, session.path], len(session.predecessors) - len(found)


def _start_for(descriptor: int, end: int, since: float) -> int:
    """The opening of the last turn before that time to arm a wake."""
    if not (since and (offset := offset_at(descriptor, end, since))):
        return 0
    floor = lines.line_start(descriptor, max(offset - ARM_REACH, 0))
    for found, data in lines.backwards(descriptor, offset, floor, b'"scheduledFor"'):
        record = records.decode(data)
        if record and "scheduledFor" in records.fields(record.tool_use_result):
            return lead_up(descriptor, found)
    return lead_up(descriptor, offset) if floor else 0


def _copy_test(path: str, before: str | None) -> Callable[[Record], bool]:
    """/branch marks the records that it copies. A move to the background leaves them only their old times."""
    if before is None:
        return lambda _: False
    first, copied_to = opening(path), closing(before).at or 0
    if first.forked_from == session_of(before):
        return lambda record: bool(record.forked_from)
    if first.cleared or (first.at or copied_to) >= copied_to:
        return lambda _: False
    return lambda record: record.conversational and (parse_iso(record.timestamp) or 0) <= copied_to


def _replay_one(path: str, before: str | None, since: float, replay: Replay) -> Iterator[float]:
    """Yields the share that is done. Lines are numbered only where the file is read from its start."""
    is_copy = _copy_test(path, before)
    with opened(path) as (descriptor, info):
        start = told = _start_for(descriptor, info.st_size, since)
        replay.begin_file(path)
        for number, (offset, _, data) in enumerate(lines.forwards(descriptor, start, info.st_size), 1):
            if (record := records.decode(data)) and not is_copy(record):
                replay.add(record, data, offset, None if start else number)
            if offset - told > 2 * MEGABYTE:
                told = offset
                yield (offset - start) / (info.st_size - start)


def _subagent_files(transcript: str, since: float, unread: list[str]) -> Iterator[str]:
    """Nested agents write beside the others, and a workflow's in folders below."""

    def note(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            unread.append(_unreadable(str(error.filename), error))

    for folder, _, names in os.walk(f"{transcript.removesuffix('.jsonl')}/subagents", onerror=note):
        paths = (f"{folder}/{name}" for name in names if name.startswith("agent-") and name.endswith(".jsonl"))
        yield from (path for path in paths if written(path) >= since - DISORDER)


def _count_subagent(path: str, meter: Meter) -> None:
    with opened(path) as (descriptor, info):
        start = offset_at(descriptor, info.st_size, meter.since) if meter.since else 0
        for _, _, data in lines.forwards(descriptor, start, info.st_size):
            if b'"usage"' in data and (record := records.decode(data)):
                count_reply(meter, record, by_subagent=True)


def _unreadable(path: str, error: Exception) -> str:
    return f"{safe_line(path, 1000)} cannot be read: {reason(error)}"


def replay_all(paths: list[str], replay: Replay, meter: Meter, progress: Callable[[float], None]) -> list[str]:
    """Reads from the meter's time on, and returns what could not be read. Raises Refusal if that is the newest file."""
    unread: list[str] = []
    over_before = [index for index, path in enumerate(paths[:-1]) if (closing(path).at or 0) < meter.since]
    wanted, before = paths[max(over_before, default=0) :], None
    for index, path in enumerate(wanted):
        try:
            for share in _replay_one(path, before, meter.since, replay):
                progress((index + share) / len(wanted))
            before = path
        except OSError as error:
            if path == paths[-1]:
                raise Refusal(_unreadable(path, error)) from None
            unread.append(_unreadable(path, error))
    replay.finish()
    for path in paths:
        for subagent in _subagent_files(path, meter.since, unread):
            progress(1)
            try:
                _count_subagent(subagent, meter)
            except OSError as error:
                unread.append(_unreadable(subagent, error))
    return unread[:5]


def located(evidence: Evidence, known: dict[tuple[str, int], int]) -> Evidence:
    """The evidence with its line number, where the file is there. `known` saves counting a large file's lines."""
    if number := known.get((evidence.path, evidence.offset)):
        return replace(evidence, line=number)
    try:
        with opened(evidence.path) as (descriptor, _):
            return replace(evidence, line=lines.line_number(descriptor, evidence.offset))
    except (OSError, ValueError):
        return evidence


def record_at(path: str, offset: int) -> str:
    """The record that begins there, laid out for reading; a small file that is not a log, whole."""
    try:
        with opened(path) as (descriptor, info):
            found = lines.forwards(descriptor, offset, info.st_size)
            data = next(found, (0, 0, b""))[2] if path.endswith(".jsonl") else os.read(descriptor, LONGEST_SHOWN)
    except (OSError, ValueError) as error:
        raise Refusal(_unreadable(path, error)) from None
    text = data.decode(errors="replace")
    try:
        return paragraphs(json.dumps(json.loads(text), indent=2, ensure_ascii=False), LONGEST_SHOWN)
    except (ValueError, RecursionError):
        return paragraphs(text, LONGEST_SHOWN)
