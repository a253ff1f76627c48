"""A Ralph loop."""

import json

import pytest

from console.kinds.registry import next_try
from console.model.settings import AgentSettings
from tests.builders import PROGRAM, configure, install, run, state_of

STATE = """---
active: true
iteration: 2
session_id: 5e55
max_iterations: 30
completion_promise: "It says "done""
started_at: "{started}"
---

Fix the tests.
---
All of them.
"""


@pytest.fixture
def file(ada):
    return ada.write(ada.login / "work/.claude/ralph-loop.local.md", STATE.format(started=ada.iso(-3000)), at=-900)


@pytest.fixture
def session(ada, file):
    ada.target = ada.client
    session = ada.session(in_engram=False, name="5e55")
    session.scribe._cwd = str(ada.login / "work")
    session.typed(-3000, "/ralph-loop Fix the tests.").reply(-900, {"type": "text", "text": "Done?"}, "end_turn")
    session.user(-900, "Stop hook feedback:\nFix the tests.", isMeta=True)
    return hook_said(session, -900, "hook_system_message", content="Ralph iteration 2")


def hook_said(session, at, kind, **fields):
    return session.add(at, "attachment", attachment={"type": kind, "hookEvent": "Stop"} | fields)


def test_a_busy_session_is_well_and_shows_its_round(ada, session):
    session.live("busy")
    agent = ada.status()
    assert agent["kind"] == "ralph"
    assert agent["verdict"]["state"] == "working"
    assert agent["goal"]["round"] == 2
    assert agent["goal"]["max_rounds"] == 30


def test_a_session_with_no_record_yet_is_not_called_unreadable(ada, session):
    session.live("busy")
    session.path.write_text("")
    assert json.loads(ada.run("status", "--json").stdout)["agents"] == []


def capped(session):
    session.add(-300, "system", subtype="informational", content="A hook blocked the turn from ending 9 times")
    session.add(-300, "system", subtype="turn_duration").live()


DEATHS = {
    "dead/wake-cancelled": lambda session: session.user(-300, "[Request interrupted by user]").live(),
    "dead/api-error": lambda session: session.failed(-300, "server_error", "API Error: 500").live(),
    "dead/no-rearm": lambda session: session.ended(-300).add(-300, "system", subtype="stop_hook_summary").live(),
    "dead/process-gone": lambda session: session.live("busy").kill(),
    "dead/wake-lost": lambda session: session.live(began=-100),
    "stuck/no-progress": capped,
}


@pytest.mark.parametrize("verdict", DEATHS)
def test_its_file_still_says_active_after_every_death(ada, session, verdict):
    DEATHS[verdict](session)
    assert state_of(ada.judged()) == verdict


def test_empty_rounds_in_which_it_waits_for_a_subagent_are_no_trouble(ada, session):
    capped(session.fairy(-400, "a1", "reviewer"))
    session.live("busy")
    assert state_of(ada.judged()) == "on-call"


def test_clear_strands_it_and_the_watcher_leaves_that_alone(ada, session):
    session.user(-300, "[Request interrupted by user]").live().clear(-200).live(cwd=str(ada.login / "work"))
    status = ada.judged()
    assert "new id" in status.verdict.summary
    assert next_try(status, AgentSettings(auto_revive=3), ada.now).at is None


@pytest.mark.parametrize(
    ("output", "verdict", "words"),
    [
        ({"stdout": "Ralph loop: Detected <promise>DONE</promise>"}, "off", "completion promise in round 2"),
        ({"stdout": "Ralph loop: Max iterations (2) reached."}, "off", "used up its 2 rounds"),
        ({"stderr": "Ralph loop: No transcript\n Ralph loop is stopping."}, "dead/no-rearm", "“No transcript”"),
        ({}, "off", "cancelled"),
    ],
)
def test_once_its_file_is_gone_the_hooks_last_words_say_how_it_ended(ada, session, file, output, verdict, words):
    file.unlink()
    hook_said(session.ended(-300), -300, "hook_success", **output).live()
    assert state_of(ada.judged()) == verdict
    assert words in ada.judged().verdict.summary


def test_it_is_not_called_cancelled_while_the_hook_that_deleted_its_file_runs(ada, session, file):
    session.reply(-1, {"type": "text", "text": "<promise>DONE</promise>"}, "end_turn").live("busy")
    file.unlink()
    assert state_of(ada.judged()) == "stopping"


def test_another_session_in_its_folder_is_no_loop(ada, session):
    session.live("busy")
    ada.session(in_engram=False).typed(-60, "Hello.").ended(-50).live(cwd=str(ada.login / "work"))
    assert ada.judged().seen.member == "5e55"


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "by hand": lambda text: ("\n" + text.replace(": 30", ":  '30'  # enough").replace("---\na", "--- \na")).encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_state_file_as_people_save_it_reads_like_a_clean_one(ada, session, file, how):
    session.live("busy")
    clean = ada.judged().seen.ralph
    ada.write(file, SAVED[how](file.read_text()), at=-900)
    assert ada.judged().seen.ralph == clean
    assert clean.promise == 'It says "done"'
    assert clean.prompt == "Fix the tests.\n---\nAll of them."


def test_a_file_that_names_no_session_is_that_of_the_one_that_shows_its_rounds(ada, session, file):
    file.write_text(file.read_text().replace("session_id: 5e55\n", ""))
    session.ended(-300).add(-300, "system", subtype="stop_hook_summary").live(cwd=str(ada.login / "work"))
    ada.session(in_engram=False).typed(-60, "Hello.").ended(-50).live(cwd=str(ada.login / "work"))
    assert state_of(ada.judged()) == "dead/no-rearm"


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "empty"),
        (b"\x80\x81 not text", "neither UTF-8"),
        (b"---\niteration: 2\n", "two lines of ---"),
        (b"---\niteration: two\nmax_iterations: 3\n---\nGo.", "iteration is “two”"),
    ],
)
def test_a_bad_state_file_is_named_with_its_fault(ada, session, file, content, why):
    file.write_bytes(content)
    session.live("busy")
    assert state_of(ada.judged()) == "unknown/unreadable"
    assert why in ada.judged().verdict.summary


def test_end_removes_the_file_and_undo_brings_it_back(ada, session, file):
    content = file.read_bytes()
    session.live("busy")
    assert ada.run("end", "--yes").returncode == 0
    assert not file.exists()
    assert ada.status()["verdict"]["state"] == "stopping"
    assert ada.run("end", "--undo").returncode == 0
    assert file.read_bytes() == content
    assert ada.status()["verdict"]["state"] == "working"


def test_a_second_end_takes_it_off_the_list(ada, session):
    session.live("busy").kill()
    ada.run("end", "--yes")
    assert ada.status()["verdict"]["state"] == "off"
    ada.run("end", "--yes")
    assert json.loads(ada.run("status", "--json").stdout)["agents"] == []


def test_it_is_seen_and_ended_through_a_probe(ada, session, file):
    session.failed(-300, "server_error", "API Error: 500").live()
    install("ssh.py", "ssh")
    configure(f'[[agents]]\nhome = "{ada.client}"\nhost = "build"\nprobe = ["{PROGRAM}"]')
    (agent,) = json.loads(run("status", "--json").stdout)["agents"]
    assert agent["verdict"]["cause"] == "api-error"
    assert agent["goal"]["max_rounds"] == 30
    assert run("end", "--yes").returncode == 0
    assert not file.exists()
