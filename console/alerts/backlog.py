"""Writes that may block, such as to a paused terminal or a locked journal, kept off the path to an alert."""

import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from console.host.background import keep_running
from console.model.text import masked, safe_line
from console.model.times import iso

MOST_WAITING = 2000


class Backlog:
    """Does jobs in order, on a thread of its own. While it is full, further jobs are dropped."""

    def __init__(self, name: str) -> None:
        self._jobs: queue.Queue[Callable[[], object] | None] = queue.Queue(MOST_WAITING)
        self._closed = threading.Event()
        self._thread = keep_running(name, self._work, self._closed)

    def add(self, job: Callable[[], object]) -> None:
        with suppress(queue.Full):
            self._jobs.put_nowait(job)

    def close(self) -> None:
        """Gives the last jobs a moment."""
        with suppress(queue.Full):
            self._jobs.put_nowait(None)
        self._thread.join(2)
        self._closed.set()

    def _work(self) -> None:
        while job := self._jobs.get():
            job()


class Output(Backlog):
    """The watcher's standard output."""

    def __init__(self) -> None:
        super().__init__("writing to standard output")

    def say(self, message: str) -> None:
        line = f"{iso(time.time())} {safe_line(masked(message), 1000)}\n"
        self.add(lambda: _write(line))


def _write(line: str) -> None:
    """Past Python's buffer, whose lock a blocked write would still hold at exit."""
    with suppress(OSError, ValueError):
        if sys.stdout:
            os.write(sys.stdout.fileno(), line.encode(errors="replace"))
