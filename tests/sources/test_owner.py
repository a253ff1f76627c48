"""A loop has an owner, and which session wrote last counts for nothing."""

import json
import os
import shlex
import subprocess

import pytest

from console.actions.wake_lines import CHECK_IN_LINE, LINE
from console.host import files
from console.host.host import this_host
from console.model.settings import Target
from console.probe.reader import HomeReader
from tests.builders import PROGRAM, PROMPT, eventually, run, state_of


def chat(ada, at=-20):
    return ada.session(began=at - 5).typed(at, "What is in this folder?").ended(at + 1).live()


def script_round(ada, at, prompt="Summarise this diff."):
    session = ada.session(began=at).user(at, prompt, turnOrigin="sdk", entrypoint="sdk-cli")
    return session.add(at + 1, "attachment", entrypoint="sdk-cli")


def monitoring(ada, at=-1000, name="bell"):
    session = ada.session().typed(at, "Listen.")
    given = {"description": name, "command": "./listen.sh"}
    return session.call(at + 1, "Monitor", given, {"taskId": f"b{-at}", "timeoutMs": 1_800_000}).ended(at + 2)


def plain_loop(ada):
    return ada.session().typed(-305, "/loop check").arm(-300, 600, "/loop check").ended(-300).live()


def inside(ada, session, *arguments, **entry):
    """Runs a command below a process that the registry names as this session's client."""
    command = shlex.join([PROGRAM, *arguments, "--home", str(ada.home)])
    environment = os.environ | {"CLAUDE_CONFIG_DIR": str(ada.client)}
    session.process = ada.spawn(
        "sh",
        "-c",
        f"read -r _; {command}; echo over; read -r _",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
    )
    session.live(**entry)
    session.process.stdin.write(b"\n")
    session.process.stdin.flush()
    assert b"over\n" in iter(session.process.stdout.readline, b"")
    return session


def listed(ada):
    agents = json.loads(run("status", "--json", "--home", ada.home, "--home", ada.client).stdout)["agents"]
    return {agent["kind"]: agent["verdict"]["state"] for agent in agents}


def test_the_session_that_ran_loop_start_owns_the_loop_and_a_plain_loop_stays_listed(ada):
    plain_loop(ada)
    starter = ada.session(in_engram=False).typed(-30, "Start a loop.").ended(-20)
    inside(ada, starter, "loop", "start", "--topic", "the build")
    chat(ada, -10)
    assert ada.judged().seen.session.id == starter.id
    assert ada.judged().verdict.confidence == "proven"
    assert listed(ada) == {"engram": "dead", "claude": "sleeping"}


def test_a_session_that_the_environment_names_owns_nothing_unless_it_is_above_the_command(ada, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(ada.client))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", ada.session(in_engram=False).typed(-9, "Hello.").live().id)
    ada.run("loop", "start", "--topic", "the build")
    assert ada.judged().seen.session is None


def test_in_the_clients_sandbox_the_environment_names_the_owner(ada, monkeypatch):
    session = ada.session(in_engram=False).typed(-9, "Start a loop.").live(pidDomain="linux::pid:[1]")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(ada.client))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", session.id)
    ada.run("loop", "start", "--topic", "the build")
    assert ada.judged().seen.session.id == session.id


def test_the_session_that_wrote_the_marker_owns_it_and_one_that_read_it_does_not(ada):
    ada.marker(at=-100, activated=ada.iso(-100))
    writer = ada.session().typed(-110, "Go.").call(-100, "Bash", {"command": "cat > loop-mode.json <<E"}, {})
    writer.ended(-90).live()
    ada.session().typed(-60, "Look.").call(-50, "Bash", {"command": "cat loop-mode.json"}, {}).ended(-40).live()
    assert ada.judged().seen.session.id == writer.id
    assert ada.judged().verdict.confidence == "proven"


def test_a_tagged_turn_is_evidence_however_long_ago_it_was(ada):
    ada.marker()
    loop = ada.session().typed(-5000, PROMPT).ended(-4990).typed(-900, "Hello.").ended(-890).live()
    chat(ada)
    assert ada.judged().seen.session.id == loop.id


def test_ownership_moves_to_a_session_that_takes_up_the_loop(ada):
    ada.forgetful().kill()
    heir = chat(ada, -100)
    assert state_of(ada.judged()) == "dead/process-gone"
    heir.typed(-30, "Take over.").arm(-25, 800).ended(-25).live()
    assert state_of(ada.judged()) == "sleeping"


def test_a_script_that_hands_the_wake_prompt_to_a_round_does_not_take_the_loop(ada):
    ada.healthy()
    script_round(ada, -20, PROMPT)
    assert state_of(ada.judged()) == "sleeping"


def test_a_monitor_paced_loop_stays_well_beside_a_script_and_a_chat(ada):
    ada.marker(pacer="monitor")
    monitoring(ada).live("shell")
    script_round(ada, -50)
    chat(ada)
    assert state_of(ada.judged()) == "on-call"
    assert ada.judged().verdict.confidence == "proven"


@pytest.mark.parametrize(("name", "wanted"), [("build log", "dead/process-gone"), ("bell", "on-call")])
def test_only_the_loops_own_monitor_takes_up_a_dead_monitor_paced_loop(ada, name, wanted):
    ada.marker(pacer="monitor")
    monitoring(ada).typed(-900, PROMPT).ended(-899).live("shell").kill()
    monitoring(ada, -100, name).live("shell")
    assert state_of(ada.judged()) == wanted


