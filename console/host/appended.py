"""Following a file that grows at its end, so that a look costs only what is new."""

import os
from collections import deque
from collections.abc import Iterator
from itertools import islice

from console.host import lines
from console.host.files import MEGABYTE, Look, failure, opened, reason

_COMPARED = 256


class Bookmark:
    """How far a file has been read."""

    def __init__(self) -> None:
        self._inode: int | None = None
        self._offset = 0
        self._before = b""

    @property
    def offset(self) -> int:
        return self._offset

    def _bytes_before(self, descriptor: int) -> bytes:
        length = min(self._offset, _COMPARED)
        return os.pread(descriptor, length, self._offset - length)

    def holds(self, descriptor: int, info: os.stat_result) -> bool:
        """Whether this is still the file that we read, and not one that was trimmed, rewritten or replaced."""
        return info.st_ino == self._inode and self._bytes_before(descriptor) == self._before

    def move_to(self, descriptor: int, info: os.stat_result, offset: int) -> None:
        self._inode = info.st_ino
        self._offset = offset
        self._before = self._bytes_before(descriptor)

    def new_lines(self, descriptor: int, info: os.stat_result) -> Iterator[tuple[int, bytes]]:
        """Each whole line past the bookmark, with its offset. The bookmark moves on."""
        try:
            for offset, following, data in lines.forwards(descriptor, self._offset, info.st_size):
                self._offset = following
                yield offset, data
        finally:
            self._before = self._bytes_before(descriptor)


class Tail:
    """The newest lines of a log that hold a needle. The first read goes back no further than `reach` bytes."""

    def __init__(self, needle: bytes, most: int, reach: int = MEGABYTE) -> None:
        self.needle = needle
        self._reach = reach
        self._bookmark = Bookmark()
        self._kept: deque[bytes] = deque(maxlen=most)

    def read(self, look: Look, path: str) -> list[bytes]:
        """Newest first."""
        look.watch(path)
        try:
            with opened(path) as (descriptor, info):
                if self._bookmark.holds(descriptor, info):
                    added = self._bookmark.new_lines(descriptor, info)
                    self._kept.extend(data for _, data in added if self.needle in data)
                else:
                    self._start_over(descriptor, info)
        except (OSError, ValueError) as error:
            look.note(path, failure(error), reason(error))
            return []
        return list(reversed(self._kept))

    def _start_over(self, descriptor: int, info: os.stat_result) -> None:
        end = lines.line_start(descriptor, info.st_size)
        floor = lines.line_start(descriptor, max(end - self._reach, 0))
        found = islice(lines.backwards(descriptor, end, floor, self.needle), self._kept.maxlen)
        self._kept.clear()
        self._kept.extendleft(data for _, data in found)
        self._bookmark.move_to(descriptor, info, end)
