"""Every trouble's advice names what mends it."""

import json
import re

import pytest

from console.judge.wording import WORDS
from console.model.verdict import Cause
from tests.builders import configure

# These are mended in systemd, in sudoers or in the network.
BEYOND_A_KEY = {Cause.BRIDGE_DOWN, Cause.BRIDGE_TROUBLE, Cause.UNREADABLE, Cause.UNREACHABLE}


def test_every_cause_has_words():
    assert {cause for _, cause in WORDS} - {None} == set(Cause)


@pytest.mark.parametrize(("state", "cause"), [(state, cause) for state, cause in WORDS if state.troubled])
def test_the_advice_names_an_action_that_has_a_key_or_else_a_command(state, cause):
    words = WORDS[state, cause]
    if cause in BEYOND_A_KEY:
        assert re.search(r"engram-console doctor|watcher\.log", words.advice)
    else:
        assert words.remedy.key
        assert re.search(rf"\b{words.remedy}\b", words.advice, re.IGNORECASE)


@pytest.mark.parametrize(("setting", "key"), [("", "r"), ('keys = { revive = "R" }', "R")])
def test_away_from_the_screen_the_advice_names_the_key_in_force(ada, setting, key):
    ada.forgetful().kill()
    configure(setting)
    assert f"(Key {key}: revive.)" in " ".join(ada.run("status").stdout.split())
    assert json.loads(ada.run("triage", "--json").stdout)["verdict"]["key"] == key


def test_the_advice_names_no_key_for_a_client_that_no_channel_reaches(ada):
    ada.forgetful()
    verdict = ada.status()["verdict"]
    assert verdict["key"] is None
    assert "use its own terminal" in verdict["advice"]
