"""The records behind a verdict or a line of a timeline, for those who want the evidence."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from console.host import lines
from console.host.files import opened, reason
from console.model.base import Refusal
from console.model.text import paragraphs, safe_line

LONGEST_SHOWN = 20_000


def unreadable(path: str, error: Exception) -> str:
    return f"{safe_line(path, 1000)} cannot be read: {reason(error)}"


def line_numbers(places: Iterable[tuple[str, int]]) -> dict[tuple[str, int], int]:
    """Of each path and offset whose file is there. A file is counted through once."""
    offsets: dict[str, set[int]] = defaultdict(set)
    for path, offset in places:
        offsets[path].add(offset)
    numbers = {}
    for path, wanted in offsets.items():
        number = 1
        counted_to = 0
        with suppress(OSError, ValueError), opened(path) as (descriptor, _):
            for offset in sorted(wanted):
                number += lines.count_between(descriptor, counted_to, offset)
                counted_to = offset
                numbers[path, offset] = number
    return numbers


def record_at(path: str, offset: int) -> str:
    """The record that begins there, laid out for reading; a small file that is not a log, whole."""
    try:
        with opened(path) as (descriptor, info):
            found = lines.forwards(descriptor, offset, info.st_size)
            data = next(found, (0, 0, b""))[2] if path.endswith(".jsonl") else os.read(descriptor, LONGEST_SHOWN)
    except (OSError, ValueError) as error:
        raise Refusal(unreadable(path, error)) from None
    text = data.decode(errors="replace")
    try:
        return paragraphs(json.dumps(json.loads(text), indent=2, ensure_ascii=False), LONGEST_SHOWN)
    except (ValueError, RecursionError):
        return paragraphs(text, LONGEST_SHOWN)
