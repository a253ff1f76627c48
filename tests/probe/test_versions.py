"""A console and a probe of different protocols refuse each other, and say which of them to upgrade."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.builders import PROGRAM, STANDINS, configure, install, run


@pytest.fixture(scope="module", params=["9ce814f", "76f20f9"])
def released(request, tmp_path_factory):
    """The command that runs a release which speaks protocol 1."""
    command = ["git", "archive", request.param, "console", "widgets"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the git history")
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return [sys.executable, str(STANDINS / "released.py"), str(folder)]


def reach(agent, program):
    install("ssh.py", "ssh")
    configure(f'[[agents]]\nhome = "{agent.target}"\nhost = "build"\nprobe = {json.dumps(program)}')


def verdict_in(status):
    (agent,) = json.loads(status.stdout)["agents"]
    return agent["verdict"]


def test_an_older_probe_makes_its_agents_unknown_and_the_message_says_where_to_upgrade(ada, released):
    ada.healthy()
    reach(ada, released)
    verdict = verdict_in(run("status", "--json"))
    assert verdict["state"] == "unknown"
    assert "The probe for build speaks an older protocol" in verdict["summary"]
    assert "there with `pip install --upgrade`" in verdict["summary"]


def test_no_action_goes_through_an_older_probe(ada, released):
    ada.forgetful()
    reach(ada, released)
    assert run("end", "--yes").returncode == 1
    assert (ada.home / "loop-mode.json").exists()


def test_an_older_console_is_told_to_upgrade_and_changes_nothing(ada, released):
    def older(*arguments):
        return subprocess.run([*released, *arguments], capture_output=True, text=True, timeout=60)

    ada.forgetful()
    reach(ada, [PROGRAM])
    verdict = verdict_in(older("status", "--json"))
    assert verdict["state"] == "unknown"
    assert "upgrade this engram-console" in verdict["summary"]
    assert older("end", "--yes").returncode == 1
    assert (ada.home / "loop-mode.json").exists()
