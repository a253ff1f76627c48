import json
import os
import re
import shlex
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.builders import PROGRAM, PROMPT, configure, eventually, run

pytestmark = pytest.mark.slow

WAKE = [{"id": "w", "loop": True, "prompt": PROMPT, "next_fire_at": 1}]


def loop(ada, *arguments, **options):
    return ada.run("loop", *arguments, **options)


def together(ada, *commands):
    with ThreadPoolExecutor(len(commands)) as pool:
        return [done.returncode for done in pool.map(lambda words: loop(ada, *words), commands)]


def test_start_declares_a_loop_that_the_console_sees(ada):
    ada.write("config.json", {"loop": {"heartbeat_cadence_seconds": 1200}})
    assert loop(ada, "start", "--topic", "on call", "--until", "2h").returncode == 0
    marker = ada.read("loop-mode.json")
    assert marker["cadence_seconds"] == 1200
    assert marker["pacer"] == "scheduleWakeup"
    assert marker["loop_prompt"][:12] == "<loop-wake>\n"
    assert ada.status()["verdict"]["state"] == "sleeping"
    assert ada.status()["findings"] == []


def test_starts_at_once_give_one_loop_and_sets_at_once_lose_no_key(ada):
    assert sorted(together(ada, *(("start", "--topic", str(n)) for n in range(6)))) == [0, 1, 1, 1, 1, 1]
    order = list(ada.read("loop-mode.json"))
    assert (
        together(ada, *(("set", f"key{n}", str(n)) for n in range(8)), ("set", "--string", "state", "-x é")) == [0] * 9
    )
    marker = ada.read("loop-mode.json")
    assert [marker[f"key{n}"] for n in range(8)] == list(range(8))
    assert marker["state"] == "-x é"
    assert list(marker)[: len(order)] == order


@pytest.mark.parametrize("command", ["start --topic x", "enter", "set state 1", "wait x --for 5m", "wait --clear"])
def test_a_corrupt_marker_is_refused_in_one_line_and_left_as_it_is(ada, command):
    path = ada.write("loop-mode.json", '{"topic": ')
    done = loop(ada, *command.split())
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert path.read_text() == '{"topic": '


def test_set_never_creates_a_marker(ada):
    assert loop(ada, "set", "state", "1").returncode == 1
    assert not (ada.home / "loop-mode.json").exists()


def test_set_edits_no_file_but_a_marker(ada):
    settings = ada.write(ada.client / "settings.json", {"model": "opus"})
    assert loop(ada, "set", "--marker", settings, "permissions", "{}").returncode == 1
    assert json.loads(settings.read_text()) == {"model": "opus"}


def test_end_ends_the_agents_own_loop_whatever_the_settings_name(ada, agents, monkeypatch):
    mine, pending = ada.write("loop-mode.json", "{corrupt"), ada.write("loop-mode.json.pending", "{}")
    theirs = agents("wren").marker()
    configure(f'[[agents]]\nhome = "{theirs.parent}"')
    monkeypatch.setenv("ENGRAM_HOME", str(ada.home))
    assert run("loop", "end", "--agent", "wren").returncode == 2
    assert run("--agent", "wren", "loop", "end").returncode == 2
    assert "loop ended" in run("loop", "end").stdout
    assert not mine.exists()
    assert not pending.exists()
    assert "nothing to end" in run("loop", "end").stdout
    assert theirs.exists()
    run("--home", theirs.parent, "loop", "end")
    assert not theirs.exists()


def test_enter_stops_defers_or_proceeds(ada):
    assert loop(ada, "enter").stdout == "stop no-marker\n"
    ada.marker(end_at=ada.iso(-1))
    assert loop(ada, "enter").stdout == "stop past-end\n"
    assert not (ada.home / "loop-mode.json").exists()
    ada.marker(at=-4000)
    assert json.loads(loop(ada, "enter", "--json").stdout) == {
        "decision": "proceed",
        "reason": "not-engaged",
        "defer_seconds": 0,
        "dormant": True,
    }
    ada.write("presence-mode.json", {"mode": "user"})
    assert loop(ada, "enter").stdout == loop(ada, "gate").stdout == "defer 600\n"
    ada.write("sessions/last-sleep-success.json", {"completed_at": ada.iso(-100)})
    assert loop(ada, "enter").stdout == "stop slept\n"


