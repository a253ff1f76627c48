"""A process of our own that performs orders: as a home's owner, or to read a history on another core."""

import os
import subprocess
import sys
from contextlib import suppress

import msgspec

from console.host.host import this_host
from console.model.action import Outcome, Result
from console.model.encoding import as_json
from console.model.settings import Target
from console.model.text import masked, safe_line
from console.probe.interface import Order, Progress
from console.probe.owner import become_owner
from console.probe.reader import HomeReader

_READY = b"ready\n"


class Child:
    """For one thread at a time. A child of root's becomes the owner of the first home that is someone else's."""

    def __init__(self) -> None:
        pipe = subprocess.PIPE
        argv = [sys.executable, "-P", "-m", __name__]
        self._process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT)
        assert self._process.stdin and self._process.stdout
        self._orders = self._process.stdin
        self._replies = self._process.stdout

    def wait_until_ready(self) -> bool:
        return _READY in self._replies

    def perform(self, target: Target, order: Order, progress: Progress) -> Outcome:
        with suppress(BrokenPipeError):
            self._orders.write(as_json((target, order)) + b"\n")
            self._orders.flush()
        said = b""
        for said in self._replies:
            with suppress(msgspec.DecodeError):
                reply = msgspec.json.decode(said, type=Outcome | float)
                if isinstance(reply, Outcome):
                    return reply
                progress(reply)
        last_line = masked(safe_line(said.decode(errors="replace")))
        return Outcome(f"the process that acts as the home's owner gave no answer: {last_line}", Result.UNKNOWN)

    def close(self) -> None:
        """It ends when its orders do, or at its next word if it is in the middle of one."""
        with suppress(BrokenPipeError):
            self._orders.close()
        self._replies.close()
        self._process.wait()


def _say(reply: Outcome | float) -> None:
    sys.stdout.buffer.write(as_json(reply) + b"\n")
    sys.stdout.buffer.flush()


def _serve() -> None:
    os.write(sys.stdout.fileno(), _READY)
    reader = None
    last_target = None
    for line in sys.stdin.buffer:
        target, order = msgspec.json.decode(line, type=tuple[Target, Order])
        if reader is None or target != last_target:
            become_owner(target.home)
            reader = HomeReader(target, this_host())
            last_target = target
        _say(reader.perform(order, _say))


if __name__ == "__main__":
    _serve()
    os._exit(0)  # its parent waits, and tidying up the interpreter is slow
