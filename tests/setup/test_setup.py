"""`setup` with no service manager, or with a stand-in for launchd. The live tests have the real systemd."""

import json
import os
import plistlib
import shutil
import signal
import subprocess
import tomllib
from pathlib import Path

import pytest

from console.config.settings import settings_path
from console.setup.watcher import running_watchers
from tests.builders import PROGRAM, configure, eventually, install, run

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_service_manager(scratch, tmp_path):
    for name in ("systemctl", "launchctl"):
        (tmp_path / "bin" / name).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / "bin" / name).chmod(0o755)
    yield
    run("setup", "--undo")


def address(server):
    return server.url.replace("http", "json") + "/"


def test_it_keeps_what_the_settings_had_and_runs_one_watcher_however_often_it_is_run(ada, server):
    ada.healthy()
    configure(f'# Mine.\r\n[alerts]\r\nhold = "1s"  # quick\r\n\r\n[[agents]]\r\nhome = "{ada.home}"\r\n')
    options = ("setup", "--yes", "--notify", address(server), "--auto-revive", "2")
    done = run(*options)
    assert done.returncode == 0
    assert "A restart of the host will end it" in done.stdout
    assert "✓ a watcher covers it" in done.stdout
    assert "Can I go to bed?" in done.stdout.splitlines()[-1]
    assert address(server) not in done.stdout
    assert len(server.heard) == 1
    saved = Path(settings_path()).read_bytes()
    assert b'hold = "1s"  # quick\r\n' in saved
    assert tomllib.loads(saved.decode())["auto_revive"] == 2
    assert tomllib.loads(saved.decode())["alerts"]["notify"] == [address(server)]

    assert run(*options).returncode == 0
    assert len(running_watchers()) == 1
    assert Path(settings_path()).read_bytes() == saved

    undone = run("setup", "--undo")
    assert running_watchers() == set()
    assert settings_path() in undone.stdout
    assert "journal.db" in undone.stdout
    assert Path(settings_path()).read_bytes() == saved
    assert os.listdir(Path.home() / ".claude") == []


def test_a_step_that_fails_says_what_was_done_and_what_to_do_next():
    done = run("setup", "--yes", "--exec", shutil.which("false"))
    assert done.returncode == 1
    assert "alerts.exec failed: it exited 1" in done.stderr
    assert "Done: Add our hooks" in done.stderr
    assert "Not done: Start the watcher" in done.stderr
    assert "run `engram-console setup` again" in done.stderr
    assert not os.path.exists(settings_path())


def test_an_interruption_says_what_was_done_and_what_was_not(spawn, server):
    server.delay = 20
    command = (PROGRAM, "setup", "--yes", "--notify", server.url)
    setup = spawn(*command, stderr=subprocess.PIPE, text=True)
    eventually(lambda: server.heard)
    setup.send_signal(signal.SIGINT)
    said = setup.stderr.read()
    assert setup.wait() == 1
    assert "Send a test alert: you interrupted it" in said
    assert "Done: Add our hooks" in said
    assert "Not done: Start the watcher" in said


def test_it_names_the_programs_that_a_night_needs_and_this_host_lacks(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    (tmp_path / "bin/claude").unlink()
    done = run("setup", "--yes")
    assert done.returncode == 0
    assert "Claude Code is not on your PATH" in done.stdout
    assert "tmux is not installed" in done.stdout
    assert settings_path() not in run("setup", "--undo").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["setup"], "give --yes"),
        (["--read-only", "setup", "--yes"], "--read-only"),
        (["setup", "--yes", "--notify", "my phone"], "not an address"),
        (["setup", "--yes", "--exec", "./missing"], "not a program"),
        (["setup", "--yes", "--exec", "say 'it"], "quotation"),
        (["setup", "--undo", "--auto-revive", "0"], "only --yes"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_changed(arguments, cause):
    done = run(*arguments)
    assert done.returncode != 0
    assert cause in done.stderr
    assert os.listdir(Path.home()) == []


def test_the_first_run_offers_it_and_it_asks_for_what_it_needs(tmux, server):
    pane = tmux.open(PROGRAM, then='echo "exit $?"; sleep 60')
    tmux.sees(pane, "setup installs the hooks")
    tmux.press(pane, "S")
    for question, answer in [("Address", "my phone"), ("not an address", address(server)), ("Tries a day", "")]:
        tmux.sees(pane, question)
        tmux.press(pane, answer, "Enter")
    tmux.sees(pane, "Go ahead?")
    assert not (Path.home() / ".claude").exists()
    tmux.press(pane, "Enter")
    eventually(running_watchers)
    tmux.sees(pane, "exit 0")
    assert "Can I go to bed? No" in tmux.screen(pane)
    written = tomllib.loads(Path(settings_path()).read_text())
    assert written == {"auto_revive": 3, "alerts": {"notify": [address(server)]}}
    assert "test" in json.loads(server.heard[0]["body"])["title"].lower()


def test_a_launchd_agent_takes_the_place_of_a_detached_watcher():
    assert "No alert can reach you" in run("setup", "--yes").stdout
    install("launchctl.py", "launchctl")
    for _ in range(2):
        assert "never been tested on a Mac" in run("setup", "--yes").stdout
    eventually(lambda: running_watchers() == {int((Path.home() / "launchd-job").read_text())})
    (path,) = (Path.home() / "Library/LaunchAgents").iterdir()
    assert path.name == plistlib.loads(path.read_bytes())["Label"] + ".plist"
    run("setup", "--undo")
    assert not path.exists()
    eventually(lambda: not running_watchers())
