"""A round's output: passed on to the terminal as it comes, with its end kept for the console."""

import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import IO

from console.host.background import run_once
from console.loop.run.secrets import Secrets
from console.model.text import last_paragraphs, masked
from console.sources.run.source import LONGEST_OUTPUT

_KEPT_BYTES = 8 * LONGEST_OUTPUT  # so that a secret which begins before the last lines is still known for one
_DRAINING = 2  # seconds, for which a daemon that has kept the pipe may hold the round up


class Output:
    """Each stream has a thread, so a terminal that takes no more holds up the command and not its timeout."""

    def __init__(self, secrets: Secrets) -> None:
        self.length = 0  # of all that came
        self._secrets = secrets
        self._end = b""
        self._lock = threading.Lock()
        self._relays: list[Future[None]] = []
        self._passing_on = 0  # how many of them are in a write

    def relay(self, pipe: IO[bytes], descriptor: int) -> None:
        self._relays.append(run_once("passing on a round's output", partial(self._relay, pipe, descriptor)))

    def _relay(self, pipe: IO[bytes], descriptor: int) -> None:
        with pipe:
            while data := os.read(pipe.fileno(), 1 << 16):
                with self._lock:
                    self._end = (self._end + data)[-_KEPT_BYTES:]
                    self.length += len(data)
                    self._passing_on += 1
                _write_all(descriptor, data)
                with self._lock:
                    self._passing_on -= 1

    def is_drained(self, since: float) -> bool:
        """Whether all that the command wrote before it ended, at that monotonic time, has been passed on."""
        if all(relay.done() for relay in self._relays):
            return True
        return time.monotonic() - since > _DRAINING and not self._passing_on

    def last_lines(self, *, is_complete: bool) -> str:
        """Masked. A line that is still being written is left out, since half a secret cannot be told for one."""
        text = self._end.decode(errors="replace").replace("\r\n", "\n")
        if not is_complete:
            text = text[: max(text.rfind("\n"), text.rfind("\r"), 0)]
        as_drawn = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))  # a progress bar, once
        return masked(last_paragraphs(self._secrets.without_known("\n".join(as_drawn)), LONGEST_OUTPUT))


def _write_all(descriptor: int, data: bytes) -> None:
    """The work goes on though nobody reads its output."""
    with suppress(OSError):
        while data:
            data = data[os.write(descriptor, data) :]
