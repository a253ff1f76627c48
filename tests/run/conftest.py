import json
import os
import subprocess
from pathlib import Path

import psutil
import pytest

from console.config.settings import runs_folder
from console.host.host import this_host
from console.kinds.registry import judge
from console.model.memory import Memory
from console.model.settings import AgentSettings, Limits, Target
from console.probe.reader import HomeReader
from tests.builders import PROGRAM, eventually, state_of


class Runs:
    """Real wrappers, started in a folder of their own, and the verdicts on them."""

    def __init__(self, folder, spawn):
        self.folder = folder
        self.home = Path(runs_folder())
        self._spawn = spawn

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return self._spawn(PROGRAM, "run", *map(str, arguments), cwd=self.folder, **pipes | options)

    def script(self, body, *options, name="tests", **more):
        return self.start("--name", name, *options, "--", "sh", "-c", body, **more)

    def statuses(self):
        host = this_host()
        seen = HomeReader(Target(str(self.home)), host).look()
        return {each.name: judge(each, Memory(), AgentSettings(), Limits(), host.now()) for each in seen}

    def wait_for(self, state, name="tests"):
        def reached():
            status = self.statuses().get(name)
            return status if status and state_of(status) == state else None

        return eventually(reached)

    def lines(self, name):
        path = self.folder / name
        return path.read_text().split("\n")[:-1] if path.exists() else []

    def processes(self, name, count):
        """Those whose pids the command has written to this file."""
        eventually(lambda: len(self.lines(name)) >= count)
        return [psutil.Process(int(pid)) for pid in self.lines(name)]

    def stop_restarted_wrappers(self):
        for status in self.statuses().values():
            if status.client and status.client.pid != os.getpid():
                psutil.Process(status.client.pid).kill()

    def start_record(self, name="tests"):
        return json.loads((self.home / name / "start.json").read_text())


@pytest.fixture
def runs(tmp_path, spawn):
    (tmp_path / "shop").mkdir()
    made = Runs(tmp_path / "shop", spawn)
    yield made
    made.stop_restarted_wrappers()
