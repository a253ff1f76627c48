"""A new wrapper in the place of one that was killed: the same command, and never more rights."""

import json
import os
import signal
from pathlib import Path

import pytest

from tests.builders import PROGRAM, configure, eventually, run

pytestmark = pytest.mark.slow

SHOW = 'echo "$DRY_RUN,$ROLE,$ADMIN,$(umask)" >> rounds'


@pytest.fixture(autouse=True)
def few_variables(monkeypatch, scratch):
    for name in set(os.environ) - {"PATH", "HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "TMUX_TMPDIR", "TZ"}:
        monkeypatch.delenv(name)


def killed(runs, body=SHOW, *options, sent=signal.SIGKILL, umask=0o022, **variables):
    wrapper = runs.script(body, "--every", "1h", *options, env=os.environ | variables, umask=umask)
    runs.wait_for("sleeping")
    wrapper.send_signal(sent)
    wrapper.wait()
    return runs.wait_for("dead/process-gone")


def test_it_keeps_its_restrictions_gains_no_variable_and_runs_only_the_rounds_that_are_left(runs, monkeypatch):
    killed(runs, SHOW, "--rounds", 2, umask=0o077, DRY_RUN="1", ROLE="reader")
    monkeypatch.setenv("ROLE", "reader")
    monkeypatch.setenv("ADMIN", "1")
    assert "its wrapper was started again, with no terminal" in run("revive", "--yes").stdout
    runs.wait_for("off")
    assert runs.lines("rounds") == ["1,reader,,0077"] * 2
    (agent,) = json.loads(run("report", "--json").stdout)["agents"]
    assert agent["wakes"] == 2


def test_a_variable_that_is_missing_or_has_changed_leaves_it_to_a_person(runs, monkeypatch):
    killed(runs, ROLE="reader")
    assert "its wrapper had ROLE, which a new one would lack" in run("revive", "--yes").stderr
    monkeypatch.setenv("ROLE", "admin")
    assert "was given another ROLE" in run("revive", "--yes").stderr
    assert len(runs.lines("rounds")) == 1


def test_a_command_that_held_a_secret_is_not_started_again(runs):
    killed(runs, "true --password=Tr0ub4dor-and-3")
    assert "was not stored whole" in run("revive", "--yes").stderr


def test_a_wrapper_that_was_sandboxed_is_not_started_outside(runs):
    killed(runs)
    record = runs.start_record()
    record["confinement"]["barriers"].append("the namespace net:[1]")
    (runs.home / "tests/start.json").write_text(json.dumps(record))
    assert "would be without the namespace net:[1]" in run("revive", "--yes").stderr


def test_a_wrapper_that_ran_in_tmux_comes_back_there(runs, tmux):
    Path.home().joinpath(".profile").write_text("export ROLE=reader\n")
    tmux.open("sleep", "600")
    tmux.open("env", "ROLE=reader", PROGRAM, "run", "--name", "tests", "--every", "1h", "echo", "a round")
    os.kill(runs.wait_for("sleeping").client.pid, signal.SIGKILL)
    runs.wait_for("dead/process-gone")
    pane = run("revive", "--yes").stdout.split()[-1]
    tmux.sees(pane, "a round")


def test_the_watcher_restarts_a_killed_wrapper_and_leaves_one_that_was_told_to_go(runs, spawn):
    told = runs.script("echo ran >> told", "--every", "1h", name="told")
    runs.wait_for("sleeping", "told")
    told.terminate()
    killed(runs)
    configure("auto_revive = 3\n")
    log = runs.folder / "watch.log"
    with log.open("w") as file:
        spawn(PROGRAM, "watch", "--hold", "1s", "--exec", "true", stdout=file, stderr=file)
    eventually(lambda: len(runs.lines("rounds")) == 2)
    eventually(lambda: "told: auto_revive leaves it to a person" in log.read_text())
    assert runs.lines("told") == ["ran"]
