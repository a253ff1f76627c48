"""Standard streams that may be closed or full. A command goes on to its end, and only then says so."""

import io
import os
import sys
from typing import Any


class Output(io.FileIO):
    """Keeps the error of a write in place of raising it."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = error
            return len(data)


def _text(output: Output, old: Any) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BufferedWriter(output), old and old.encoding, "replace", line_buffering=True)


def guard() -> Output:
    """Returns standard output. A closed stream's number is taken, or the next file that we open would get its text."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.open(os.devnull, os.O_RDONLY)  # it gets the lowest free number, and writing to it fails
    output = Output(1, "w", closefd=False)
    sys.stdin = sys.stdin or io.TextIOWrapper(io.FileIO(0, closefd=False))
    sys.stdout = _text(output, sys.stdout)
    sys.stderr = _text(Output(2, "w", closefd=False), sys.stderr)
    return output
