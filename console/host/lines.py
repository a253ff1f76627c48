"""Whole lines of a large, growing file, forwards or backwards, in bounded memory. Only the newline byte ends one."""

import os
from collections.abc import Iterator

from console.host.files import MEGABYTE

CHUNK = 64 * 1024
LONGEST_LINE = 64 * MEGABYTE


def line_start(descriptor: int, offset: int) -> int:
    """Where the line that holds the byte at `offset` begins."""
    step = 4096
    while offset > 0:
        begin = max(offset - step, 0)
        if (found := os.pread(descriptor, offset - begin, begin).rfind(b"\n")) >= 0:
            return begin + found + 1
        offset = begin
        step = CHUNK
    return 0


def _line_end(descriptor: int, offset: int, end: int) -> int | None:
    while offset < end and (data := os.pread(descriptor, min(CHUNK, end - offset), offset)):
        if (found := data.find(b"\n")) >= 0:
            return offset + found
        offset += len(data)
    return None


def _one_line(descriptor: int, begin: int, newline: int) -> bytes:
    return os.pread(descriptor, newline - begin, begin) if newline - begin <= LONGEST_LINE else b""


def forwards(descriptor: int, offset: int, end: int) -> Iterator[tuple[int, int, bytes]]:
    """Each line's offset, the next one's, and its bytes. An unfinished last line is held back; a vast one is empty."""
    while offset < end:
        data = os.pread(descriptor, min(CHUNK, end - offset), offset)
        begin = 0
        while (newline := data.find(b"\n", begin)) >= 0:
            yield offset + begin, offset + newline + 1, data[begin:newline]
            begin = newline + 1
        if begin:
            offset += begin
        elif (far := _line_end(descriptor, offset + len(data), end)) is not None:
            yield offset, far + 1, _one_line(descriptor, offset, far)
            offset = far + 1
        else:
            return


def backwards(descriptor: int, end: int, floor: int = 0, needle: bytes = b"") -> Iterator[tuple[int, bytes]]:
    """Whole lines before `end` that hold the needle, newest first, each with its offset. `floor` begins a line."""
    end = line_start(descriptor, end)
    step = CHUNK // 8
    while end > floor:
        begin = max(end - step, floor)
        data = os.pread(descriptor, end - begin, begin)
        first = 0 if begin == floor else data.find(b"\n") + 1
        if first == len(data) or len(data) < end - begin:  # one long line, or the file has shrunk
            begin = line_start(descriptor, begin)
            if needle in (text := _one_line(descriptor, begin, end - 1)):
                yield begin, text
        else:
            stop = len(data) - 1 if needle in data else -1
            while stop >= first:
                start = max(data.rfind(b"\n", first, stop) + 1, first)
                if needle in (text := data[start:stop]):
                    yield begin + start, text
                stop = start - 1
            begin += first
        end = begin
        step = min(step * 2, CHUNK)


def count_between(descriptor: int, begin: int, end: int) -> int:
    return sum(os.pread(descriptor, min(CHUNK, end - at), at).count(b"\n") for at in range(begin, end, CHUNK))
