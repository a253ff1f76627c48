"""The programs that are measured, and the words by which we know that each has drawn its first frame."""

import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from tests.bench.terminal import Terminal
from tests.builders import PROGRAM

PANELS = ("nothing armed", "wakes go ahead")


class Program(NamedTuple):
    argv: list
    environment: dict[str, str]
    words: tuple[str, ...]

    def open(self):
        return Terminal(self.argv, self.environment)

    def seconds(self):
        with self.open() as terminal:
            return terminal.wait(*self.words)


class Command(NamedTuple):
    argv: list
    environment: dict[str, str]
    stdin: str = ""
    exit_code: int = 0

    def output(self):
        done = subprocess.run(self.argv, env=self.environment, input=self.stdin, capture_output=True, text=True)
        assert done.returncode == self.exit_code, done.stderr
        assert not done.stderr, done.stderr
        return done.stdout

    def seconds(self):
        began = time.perf_counter()
        self.output()
        return time.perf_counter() - began


def bare_app(fixtures):
    """On the interpreter and the Textual that ours has."""
    argv = [Path(PROGRAM).with_name("python"), Path(__file__).with_name("bare.py")]
    return Program(argv, fixtures.operator([]), ("ticking",))


def console(fleet):
    """Its first useful frame has every agent's verdict in the tally, and the panels."""
    return Program([PROGRAM], fleet.environment, (fleet.tally, *PANELS))


def watcher(fixtures, homes):
    environment = fixtures.operator(homes)
    argv = [PROGRAM, "watch", "--exec", "true", "--metrics-file", f"{environment['HOME']}/metrics.prom"]
    return Program(argv, environment, (f"sending alerts for {len(homes):,} of",))
