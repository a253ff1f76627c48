"""Real wrappers around small shell commands."""

import json
import os
import signal
import time
from contextlib import suppress

import psutil
import pytest
from msgspec.structs import replace

from console.judge.kinds.run import left_to_a_person
from console.judge.shutdown import with_sign_of_shutdown
from console.loop.run.pace import next_round
from console.model.run import command_failure
from console.model.session import ApiError, Fault
from tests.builders import eventually, linux_only, run, tree

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
FAMILY = "sleep 600 & echo $! >> pids; setsid sleep 600 & echo $! >> pids; echo $$ >> pids; wait"


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_it_repeats_its_command_with_no_shell_and_is_then_off(runs):
    wrapper = runs.start("--rounds", 2, "--every", 0, "echo", "$HOME; *", "--every")
    printed, said = wrapper.communicate()
    assert printed == "$HOME; * --every\n" * 2
    assert wrapper.returncode == 0
    assert "It has run its 2 rounds." in said
    (agent,) = json.loads(run("status", "--json").stdout)["agents"]
    assert agent["name"] == "shop-echo"
    assert agent["kind"] == "run"
    assert agent["verdict"]["state"] == "off"
    assert agent["activity"]["last_words"] == "$HOME; * --every"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Missing argument"),
        (["--name", "../up", "true"], "--name takes"),
        (["--every", "soon", "true"], "expected a duration"),
        (["--timeout", "0", "true"], "--timeout must be longer"),
        (["--until", "2001-01-01T00:00", "true"], "--until must be in the future"),
        (["no-such-program"], "there is no program called “no-such-program”"),
        (["make test"], "No shell reads the command"),
    ],
)
def test_a_run_that_cannot_begin_says_why_and_leaves_nothing(runs, arguments, message):
    done = run("run", *arguments)
    assert done.returncode != 0
    assert message in done.stderr
    assert not runs.home.exists()


def test_the_wait_doubles_after_each_failure_up_to_a_limit():
    failure = command_failure("it exited with status 1")
    assert [next_round(60, failures, failure, 1).due - 1 for failures in (1, 2, 3, 5000)] == [120, 240, 480, 3600]
    assert next_round(60, 0, None, 1).due == 61


def test_a_known_reset_is_waited_for_and_one_that_has_passed_is_not():
    assert next_round(60, 1, ApiError(Fault.QUOTA, "limit", resets_at=9000), 1000).due == 9005
    assert next_round(60, 1, ApiError(Fault.QUOTA, "limit", resets_at=900), 1000).due == 1120


@pytest.mark.slow
def test_runs_go_side_by_side_and_none_takes_a_name_that_is_in_use(runs):
    for _ in range(2):
        runs.start("--every", "1h", "true")
    runs.wait_for("sleeping", "shop-true")
    runs.wait_for("sleeping", "shop-true-2")
    refused = run("run", "--name", "SHOP-true", "true")
    assert refused.returncode == 1
    assert "a run called shop-true is under way" in refused.stderr


@pytest.mark.slow
def test_three_failures_are_trouble_until_a_round_succeeds(runs):
    runs.script("test -e mended || { echo 2 tests failed >&2; exit 3; }", "--every", "1h")
    for _ in range(2):
        runs.wait_for("late/round-failed")
        assert "a round began" in run("revive", "--yes").stdout
    stuck = runs.wait_for("stuck/round-failed")
    assert "it exited with status 3: 2 tests failed" in stuck.verdict.summary
    assert "2 tests failed" in run("peek").stdout
    (runs.folder / "mended").touch()
    run("revive", "--yes")
    runs.wait_for("sleeping")


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize(
    ("sent", "state"),
    [
        (signal.SIGINT, "off"),
        (signal.SIGTERM, "dead/process-gone"),
        (signal.SIGHUP, "dead/process-gone"),
        (signal.SIGKILL, "dead/process-gone"),
    ],
)
def test_a_signal_reaches_the_command_and_leaves_no_orphan(runs, sent, state):
    traps = "".join(f"trap 'echo {name} > got; exit' {name}; " for name in ("INT", "TERM", "HUP"))
    wrapper = runs.script(traps + FAMILY)
    family = runs.processes("pids", 3)
    wrapper.send_signal(sent)
    assert wrapper.wait(60) in (128 + sent, -signal.SIGKILL)
    runs.wait_for(state)
    eventually(lambda: all(map(is_gone, family)))
    assert runs.lines("got") == ["TERM" if sent is signal.SIGKILL else sent.name.removeprefix("SIG")]