def test_the_gate_fails_open(monkeypatch):
    monkeypatch.setenv("ENGRAM_HOME", "relative")
    done = run("loop", "gate", "--json")
    assert done.returncode == 0
    assert json.loads(done.stdout) == {"decision": "proceed", "defer_seconds": 0, "reason": "gate-error"}


def test_a_wait_is_declared_and_cleared(ada):
    ada.marker()
    loop(ada, "wait", "the reviewer", "--for", "20m")
    assert ada.judged().seen.marker.waiting_on.description == "the reviewer"
    assert loop(ada, "wait", "--clear").returncode == 0
    assert ada.read("loop-mode.json")["waiting_on"] is None


def test_the_prompt_is_marked_once():
    once = run("loop", "prompt", stdin="  <loop-wake> Check the build.\n").stdout
    assert once == "<loop-wake>\nCheck the build.\n⟦ENGRAM⟧⟦/ENGRAM⟧\n" == run("loop", "prompt", stdin=once).stdout
    assert "loop enter" in run("loop", "prompt").stdout


def test_cadence_sees_a_running_fairy_and_adapts_when_asked(ada):
    session = ada.healthy()
    assert loop(ada, "cadence").stdout.split()[0] == "900"
    session.typed(-9, "Go.").fairy(-8, "a1", "reviewer").live("busy")
    assert loop(ada, "cadence").stdout.split()[0] == "3300"
    assert loop(ada, "cadence", "--signal", "8m").stdout.startswith("270 alert")


def hook(ada, session, event, **fields):
    payload = {"session_id": session.id, "transcript_path": str(session.path), "cwd": "/work", "hook_event_name": event}
    done = loop(ada, "hook", stdin=json.dumps(payload | fields))
    assert done.returncode == 0
    assert done.stderr == ""
    return json.loads(done.stdout or "{}")


def test_session_start_lets_the_console_find_the_transcript(ada):
    ada.marker()
    session = ada.session(in_engram=False).looping(-60, due=840).live()
    hook(ada, session, "SessionStart", source="startup")
    assert ada.status()["wake"]["source"] == "recorded"


def test_only_a_persons_prompt_is_stamped_and_a_drowsy_wake_is_warned(ada):
    session = ada.healthy()
    assert [hook(ada, session, "UserPromptSubmit", prompt=each) for each in (PROMPT, "<task-notification>")] == [{}, {}]
    assert not (ada.home / "last-user-activity").exists()
    hook(ada, session, "UserPromptSubmit", prompt="Hello.")
    assert ada.now <= ada.read("last-user-activity") <= time.time()
    ada.write("config.json", {"cadence": {"drowsiness_ceiling_tokens": 22000}})
    assert (
        "compaction" in hook(ada, session, "UserPromptSubmit", prompt=PROMPT)["hookSpecificOutput"]["additionalContext"]
    )


def is_stamped(ada, session, prompt, **fields):
    (stamp := ada.home / "last-user-activity").unlink(missing_ok=True)
    hook(ada, session, "UserPromptSubmit", prompt=prompt, **fields)
    return stamp.exists()


def append(session, **record):
    with session.path.open("a") as file:
        print(json.dumps(record), file=file)


@pytest.mark.parametrize("prompt", ["/loop watch the build", "Poll\n the queue. " * 30])
def test_a_fire_is_not_a_person_but_the_next_prompt_is(ada, prompt):
    session = ada.healthy()
    append(session, type="system", subtype="scheduled_task_fire", prompt=" ".join(prompt.split())[:200])
    assert not is_stamped(ada, session, prompt)
    assert is_stamped(ada, session, "Are you there?")


def test_a_scheduled_prompt_is_a_persons_only_if_it_did_not_come_through_the_queue(ada):
    session = ada.healthy().cron(-30, "* * * * *", "Poll the queue.", 30).ended(-29)
    assert is_stamped(ada, session, "Poll the queue.")
    append(session, type="queue-operation", operation="enqueue", content="Poll the queue.")
    assert not is_stamped(ada, session, "Poll the queue.")
    assert is_stamped(ada, session, "Poll the queue twice.")


def test_a_peers_message_and_a_prompt_that_names_its_source_are_told_from_a_person(ada):
    session = ada.healthy()
    assert not is_stamped(ada, session, '<cross-session-message from="uds:/x">\nHi\n</cross-session-message>')
    assert not is_stamped(ada, session, "Hello.", source="loop_wakeup")
    assert is_stamped(ada, session, "Hello.", source="user")
    assert is_stamped(ada, session, "<div> is misplaced")


