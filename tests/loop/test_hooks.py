"""Our hooks speak to a loop's owner, and no other session notices them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from console.model.check_in import CHECK_IN
from tests.builders import PROGRAM, PROMPT, run
from tests.loop.test_loop import WAKE, hook


def chat(ada):
    session = ada.session(began=-30, in_engram=False).typed(-20, "Hello.").ended(-19).live()
    hook(ada, session, "SessionStart", source="resume")
    return session


def stop(ada, session):
    return hook(ada, session, "Stop", session_crons=[])


def test_the_guard_asks_the_check_in_and_says_how_to_end_the_loop(ada):
    reason = stop(ada, ada.forgetful())["reason"]
    assert reason.startswith(CHECK_IN)
    assert "engram-console loop end" in reason


def test_a_chat_beside_a_crashed_loop_is_left_alone_until_it_takes_the_loop_up(ada):
    ada.healthy().kill()
    session = chat(ada)
    assert stop(ada, session) == {}
    assert not (ada.home / ".loop-arm-nudge-last-fire.json").exists()
    hook(ada, session, "UserPromptSubmit", prompt=PROMPT)
    assert stop(ada, session.typed(-9, PROMPT).ended(-8))["decision"] == "block"


def test_a_session_that_only_could_be_the_loop_is_left_alone(ada):
    ada.marker()
    assert stop(ada, chat(ada)) == {}


def test_another_loop_is_not_nudged(ada):
    ada.healthy()
    other = chat(ada)
    crons = [WAKE[0] | {"prompt": "/loop check"}]
    for at in (-9, -6, -3):
        assert hook(ada, other.cycle(at, prompt="/loop check"), "Stop", session_crons=crons) == {}


@pytest.mark.parametrize("change", ["clear", "branch"])
def test_the_guard_follows_the_owner_to_its_new_session(ada, change):
    new = getattr(ada.forgetful(), change)(-50)
    assert stop(ada, new.typed(-9, "Go on.").ended(-8))["decision"] == "block"


def test_a_script_is_never_a_person_and_is_never_blocked(ada, monkeypatch):
    session = ada.forgetful()
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    hook(ada, session, "UserPromptSubmit", prompt="Summarise this diff.")
    assert not (ada.home / "last-user-activity").exists()
    assert stop(ada, session) == {}


def test_an_agent_that_stopped_its_own_loop_is_not_told_to_arm_again(ada):
    session = ada.healthy().typed(-30, "Finish.").call(-29, "ScheduleWakeup", {"stop": True}, {"stopped": True})
    assert stop(ada, session.ended(-28)) == {}
    assert stop(ada, session.typed(-20, "Thanks.").ended(-19)) == {}


def test_wakes_that_run_a_script_are_not_quiet(ada):
    session = ada.healthy()
    for at in (-9, -6, -3):
        session.fired(at).call(at, "Bash", {"command": "./test.sh"}, {}).arm(at, 900).ended(at)
        assert hook(ada, session, "Stop", session_crons=WAKE) == {}


def test_a_sessions_marker_is_pruned_after_a_week_of_silence(ada):
    silent = ada.session().typed(-9, "Hello.")
    talking = ada.session().typed(-9, "Hello.")
    sleep = ada.write("sessions/last-sleep-success.json", {})
    markers = [ada.home / f"sessions/{session.id}.json" for session in (silent, talking)]
    for path in (*markers, silent.path, sleep):
        os.utime(path, (ada.now - 8 * 86400,) * 2)
    chat(ada)
    assert not markers[0].exists()
    assert markers[1].exists()
    assert sleep.exists()


def test_a_folder_that_only_our_hooks_wrote_to_is_no_agent_until_a_loop_is_started(monkeypatch):
    monkeypatch.delenv("ENGRAM_HOME", raising=False)
    payload = {"session_id": "0b7c1e52", "transcript_path": "/none/0b7c1e52.jsonl", "prompt": "Hello."}
    for event in ("SessionStart", "UserPromptSubmit", "Stop"):
        run("loop", "hook", stdin=json.dumps(payload | {"hook_event_name": event}))
    assert (Path.home() / ".engram/last-user-activity").exists()
    assert json.loads(run("status", "--json").stdout)["agents"] == []
    run("loop", "start", "--topic", "the build")
    run("loop", "end")
    assert len(json.loads(run("status", "--json").stdout)["agents"]) == 1


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit", "Stop"])
def test_in_a_session_beside_a_loop_the_hook_loads_no_library(ada, event):
    ada.healthy()
    session = chat(ada)
    hook(ada, session, "SessionStart", source="startup")
    payload = {"hook_event_name": event, "session_id": session.id, "transcript_path": str(session.path)}
    payload |= {"prompt": "Hello.", "session_crons": []}
    command = [sys.executable, "-X", "importtime", PROGRAM, "loop", "hook", "--home", ada.home]
    imports = subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True).stderr
    assert "console.loop.hooks" in imports
    assert "click" not in imports
    assert "msgspec" not in imports