@pytest.mark.slow
@linux_only
def test_a_round_past_its_timeout_is_stopped_though_it_resists_and_nobody_reads_its_output(runs):
    runs.script(f"trap '' TERM; yes & {FAMILY}", "--timeout", "2s", "--every", "1h")
    family = runs.processes("pids", 3)
    eventually(lambda: all(map(is_gone, family)))
    assert "it ran past its timeout of 2s" in runs.wait_for("late/round-failed").verdict.summary


@pytest.mark.slow
def test_what_a_round_leaves_in_the_background_goes_with_it(runs):
    runs.script("sleep 600 & echo $! > pids", "--every", "1h")
    runs.wait_for("sleeping")
    pid = int(runs.lines("pids")[0])
    assert not psutil.pid_exists(pid) or is_gone(psutil.Process(pid))


@pytest.mark.slow
def test_ctrl_z_stops_the_round_too(runs):
    wrapper = runs.script("echo $$ > pids; exec sleep 600")
    (command,) = runs.processes("pids", 1)
    eventually(lambda: wrapper.send_signal(signal.SIGTSTP) or command.status() == psutil.STATUS_STOPPED)
    runs.wait_for("stuck/client-stopped")
    wrapper.send_signal(signal.SIGCONT)
    eventually(lambda: command.status() != psutil.STATUS_STOPPED)


@pytest.mark.slow
def test_end_lets_the_round_finish_and_a_second_end_dismisses_it(runs):
    wrapper = runs.script("echo $$ >> pids; until test -e go; do sleep 0.1; done; echo finished; exit 1")
    runs.processes("pids", 1)
    assert "it is now stopping" in run("end", "--yes").stdout
    (runs.folder / "go").touch()
    assert wrapper.communicate()[0] == "finished\n"
    assert wrapper.returncode == 0
    runs.wait_for("off")
    run("end", "--yes")
    assert runs.statuses() == {}


@pytest.mark.slow
def test_interrupt_stops_one_round_and_is_no_failure(runs):
    runs.script("echo $$ > pids; exec sleep 600", "--every", "1h")
    (command,) = runs.processes("pids", 1)
    assert "the round was stopped" in run("interrupt", "--yes").stdout
    assert is_gone(command)
    runs.wait_for("sleeping")


@pytest.mark.slow
def test_a_round_waits_while_a_person_is_present(runs):
    engram = runs.folder / "engram"
    engram.mkdir()
    (engram / "presence-mode.json").write_text('{"mode": "user"}')
    runs.script("echo ran >> rounds", "--every", "1h", env=os.environ | {"ENGRAM_HOME": str(engram)})
    runs.wait_for("suspended")
    assert runs.lines("rounds") == []
    run("mode", "auto", "--agent", "tests")
    eventually(lambda: runs.lines("rounds"))
    assert "has a user override too" in run("mode", "clear", "--agent", "tests").stdout


@pytest.mark.slow
def test_a_wrapper_whose_files_are_deleted_writes_them_again(runs):
    runs.script("true", "--every", "1h")
    runs.wait_for("sleeping")
    runs.home.rename(runs.folder / "bin")
    runs.wait_for("sleeping")
    assert "is under way" in run("run", "--name", "tests", "true").stderr


def test_the_rounds_go_on_when_its_log_cannot_be_written(runs):
    log = runs.home / "tests/log.jsonl"
    wrapper = runs.script(f"ln -s nowhere link && mv -f link {log}; echo ran", "--rounds", 2, "--every", 0)
    printed, said = wrapper.communicate()
    assert printed == "ran\nran\n"
    assert said.count("The run goes on") == 1


def test_no_secret_is_stored_though_the_terminal_gets_all(runs):
    secrets = {"DEPLOY_PASSWORD": "correct horse", "UNREMARKABLE": "battery staple"}
    body = f'echo "$DEPLOY_PASSWORD" {TOKEN}; exit 1'
    wrapper = runs.script(body, "--rounds", 1, env=os.environ | secrets)
    assert wrapper.communicate()[0] == f"correct horse {TOKEN}\n"
    assert wrapper.returncode == 1
    stored = b"".join(filter(None, tree(runs.home).values())).decode()
    assert [secret for secret in (TOKEN, *secrets.values()) if secret in stored] == []
    assert runs.statuses()["tests"].seen.run.output == "[masked] [masked]"


def test_a_wrapper_that_a_signal_ended_is_mended_only_if_its_host_went_down(runs):
    wrapper = runs.script("true", "--every", "1h")
    running = runs.wait_for("sleeping")
    memory = with_sign_of_shutdown(running.memory, running.seen, time.time())
    wrapper.terminate()
    wrapper.wait()
    ended = replace(runs.wait_for("dead/process-gone"), memory=memory)
    assert "told to leave" in left_to_a_person(ended)
    assert left_to_a_person(replace(ended, seen=replace(ended.seen, boot="the next one"))) == ""
