"""File names, folders and command lines need not be UTF-8."""

import json
import os
import signal
import subprocess

import pytest

from tests.builders import PROGRAM, configure, eventually, install, linux_only, run

pytestmark = [linux_only, pytest.mark.slow]  # macOS refuses such names
ODD = os.fsdecode(b"caf\xe9\xff")


@pytest.fixture
def odd(agents, spawn):
    """A dead loop in an odd folder, among odd files and beside an odd process."""
    agent = agents(ODD, name="ada")
    agent.forgetful()
    for name in (f"sessions/{ODD}.json", f"../.claude/sessions/{ODD}.json", f"../.claude/projects/{ODD}/{ODD}.jsonl"):
        agent.write(name, "{")
    spawn("bash", agent.write(f"{ODD}.sh", "read -r _"), ODD, stdin=subprocess.PIPE)
    return agent


def is_strict_json(text):
    """Lone surrogates are legal to Python's parser and to few others."""
    return bool(json.dumps(json.loads(text), ensure_ascii=False).encode())


@pytest.mark.parametrize("through", ["--home", "the settings", "a probe"])
def test_every_output_and_action_works(odd, tmp_path, through):
    (link := tmp_path / "link").symlink_to(odd.home)
    install("ssh.py", "ssh")
    route = f'host = "far"\nprobe = ["{PROGRAM}"]' if through == "a probe" else ""
    configure("" if through == "--home" else f'[[agents]]\nhome = "{link}"\n{route}')
    where = ["--home", odd.home] if through == "--home" else []
    for command in ("status", "status --line", "triage", "triage --markdown"):
        assert "dead" in run(*command.split(), *where).stdout, command
    for command in ("status --json", "triage --json", "mode show --json", "agents list --json"):
        assert is_strict_json(run(*command.split(), *([] if "agents" in command else where)).stdout), command
    assert "we may write in its home" in run("doctor", *where).stdout
    for command in ("mode user", "end --yes", "end --undo"):
        done = run(*command.split(), *where)
        assert (done.returncode, done.stderr) == (0, ""), command
    assert (odd.home / "loop-mode.json").exists()


def test_a_plain_loop_in_an_odd_project_is_seen(agents):
    agent = agents(ODD)
    session = agent.session(in_engram=False).looping(-60, due=840, prompt="/loop x").live(cwd=f"/{ODD}")
    session.path.parent.rename(session.path.parent.with_name(ODD))
    done = run("status", "--json", "--home", agent.client)
    assert is_strict_json(done.stdout)
    assert json.loads(done.stdout)["agents"][0]["verdict"]["state"] == "sleeping"


def test_the_watcher_alerts_and_follows_the_recovery(odd, spawn, tmp_path):
    alerts, metrics = tmp_path / "alerts", tmp_path / "loops.prom"
    options = ["--hold", "0", "--exec", f"sh -c 'cat >>{alerts}'", "--metrics-file", metrics]
    watcher = spawn(PROGRAM, "watch", "--home", odd.home, *options)
    eventually(lambda: alerts.exists() and "no-rearm" in alerts.read_text())
    assert is_strict_json(eventually(alerts.read_text))
    odd.write(f"sessions/{ODD}-2.json", "{")
    odd.healthy()
    eventually(lambda: metrics.exists() and 'state="sleeping"' in metrics.read_text())
    watcher.send_signal(signal.SIGTERM)
    assert watcher.wait(30) == 0


def test_the_loops_own_commands_work(agents):
    agent = agents(ODD)
    for command in (["start", "--topic", ODD], ["set", "--string", "state", ODD], ["enter"], ["hook", "--install"]):
        assert agent.run("loop", *command).returncode == 0, command
    assert agent.status()["verdict"]["state"] == "sleeping"
    assert "loop ended" in agent.run("loop", "end").stdout
