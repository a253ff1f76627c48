import json

import pytest

from tests.builders import configure, run, tree

WRITERS = [
    "loop start --topic x",
    "loop set state 1",
    "loop wait review --for 5m",
    "loop wait --clear",
    "loop end",
    "loop hook --install",
    "agents add wren --host box",
    "agents remove ada",
    "mode user",
    "end --yes",
    "steward clear",
]


@pytest.fixture
def untouched(ada, monkeypatch):
    """A loop past its end, so that even entering it would write."""
    ada.marker(end_at=ada.iso(-1))
    settings = configure(f'[[agents]]\nname = "ada"\nhome = "{ada.home}"\n')
    monkeypatch.setenv("ENGRAM_HOME", str(ada.home))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(ada.client))
    before = tree(ada.login, settings.parent)
    return lambda: tree(ada.login, settings.parent) == before


@pytest.mark.parametrize("command", WRITERS)
def test_a_command_that_writes_is_refused(untouched, command):
    done = run("--read-only", *command.split())
    assert done.returncode == 1
    assert "read-only" in done.stderr
    assert untouched()


def test_enter_answers_and_leaves_the_marker(untouched):
    assert run("--read-only", "loop", "enter").stdout == "stop past-end\n"
    assert untouched()


def test_the_hook_does_nothing_and_blocks_nothing(untouched):
    payload = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "Hello."})
    assert run("--read-only", "loop", "hook", stdin=payload).returncode == 0
    assert untouched()


def test_a_probe_takes_the_flag_before_its_name_too():
    hello = json.loads(run("--read-only", "probe").stdout.splitlines()[0])
    assert hello["read_only"] is True