def test_with_no_evidence_the_only_interactive_session_is_judged_as_likely(ada):
    ada.marker()
    only = chat(ada, -100)
    plain_loop(ada)
    script_round(ada, -50)
    assert ada.judged().seen.session.id == only.id
    assert ada.judged().verdict.confidence == "likely"


def test_with_several_it_is_unknown_until_it_is_settled_as_advised(ada):
    ada.marker()
    first = chat(ada, -100)
    chat(ada, -50)
    verdict = ada.judged().verdict
    assert state_of(ada.judged()) == "unknown/no-evidence"
    assert len(verdict.evidence) == 2
    first.typed(-10, verdict.advice.split("`")[1]).live("busy")
    assert state_of(ada.judged()) == "working"


def test_a_session_and_its_successor_are_not_rivals(ada):
    ada.marker()
    new = chat(ada, -100).clear(-50)
    ada.write(f"sessions/{new.id}.json", {"transcript_path": str(new.path), "source": "clear"})
    assert ada.judged().seen.session.id == new.id


def test_a_plain_loop_is_listed_beside_a_marker_that_is_not_known_to_be_its_own(ada):
    ada.marker()
    plain_loop(ada)
    assert listed(ada).keys() == {"engram", "claude"}


def test_a_plain_loop_that_is_older_than_the_marker_does_not_speak_for_it(ada):
    plain_loop(ada)
    ada.marker(at=-10, activated=ada.iso(-10))
    assert ada.judged().seen.session is None


def test_a_home_with_no_loop_shows_no_other_loops_words(ada):
    plain_loop(ada)
    assert ada.judged().seen.session is None


def start_script(ada, entering):
    environment = os.environ | {"ENGRAM_HOME": str(ada.home), "CLAUDE_CONFIG_DIR": str(ada.client)}
    text = f"{entering.format(f'{PROGRAM} loop enter')}; echo in; read -r _"
    script = ada.spawn("bash", "-c", text, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
    assert b"in\n" in iter(script.stdout.readline, b"")
    return script


def end_script(script):
    script.kill()
    script.wait()


@pytest.mark.parametrize("entering", ["{}", "entry=$({} 2>&1 | cat)", "timeout 60 {}", "sh -c '{} | cat'"])
def test_a_script_owns_the_loop_that_it_enters_and_its_death_is_called_at_once(ada, entering):
    ada.marker()
    chat(ada)
    script = start_script(ada, entering)
    script_round(ada, 0, PROMPT)
    assert state_of(ada.judged()) == "sleeping"
    end_script(script)
    assert state_of(ada.judged()) == "dead/process-gone"
    assert ada.judged().verdict.confidence == "proven"


def test_a_later_process_with_the_scripts_pid_is_not_the_script(ada):
    ada.marker()
    start_script(ada, "{}")
    record = ada.read(".loop-owner.json")
    record["script"][0]["start"] = "1"
    ada.write(".loop-owner.json", record)
    assert state_of(ada.judged()) == "dead/process-gone"


def test_a_look_with_enter_takes_the_loop_from_neither_a_session_nor_a_running_script(ada, agents):
    ada.healthy()
    end_script(start_script(ada, "{}"))
    assert state_of(ada.judged()) == "sleeping"
    wren = agents("wren")
    wren.marker()
    start_script(wren, "{}")
    end_script(start_script(wren, "{} | cat"))
    assert state_of(wren.judged()) == "sleeping"


def test_a_loop_that_a_new_process_enters_each_time_is_judged_by_its_pace(ada):
    ada.marker()
    end_script(start_script(ada, "{}"))
    end_script(start_script(ada, "{}"))
    assert state_of(ada.judged()) == "sleeping"
    assert state_of(ada.judged(after=3000)) == "dead/silent"


def test_a_round_that_enters_the_loop_does_so_for_the_script_that_started_it(ada):
    ada.marker()
    inside(ada, script_round(ada, -5, PROMPT), "loop", "enter", entrypoint="sdk-cli").kill()
    assert ada.judged().seen.ownership.script.pid == os.getpid()


def test_a_script_works_for_as_long_as_the_client_that_it_started_does(ada):
    ada.marker(cadence_seconds=60)
    inside(ada, script_round(ada, -5, PROMPT), "loop", "enter", entrypoint="sdk-cli")
    assert state_of(ada.judged(after=1500)) == "working"
    assert state_of(ada.judged(after=2000)) == "stuck/hung-turn"


def test_a_look_opens_no_marker_or_transcript_of_a_session_that_is_over(ada, monkeypatch):
    loop = ada.healthy()
    over = [script_round(ada, -50 + n) for n in range(20)]
    reader = HomeReader(Target(str(ada.home)), this_host())
    opened = []
    real = files.os.open
    monkeypatch.setattr(files.os, "open", lambda path, *rest: opened.append(path) or real(path, *rest))

    def opens_none_of_them():
        opened.clear()
        reader.look()
        return not any(session.id in str(opened) for session in over)

    eventually(opens_none_of_them)
    assert str(loop.path) in opened


@pytest.mark.parametrize("line", [LINE, CHECK_IN_LINE])
def test_a_plain_loop_that_we_revive_does_not_take_over_the_marker(ada, line):
    ada.forgetful()
    plain_loop(ada).typed(-20, line).arm(-19, 600, "/loop check").ended(-19).live()
    assert listed(ada) == {"engram": "dead", "claude": "sleeping"}