def test_stop_blocks_a_turn_that_leaves_no_wake_once_and_only_in_a_loop(ada):
    session, daily = ada.forgetful(), [{"id": "c", "recurring": True, "prompt": "Morning report."}]
    assert (
        hook(ada, session, "Stop", session_crons=daily)["decision"] == hook(ada, session, "Stop")["decision"] == "block"
    )
    assert hook(ada, session, "Stop", session_crons=daily, stop_hook_active=True) == {}
    assert hook(ada, ada.session().typed(-5, "A side chat."), "Stop", session_crons=[]) == {}
    ada.marker(pacer="monitor")
    assert hook(ada, session, "Stop", session_crons=[]) == {}


def test_the_end_that_stop_advises_ends_this_loop(ada):
    reason = hook(ada, ada.forgetful(), "Stop", session_crons=[])["reason"]
    run(*shlex.split(reason.split("`")[-2])[1:])
    assert not (ada.home / "loop-mode.json").exists()


def test_two_quiet_wakes_earn_a_nudge_which_a_declared_wait_softens(ada):
    session = ada.healthy()

    def wakes(*commands):
        answers = []
        for command in commands:
            session.fired(-9).call(-8, "Bash", {"command": command}, {}).arm(-7, 900)
            answers.append(next(iter(hook(ada, session, "Stop", session_crons=WAKE)), None))
        return answers

    assert wakes("cat notes", "make fix", "git status 2>&1 | head", "engram-console loop enter") == [
        None,
        None,
        None,
        "decision",
    ]
    ada.marker(waiting_on={"description": "review", "return_by": ada.iso(300)})
    assert wakes("ls", "ls") == [None, "systemMessage"]
    ada.marker(waiting_on={"description": "review", "return_by": ada.iso(3000)})
    assert wakes("ls", "ls", "ls", "ls") == [None, "decision", None, "systemMessage"]


@pytest.mark.parametrize("stdin", ["", "[", '{"hook_event_name": "SessionStart", "session_id": "abc"}'])
def test_the_hook_exits_0_on_any_fault(tmp_path, stdin):
    (tmp_path / "file").write_text("")
    for more in (["--home", tmp_path / "file/home"], ["--no-such-flag"], ["--home"]):
        done = run("loop", "hook", *more, stdin=stdin)
        assert done.returncode == 0
        assert done.stdout == ""


def test_the_printed_settings_install_a_command_that_works(ada):
    hooks = json.loads(loop(ada, "hook", "--print-settings").stdout)["hooks"]
    payload = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "Hello."})
    subprocess.run(
        hooks["UserPromptSubmit"][0]["hooks"][0]["command"], shell=True, input=payload, text=True, check=True
    )
    assert {"SessionStart", "UserPromptSubmit", "Stop"} <= set(hooks)
    assert (ada.home / "last-user-activity").exists()


def test_the_shell_example_in_the_docs_runs_a_loop_that_the_console_sees_and_ends(ada, spawn):
    page = (Path(__file__).parents[2] / "docs/own-loop.md").read_text()
    (script,) = re.findall(r"```sh\n(#!/bin/sh.*?)```", page, re.DOTALL)
    environment = os.environ | {
        "ENGRAM_HOME": str(ada.home),
        "CADENCE": "1",
        "PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}",
    }
    client = Path(os.get_exec_path()[0], "claude")
    client.unlink()
    client.symlink_to(shutil.which("echo"))
    shell = spawn("sh", "-c", script, env=environment)
    eventually(lambda: ada.judged().seen.marker.state)
    assert ada.status()["verdict"]["state"] == "sleeping"
    eventually(lambda: ada.run("end", "--yes").returncode == 0)
    assert shell.wait(30) == 0
    assert ada.status()["verdict"]["state"] == "off"


def test_a_mistyped_hook_option_at_a_terminal_is_a_usage_error():
    ours, theirs = os.openpty()
    with open(ours), open(theirs) as terminal:
        command = [PROGRAM, "loop", "hook", "--instal"]
        done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=30)
    assert done.returncode == 2
    assert "no option --instal" in done.stderr


def test_an_unknown_option_never_fails_a_hook(ada):
    done = loop(ada, "hook", "--remove")
    assert done.returncode == 0
    assert "no option --remove" in done.stderr
