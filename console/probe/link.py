"""One connection to a probe: a child process, with lines going each way."""

import os
import selectors
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue

from console.host import background
from console.host.pauses import running_time
from console.model.base import Refusal
from console.model.text import masked, safe_line
from console.probe import protocol

FIRST_ANSWER = 12


def _finished_lines(buffer: bytearray, data: bytes) -> list[bytes]:
    """Adds the data to the buffer, and takes out each whole line. Raises Refusal if one is too long."""
    if len(buffer) > protocol.LONGEST_MESSAGE:
        raise Refusal(f"sent a line of over {protocol.LONGEST_MESSAGE >> 20} MB")
    buffer += data
    if b"\n" not in data:
        return []
    *finished, rest = bytes(buffer).split(b"\n")
    buffer[:] = rest
    return finished


class Link:
    def __init__(self, command: tuple[str, ...]) -> None:
        """Raises OSError if the command cannot be started."""
        self.greeted = False  # set by the caller, once the probe has said hello
        pipe = subprocess.PIPE
        # A session of its own, so that neither ssh nor sudo can prompt on the console's terminal.
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, cwd="/", start_new_session=True)
        self._outgoing: SimpleQueue[bytes | None] = SimpleQueue()
        self._errors = b""
        self._hung_up = threading.Event()
        background.run_once("writing to a probe", self._write).add_done_callback(lambda _: self.hang_up())

    @property
    def last_error(self) -> str:
        """The last line of its standard error."""
        return masked(safe_line(self._errors.decode(errors="replace").strip().rpartition("\n")[2]))

    def send(self, data: bytes) -> None:
        self._outgoing.put(data)

    def hang_up(self) -> None:
        self._hung_up.set()
        self._outgoing.put(None)
        with suppress(OSError):  # sudo is not ours to signal; the end of its stdin stops the probe
            self._child.terminate()

    def close(self) -> None:
        """For the thread that reads."""
        self.hang_up()
        for stream in (self._child.stdout, self._child.stderr):
            assert stream
            stream.close()
        background.run_once("ending a probe", self._reap)

    def lines(self) -> Iterator[bytes]:
        """Until it ends. Raises Refusal if it falls silent or floods."""
        output = self._child.stdout
        errors = self._child.stderr
        assert output and errors
        buffer = bytearray()
        deadline = running_time() + FIRST_ANSWER
        with selectors.DefaultSelector() as selector:
            selector.register(output, selectors.EVENT_READ)
            selector.register(errors, selectors.EVENT_READ)
            while selector.get_map():
                if (left := deadline - running_time()) <= 0:
                    if output not in selector.get_map() or self._hung_up.is_set():
                        return
                    raise Refusal(f"has been silent for {protocol.SILENCE if self.greeted else FIRST_ANSWER} s")
                for key, _ in selector.select(min(left, 2)):
                    if not (data := os.read(key.fd, 1 << 16)):
                        selector.unregister(key.fileobj)
                        if key.fileobj is output:
                            deadline = min(deadline, running_time() + 0.5)  # a moment for its last error
                    elif key.fileobj is errors:
                        self._errors = (self._errors + data)[-2000:]
                    elif finished := _finished_lines(buffer, data):
                        yield from finished
                        if self.greeted:
                            deadline = running_time() + protocol.SILENCE

    def _write(self) -> None:
        """On a thread of its own, since a probe that has stopped reading would block the writer."""
        assert self._child.stdin
        with suppress(OSError), self._child.stdin as stream:
            while data := self._outgoing.get():
                stream.write(data)
                stream.flush()

    def _reap(self) -> None:
        try:
            self._child.wait(5)
        except subprocess.TimeoutExpired:
            with suppress(OSError):
                self._child.kill()
            self._child.wait()
