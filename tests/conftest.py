"""Every test runs with a scratch HOME and XDG folders, in UTC, and never finds a real `engram`."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.builders import Agent, Server, Tmux
from tests.signals import let_children_heed_signals

let_children_heed_signals()

# The tests start the program hundreds of times, and would compile it each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

_QUIET = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_QUIET)
settings.register_profile("fuzz", max_examples=8000, **_QUIET)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "operator").mkdir()
    (tmp_path / "bin").mkdir()
    for name in (
        "ENGRAM_HOME",
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "CODEX_SQLITE_HOME",
        "CODEX_THREAD_ID",
        "TMUX",
        "COLUMNS",
        "LINES",
        "NO_COLOR",
        "ENGRAM_SESSION_ROLE",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_PID",
    ):
        monkeypatch.delenv(name, raising=False)
    kept = [folder for folder in os.get_exec_path() if not os.path.exists(f"{folder}/engram")]
    for client in ("claude", "codex"):
        (tmp_path / "bin" / client).symlink_to(shutil.which("false"))  # so that no test starts a real one
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), *kept]))
    monkeypatch.setenv("HOME", str(tmp_path / "operator"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "operator/config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "operator/state"))
    monkeypatch.setenv("TMUX_TMPDIR", str(tmp_path))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setattr("console.config.discovery.GROUP", "no-such-group")
    monkeypatch.setattr("console.host.background._failures", {})
    time.tzset()


def _wait_until_it_can_be_read(child):
    """Linux lets Popen return a moment before /proc has the new program's arguments and environment."""
    environment = Path(f"/proc/{child.pid}/environ")
    with suppress(OSError):
        while child.poll() is None and not environment.read_bytes():
            time.sleep(0.001)


@pytest.fixture
def spawn():
    """Starts processes, and stops them after the test."""
    children = []

    def start(*argv, **options):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        children.append(subprocess.Popen(argv or ("sleep", "600"), **quiet | options))
        _wait_until_it_can_be_read(children[-1])
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.communicate() if child.stdin is None or not child.stdin.closed else child.wait()


@pytest.fixture
def agents(tmp_path, spawn):
    return lambda folder, **options: Agent(tmp_path / folder, spawn, **options)


@pytest.fixture
def ada(agents):
    return agents("ada")


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def tmux():
    with Tmux() as running:
        yield running
