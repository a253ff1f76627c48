import os
import subprocess
import sys

import pytest

from tests.builders import HOSTILE, PROGRAM, configure, install, run, tree


def test_exit_codes(ada, agents, tmp_path):
    dead, unknown = agents("dead"), agents("unknown")
    ada.healthy()
    dead.forgetful()
    os.mkfifo(unknown.home / "loop-mode.json")
    (tmp_path / ".claude").mkdir()
    assert [each.run("status").returncode for each in (ada, dead, unknown)] == [0, 1, 3]
    assert run("status", "--home", dead.home, "--home", unknown.home).returncode == 1
    assert run("status", "--home", tmp_path / ".claude").returncode == 3
    assert run("status", "--nope").returncode == 2


def test_the_json_keys_that_programs_rely_on(ada):
    ada.forgetful().typed(-50, "Hi.").monitor(-49, "b1", "bell", "./bell").ended(-48).live("shell")
    agent = ada.status()
    assert (
        agent["verdict"].items()
        >= {"state": "dead", "cause": "no-rearm", "since": ada.iso(-720)[:19] + "Z", "confidence": "proven"}.items()
    )
    assert (
        agent.items()
        >= {
            "name": "ada",
            "kind": "engram",
            "turn": "idle",
            "prompt": None,
            "findings": [],
            "wake": {"source": "none", "due": None},
        }.items()
    )
    assert agent["tasks"] == [{"id": "b1", "kind": "monitor", "description": "bell"}]
    assert (
        agent["marker"].items() >= {"status": "present", "cadence_seconds": 900}.items()
        and agent["marker"]["age_seconds"] >= 720
    )
    assert (
        agent["presence"].items()
        >= {"mode": "auto", "decision": "proceed", "defer_seconds": 0, "reason": "not-engaged"}.items()
    )
    assert agent["steward"].items() >= {"active": None, "sensed": None}.items()


def test_the_table_says_why_and_what_to_do_and_looking_changes_nothing(ada):
    ada.forgetful()
    before, said = tree(ada.login), ada.run("status").stdout
    assert all(words in said for words in ("✖ dead", "nothing armed", "without arming a wake", "Revive it"))
    assert ada.run("triage").returncode == 0 and tree(ada.login) == before


def test_the_line_is_one_line_that_tmux_will_not_interpret(ada, agents):
    (evil := agents("evil", name=f"#(id){HOSTILE}")).forgetful()
    ada.healthy()
    assert (
        run("status", "--line", "--home", ada.home, "--home", evil.home).stdout
        == "✖ ＃(id)[/] [bold r dead  ● 1 well\n"
    )


def test_status_never_imports_textual(ada):
    for form in ([], ["--json"], ["--line"]):
        command = [sys.executable, "-X", "importtime", "-m", "console", "status", *form, "--home", ada.home]
        imported = subprocess.run(command, capture_output=True, text=True).stderr
        assert "console.judge" in imported
        assert "textual" not in imported
        assert ("rich" in imported) == (not form)


def test_a_closed_pipe_is_not_a_traceback(ada):
    for command in ("status", "status --json", "triage", "doctor"):
        reader, writer = os.pipe()
        os.close(reader)
        done = subprocess.run([PROGRAM, *command.split(), "--home", ada.home], stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        assert done.stderr == b""


def test_the_console_with_no_terminal_says_what_to_use(ada):
    done = ada.run()
    assert done.returncode == 1
    assert "engram-console status" in done.stderr


def test_doctor_says_what_works_and_prints_the_lines_that_mend_the_rest(ada):
    ada.healthy()
    well = ada.run("doctor")
    assert well.returncode == 0
    assert "the transcript" in well.stdout
    assert "we may write" in well.stdout
    install("ssh.py", "ssh")
    configure('[[agents]]\nhost = "garbled"\nuser = "agent-wren"')
    ill = run("doctor")
    program = "/opt/engram-console/bin/engram-console probe"
    assert ill.returncode == 1
    assert f" ALL=(agent-wren) NOPASSWD: {program}, {program} *" in ill.stdout
    assert "pip install" in ill.stdout


def test_the_line_does_not_count_an_estimate_as_plainly_well(ada, agents):
    ada.healthy()
    script = agents("script")
    script.marker()
    assert script.run("status", "--line").stdout == "● 1 ~well\n"
    assert script.run("status", "--line", "--home", ada.home).stdout == "● 1 well, 1 ~well\n"


def redirected(agent, command, redirection):
    line = f"{PROGRAM} --home {agent.home} {command} {redirection}"
    return subprocess.run(line, shell=True, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", "<&- >&-"])
@pytest.mark.parametrize(("command", "code"), [("status", 3), ("status --json", 3), ("report", 1)])
def test_output_that_cannot_be_written_is_one_line_and_no_agent_in_need(ada, command, code, redirection):
    ada.healthy()
    done = redirected(ada, command, redirection)
    assert done.returncode == code
    assert done.stderr.startswith("engram-console: standard output cannot be written: ")
    assert done.stderr.count("\n") == 1


def test_a_death_still_exits_1_when_nothing_can_be_written(ada):
    ada.forgetful()
    assert redirected(ada, "status", ">&- 2>/dev/full").returncode == 1
