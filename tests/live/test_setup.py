"""From a fresh home to a watched night and back, with no service manager and with the real systemd."""

import json
import os
import re
import shlex
import signal
from pathlib import Path

import psutil
import pytest

from tests.builders import Server
from tests.live.harness.claude import Claude
from tests.live.harness.isolation import SCRATCH
from tests.live.harness.programs import PRODUCT
from tests.live.harness.replies import bash
from tests.live.harness.waiting import eventually

PAGE = (Path(__file__).parents[2] / "docs/first-night.md").read_text()
UNIT = "engram-console.service"
# There is no logind in a scenario.
LOGINCTL = """#!/bin/sh
case $2 in
    show-user) test -e ~/lingers && echo yes ;;
    enable-linger) touch ~/lingers ;;
    disable-linger) rm ~/lingers ;;
esac
"""


@pytest.fixture
def phone():
    with Server() as server:
        server.address = server.url.replace("http", "json") + "/"
        yield server


def client_of_a_new_user(world):
    """It has not been started, and the product has no settings."""
    ada = Claude(world, "ada", world.operator, world.operator.home / ".claude", loop="plain", terminal="plain")
    world.agents.append(ada)
    world.operator.write(".profile", f"export ANTHROPIC_API_KEY={world.operator.env['ANTHROPIC_API_KEY']}\n")
    return ada


def shorten_the_hold(world):
    """It also holds back a resume, from when a person last typed."""
    path = world.operator.home / ".config/engram-console/config.toml"
    path.write_text(path.read_text().replace("[alerts]\n", '[alerts]\nhold = "1s"\n'))


def our_processes():
    commands = [" ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"])]
    return [command for command in commands if re.search(r"engram-console (watch|loop|probe)", command)]


def crash_and_see_it_resumed(ada):
    session = ada.kill()
    eventually(lambda: "<loop-wake>" in ada.api.prompts[-1], "the watcher's wake")
    ada.wait_for("sleeping")
    assert ada.session_id == session


@pytest.mark.slow
def test_the_first_night_as_its_page_tells_it(world, phone):
    ada = client_of_a_new_user(world)
    settings = world.operator.home / ".claude/settings.json"
    before = settings.read_bytes()
    page = PAGE.replace("ntfy://YOUR-TOPIC", phone.address)
    setup, doctor, report, undo = map(shlex.split, re.findall(r"```sh\nengram-console (.*)\n", page))

    done = world.run(*setup, "--yes")
    assert done.returncode == 0, done.stderr
    assert len(phone.heard) == 1
    ada.launch()
    ada.turn(prompt=re.search(r"^/loop .*", page, re.MULTILINE)[0])
    ada.wait_until(lambda status: status["alert"]["state"] == "none", "the watcher to cover it")
    answer = world.run(*doctor).stdout
    assert answer.endswith("Can I go to bed? Yes.\n"), answer

    shorten_the_hold(world)
    ada.wake(bash("touch pushed"))
    alert = json.loads(eventually(lambda: phone.heard[1:], "an alert")[0]["body"])["message"]
    assert world.operator.run("sh", "-c", alert.splitlines()[-1]).returncode == 0
    ada.wait_for("sleeping")
    assert (ada.cwd / "pushed").exists()

    crash_and_see_it_resumed(ada)
    assert ada.status()["name"] in world.run(*report).stdout

    assert world.run(*undo).returncode == 0
    assert settings.read_bytes() == before
    eventually(lambda: not our_processes(), "our processes to end", 10)
    ada.wait_for("sleeping")


@pytest.mark.slow
def test_systemd_keeps_the_watcher_running_and_a_resumed_client_outlives_it(world, phone):
    world._leave_root()
    ada = client_of_a_new_user(world)
    manager = world.systemd(world.operator)
    world.operator.env["XDG_STATE_HOME"] = str(world.operator.home / '100% "mine"')
    lingers = world.operator.home / "lingers"

    done = world.run("setup", "--yes", "--notify", phone.address, "--auto-revive", "3")
    assert done.returncode == 0, done.stderr + manager.describe()
    assert "sudo loginctl enable-linger operator" in done.stdout
    assert manager.show(UNIT, "UnitFileState") == "enabled"
    world.accounts[0].write(SCRATCH / "bin/loginctl", LOGINCTL, 0o755)
    assert "Turned lingering on" in world.run("setup", "--yes").stdout
    assert lingers.exists()
    assert world.run("setup", "--yes").returncode == 0

    shorten_the_hold(world)
    os.kill(int(manager.show(UNIT, "MainPID")), signal.SIGKILL)
    ada.launch()
    ada.start_loop()
    crash_and_see_it_resumed(ada)
    assert manager.show(UNIT, "NRestarts") == "1"

    assert world.run("setup", "--undo").returncode == 0
    assert manager.show(UNIT, "LoadState") == "not-found"
    assert list(manager.units.rglob("*.service")) == []
    assert not lingers.exists()
    eventually(lambda: not our_processes(), "our processes to end", 10)
    ada.wait_for("sleeping")


def test_a_unit_that_the_user_wrote_is_used_and_never_changed(world):
    world._leave_root()
    manager = world.systemd(world.operator)
    theirs = f"[Service]\nExecStart={PRODUCT} watch --hold 9\n[Install]\nWantedBy=default.target\n"
    manager.write_unit(UNIT, theirs)
    assert "Restarted your own service" in world.run("setup", "--yes").stdout
    assert "Left your own service" in world.run("setup", "--undo").stdout
    assert (manager.units / UNIT).read_text() == theirs
    assert manager.show(UNIT, "ActiveState") == "active"
