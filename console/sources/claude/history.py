"""A whole transcript as events, each with its line; and single records, for those who want the evidence."""

import json
import os
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from console.host import lines
from console.host.files import MEGABYTE, opened, reason
from console.model.base import Evidence, Refusal
from console.model.history import Event
from console.model.text import paragraphs, safe_line
from console.sources.claude import records
from console.sources.claude.paths import file_info
from console.sources.claude.session import SessionState

LONGEST_SHOWN = 20_000


def replay(paths: Sequence[str], listener: Callable[[Event], None], progress: Callable[[float], None]) -> int:
    """Tells the listener every event of a conversation's transcripts, in order, and returns the tokens used.

    Raises Refusal.
    """
    path, number, done, told = "", 0, 0, 0
    total = sum(info.st_size for info in map(file_info, paths) if info)
    state = SessionState(count_since=0, listener=lambda event: listener(replace(event, path=path, line=number)))
    for path in paths:
        number = 0
        try:
            with opened(path) as (descriptor, info):
                for offset, _, data in lines.forwards(descriptor, 0, info.st_size):
                    number += 1
                    if record := records.decode(data):
                        state.add(record, offset)
                    if done + offset - told > 2 * MEGABYTE:
                        told = done + offset
                        progress(told / max(total, told))
                done += info.st_size
        except OSError as error:
            raise Refusal(f"{safe_line(path, 1000)} cannot be read: {reason(error)}") from None
    return state.tally.tokens.total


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
        raise Refusal(f"{safe_line(path, 1000)} cannot be read: {reason(error)}") from None
    text = data.decode(errors="replace")
    try:
        return paragraphs(json.dumps(json.loads(text), indent=2, ensure_ascii=False), LONGEST_SHOWN)
    except (ValueError, RecursionError):
        return paragraphs(text, LONGEST_SHOWN)
