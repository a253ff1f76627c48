"""Reviving an aspirations agent on the real client. Two small skills stand in for that system's commands."""

import signal

from tests.live.harness.replies import OVERLOADED, hang, say
from tests.live.harness.waiting import eventually


def runner(world, folder, **options):
    """Its last turn failed, and its state still says RUNNING."""
    ada = world.claude(loop=None, start=False, hooks=True, **options)
    ada.kill(signal.SIGTERM)
    write = world.operator.write
    write(ada.cwd / "core/config/aspirations.yaml", "{}")
    for name in ("start", "stop"):
        write(ada.cwd / f".claude/skills/{name}/SKILL.md", f"---\ndescription: {name}\n---\nRan {name}: $ARGUMENTS.")
    ada.launch()
    write(ada.cwd / folder / "session/agent-state", "RUNNING")
    write(ada.cwd / folder / "session/running-session-id", ada.session_id)
    ada.home = ada.cwd
    ada.configure(auto_revive=3)
    ada.turn(OVERLOADED, prompt="Carry on.")
    ada.wait_for("dead", "api-error")
    return ada


def heard(ada, words):
    return any(words in text for text in ada.api.requests[-1].texts)


def test_the_april_release_is_stopped_and_only_then_started_and_never_by_the_watcher(world):
    ada = runner(world, "alpha")
    assert "engram-console revive" in world.watch(hold="12s").wait_for_alert()["text"]
    assert not heard(ada, "Ran stop")
    ada.api.then(stopping := hang(say("Stopped.")), say("Started."))
    done = ada.command("revive", "--yes")
    assert done.returncode == 0, done.stderr
    assert heard(ada, "Ran stop: alpha.")
    assert not heard(ada, "Ran start")
    stopping.release()
    eventually(lambda: heard(ada, "Ran start: alpha."), "the start")


def test_a_later_release_needs_a_pane_which_a_resume_gives_it(world):
    ada = runner(world, "agents/alpha", terminal="plain")
    assert "not in a tmux pane" in ada.command("revive", "--yes").stderr
    ada.kill(signal.SIGTERM)
    assert ada.wait_for("dead", "process-gone")["verdict"]["remedy"] == "revive"
    done = ada.command("revive", "--yes")
    assert done.returncode == 0, done.stderr
    assert heard(ada, "Ran start: alpha --recover.")
