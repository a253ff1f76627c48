import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import get_args

import pytest
from click.testing import CliRunner

from console.cli.root import root
from console.kinds.registry import KINDS, Registration, every_kind
from console.model.action import ReadTurns, Request
from tests.kinds import toy

ALL = [*every_kind(), toy.KIND]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "pulse", Registration("tests.kinds.toy", toy.is_pulse_home))
    home = tmp_path / "toy"
    home.mkdir()
    (home / "pulse.conf").touch()
    (home / "pulse").touch()
    return home


def command(home, *words):
    return CliRunner().invoke(root, [*words, "--home", str(home)], catch_exceptions=False)


def agent_in(home):
    return json.loads(command(home, "status", "--json").stdout)["agents"][0]


def stop_beating(home):
    an_hour_ago = time.time() - 3600
    os.utime(home / "pulse", (an_hour_ago, an_hour_ago))


def test_a_registered_kind_is_found_and_judged_by_its_own_rules(home):
    assert agent_in(home)["kind"] == "pulse"
    assert agent_in(home)["verdict"]["state"] == "sleeping"
    stop_beating(home)
    assert agent_in(home)["verdict"]["state"] == "dead"


def test_it_is_in_triage_and_the_report(home):
    stop_beating(home)
    assert "dead" in command(home, "triage").stdout
    assert json.loads(command(home, "report", "--json").stdout)["agents"][0]["name"] == "toy"


def test_it_has_its_own_actions_and_refuses_the_others(home):
    stop_beating(home)
    assert "a loop of kind pulse has no client" in command(home, "revive", "--yes").output
    assert command(home, "end", "--yes").exit_code == 0
    assert not (home / "pulse").exists()


@pytest.mark.parametrize("kind", ALL, ids=lambda kind: kind.name)
def test_a_kind_has_handlers_for_just_the_actions_that_it_offers(kind):
    offered = {request.action for request in get_args(Request) if not kind.lacks(request.action)}
    assert {request.action for request in get_args(Request) if kind.handler_of(request)} == offered


def test_each_kind_is_listed_under_its_own_name():
    assert [kind.name for kind in every_kind()] == list(KINDS)


def test_every_request_is_handled_for_some_kind():
    handled = {request for kind in every_kind() for request in get_args(Request) if kind.handler_of(request)}
    assert handled == set(get_args(Request)) - {ReadTurns}  # which the home's reader answers itself


@pytest.mark.slow
def test_the_type_checker_names_what_a_kind_lacks(tmp_path):
    source = Path(toy.__file__).read_text()
    lacking = tmp_path / "lacking.py"
    lacking.write_text(source.replace("    left_to_a_person=None,\n", "").replace("        say=NO_CLIENT,\n", ""))
    said = subprocess.run([sys.executable, "-m", "mypy", lacking], capture_output=True, text=True).stdout
    assert 'Missing named argument "left_to_a_person" for "LoopKind"' in said
    assert 'Missing named argument "say" for "Support"' in said
    assert "Found 2 errors" in said
