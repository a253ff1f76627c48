import json
import signal

import pytest

from tests.builders import PROGRAM, eventually


class Watchers:
    """Starts real watchers, whose alerts go to a file unless a file called `broken` exists."""

    def __init__(self, spawn, folder):
        self._spawn = spawn
        self._folder = folder
        self._inbox = folder / "alerts"
        self._inbox.touch()
        self._log = folder / "watch.log"
        self._log.touch()
        self.broken = folder / "broken"
        self.script = folder / "page me"
        self.script.write_text(f"#!/bin/sh\ntest ! -e {self.broken} && cat >> {self._inbox}\n")
        self.script.chmod(0o755)

    def start(self, *arguments, hold=0, channel=True, **options):
        flags = ["--hold", hold, *(["--exec", f"'{self.script}'"] if channel else []), *arguments]
        with self._log.open("a") as log:
            return self._spawn(PROGRAM, "watch", *map(str, flags), **{"stdout": log, "stderr": log} | options)

    def of(self, agent, *arguments, **options):
        return self.start("--home", agent.home, *arguments, **options)

    def stop(self, watcher):
        watcher.send_signal(signal.SIGTERM)
        assert watcher.wait(60) == 0

    def log(self):
        return self._log.read_text()

    def says(self, words, times=1):
        eventually(lambda: self.log().count(words) >= times)

    def documents(self):
        return [json.loads(line) for line in self._inbox.read_text().split("\n")[:-1]]

    def sent(self):
        return [(each["event"], each["agents"][0]["name"]) for each in self.documents()]

    def sends(self, event, name):
        eventually(lambda: (event, name) in self.sent(), 60)


@pytest.fixture
def watch(spawn, tmp_path):
    return Watchers(spawn, tmp_path)
