"""The record that the SessionStart hook keeps of how a client was started."""

import json
import os
import shutil
import stat
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from console.loop.session_start import record_start
from console.sources.claude.folders import record_path
from console.sources.claude.sessions.launch import recorded_launch
from tests.builders import eventually


@pytest.fixture
def start(tmp_path, spawn, monkeypatch):
    """Starts a stand-in for the client, and runs the hook for it. Returns the path of the record."""
    program = tmp_path / "claude"
    program.symlink_to(shutil.which("sh"))
    for folder in ("sessions", "projects/work"):
        (tmp_path / folder).mkdir(parents=True)

    def started(session, *options, entry_delay=0, **entry):
        argv = (program, "-c", "read line", "Start the loop", *options)
        client = spawn(*argv, stdin=subprocess.PIPE, env={"ANTHROPIC_AUTH_TOKEN": "made-up"})
        eventually(lambda: "-c" in psutil.Process(client.pid).cmdline())
        text = json.dumps({"cwd": "/work", "startedAt": 1000} | entry)
        threading.Timer(entry_delay, (tmp_path / f"sessions/{client.pid}.json").write_text, [text]).start()
        monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
        monkeypatch.setenv("CLAUDE_PID", str(client.pid))
        transcript = f"{tmp_path}/projects/work/{session}.jsonl"
        record_start({"hook_event_name": "SessionStart", "session_id": session, "transcript_path": transcript})
        return Path(record_path(str(tmp_path), session))

    return started


def test_a_record_is_private_and_has_the_options_and_the_names_of_variables(start, tmp_path):
    path = start("one", "--tools", "")
    launch = recorded_launch(str(tmp_path), "one")
    assert launch.options == ("--tools", "")
    assert launch.variables == ("ANTHROPIC_AUTH_TOKEN",)
    assert "made-up" not in path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_start_is_recorded_though_the_client_registers_after_the_hook_has_begun(start):
    assert start("one", entry_delay=0.1).exists()


def test_a_script_that_borrows_the_session_leaves_its_record_alone(start, tmp_path):
    start("one", "--restricted")
    start("one", "--allowedTools", "Bash", entrypoint="sdk-cli")
    assert recorded_launch(str(tmp_path), "one").options == ("--restricted",)


def test_an_old_record_goes_unless_its_session_is_still_written(start, tmp_path):
    finished = start("finished")
    running = start("running")
    (tmp_path / "projects/work/running.jsonl").touch()
    for path in finished.parent.iterdir():
        os.utime(path, (0, 0))
    start("new")
    assert not finished.exists()
    assert running.exists()


@pytest.mark.parametrize("damage", ["", "[]", '{"options": 7}'])
def test_a_damaged_record_is_no_record(start, tmp_path, damage):
    start("one").write_text(damage)
    assert recorded_launch(str(tmp_path), "one") is None


def test_it_loads_nothing_that_would_slow_every_session():
    script = "import sys, console.loop.session_start; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"msgspec", "psutil", "click", "console.model"}.intersection(loaded)
