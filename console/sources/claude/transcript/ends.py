"""How a transcript begins and ends, which is all that ties one session to the next."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from console.host import lines
from console.host.files import as_dict, opened
from console.model.text import safe_line
from console.model.times import parse_iso
from console.sources.claude.transcript import records
from console.sources.claude.transcript.records import Record

MOST_LINES = 200  # of bookkeeping, before we give up on finding a conversation record


class Opening(NamedTuple):
    at: float | None = None  # of its first conversation record
    cleared: bool = False  # the session was opened by /clear
    forked_from: str = ""
    has_turns: bool = False
    cwd: str = ""
    background: bool = False  # so is a copy of another's opening, made for a background client


class Closing(NamedTuple):
    at: float | None = None  # of its last conversation record
    left_at: float | None = None  # when a client then let go of it
    successor: str = ""
    background: bool = False
    headless: bool = False  # `claude -p` or the SDK wrote it


def is_headless(record: Record) -> bool:
    return str(record.entrypoint).startswith("sdk")


def records_from(descriptor: int, offset: int, end: int) -> Iterator[Record]:
    for *_, data in islice(lines.forwards(descriptor, offset, end), MOST_LINES):
        if (record := records.decode(data)) and record.conversational:
            yield record


def opening(path: str) -> Opening:
    try:
        with opened(path) as (descriptor, info):
            first = list(islice(records_from(descriptor, 0, info.st_size), 8))
    except (OSError, ValueError):
        first = []
    if not first:
        return Opening()
    forked_from = safe_line(as_dict(first[0].forked_from).get("sessionId"))
    cleared = any(record.type == "user" and record.text.startswith("<command-name>/clear<") for record in first)
    return Opening(
        parse_iso(first[0].timestamp),
        cleared and not forked_from,
        forked_from,
        any(record.type in ("user", "assistant") for record in first),
        safe_line(first[0].cwd, 1000),
        first[0].session_kind == "bg",
    )


def closing(path: str, floor: int = 0) -> Closing:
    """Reads no further back than `floor`, which begins a line."""
    left_at = None
    successor = ""
    try:
        with opened(path) as (descriptor, info):
            for _, data in islice(lines.backwards(descriptor, info.st_size, floor), MOST_LINES):
                if record := records.decode(data):
                    if record.conversational:
                        background = record.session_kind == "bg"
                        return Closing(parse_iso(record.timestamp), left_at, successor, background, is_headless(record))
                    left_at = left_at or record.left_at
                    successor = successor or record.successor
    except (OSError, ValueError):
        pass
    return Closing(None, left_at, successor)
