"""/goal and a Ralph loop on the real client, with all our hooks installed."""

import shlex
import sys
import time
from pathlib import Path

import pytest

from tests.live.harness.replies import BAD_KEY, MET, RATE_LIMITED, SERVER_ERROR, bash, hang, say
from tests.live.harness.waiting import eventually
from tests.live.test_report import figures

GOAL = "all shards migrated"
RALPH_HOOK = Path(__file__).parents[1] / "standins/ralph_hook.py"


def chat(world, **options):
    agent = world.claude(loop=None, hooks=True, **options)
    agent.api.default = say("Working on it.")
    return agent


def succeeds(agent, *command):
    done = agent.command(*command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def in_round(number):
    return lambda status: status["verdict"]["state"] == "working" and status["goal"]["round"] == number


def test_a_goal_works_is_paused_is_revived_loses_its_key_and_is_reached(world):
    ada = chat(world)
    second_round = hang(say("Still working."))
    ada.wake(say("One shard is done."), second_round, prompt=f"/goal {GOAL}")
    status = ada.wait_until(in_round(2))
    assert status["kind"] == "goal"
    assert status["goal"]["reason"] == "Two shards are left."

    second_round.release()
    ada.wait_for("stuck", "no-progress")
    ada.api.then(BAD_KEY)
    ada.command("revive", "--yes")
    assert ada.wait_for("blocked", "auth")["goal"]["status"] == "dropped"

    ada.api.checks.append(MET)
    succeeds(ada, "revive", "--yes")
    assert ada.wait_for("off")["goal"]["status"] == "reached"
    assert ada.status()["goal"]["text"] == GOAL
    assert [each["text"] for each in figures(world)["work"]["goals"]] == [GOAL]
    assert not any("No wake is armed" in prompt for prompt in ada.api.prompts)


def test_the_watcher_mends_a_goal_after_an_error_and_a_crash_and_end_clears_it(world):
    ada = chat(world)
    ada.configure(auto_revive=5, launch=["claude"])
    ada.wake(RATE_LIMITED, bash("sleep 600"), bash("sleep 601"), prompt=f"/goal {GOAL}")
    ada.wait_for("dead", "api-error")
    world.watch(hold="1s")
    eventually(lambda: "sleep 600" in str(ada.records()), "the work to go on")

    session = ada.kill()
    eventually(lambda: "sleep 601" in str(ada.records(session)), "the work to go on in a new client", seconds=180)
    ada.wait_for("working")
    assert "goal cleared" in succeeds(ada, "end", "--yes")
    ada.wait_for("stopping")
    succeeds(ada, "interrupt", "--yes")
    assert ada.wait_for("off")["goal"]["status"] == "cleared"


@pytest.mark.slow
def test_a_goal_lives_through_a_500_and_a_background_command_and_goes_with_clear(world):
    ada = chat(world)
    ada.wake(SERVER_ERROR, bash("sleep 20", run_in_background=True), say("Waiting."), prompt=f"/goal {GOAL}")
    assert ada.wait_for("late", "api-error")["wake"]["source"] == "fallback"
    ada.wait_for("on-call", seconds=120)
    ada.wait_for("stuck", "no-progress")
    ada.submit("/clear")
    ada.wait_for("off")


def test_a_goal_dies_of_a_failed_check_and_its_revive_takes_no_marker_from_the_loop_beside_it(world):
    wren = world.claude("wren", hooks=True)
    ada = chat(world, env={"CLAUDE_CODE_GOAL_CHECKIN_MINUTES": "0"})  # otherwise the client tries three more times
    ada.api.check = SERVER_ERROR
    ada.wake(say("One shard is done."), bash("sleep 600"), prompt=f"/goal {GOAL}")
    ada.wait_for("dead", "no-rearm")
    succeeds(ada, "revive", "--yes")
    assert ada.wait_for("working")["kind"] == "goal"
    assert wren.status()["wake"]["source"] == "recorded"


def start_ralph(agent, *replies):
    fields = {
        "active": "true",
        "iteration": 1,
        "session_id": agent.session_id,
        "max_iterations": 0,
        "completion_promise": '"DONE"',
        "started_at": time.strftime('"%Y-%m-%dT%H:%M:%SZ"', time.gmtime()),
    }
    head = "".join(f"{name}: {value}\n" for name, value in fields.items())
    file = agent.account.write(agent.cwd / ".claude/ralph-loop.local.md", f"---\n{head}---\n\nFix the tests.\n")
    agent.wake(*replies, prompt="Fix the tests.")
    return file


def test_a_ralph_loop_works_dies_twice_is_mended_finishes_and_is_ended(world):
    ada = chat(world)
    hook = {"type": "command", "command": shlex.join([sys.executable, str(RALPH_HOOK)])}
    ada.account.update_json(ada.cwd / ".claude/settings.local.json", {"hooks": {"Stop": [{"hooks": [hook]}]}})
    ada.kill()
    ada.launch()
    second_round = hang(bash("echo testing"))
    file = start_ralph(ada, say("Some pass."), second_round, SERVER_ERROR)
    assert ada.wait_until(in_round(2))["kind"] == "ralph"

    second_round.release()
    ada.wait_for("dead", "api-error")
    ada.api.then(say("More pass."), bash("sleep 600"))
    ada.configure(auto_revive=5)
    watcher = world.watch()
    ada.wait_until(in_round(3))

    succeeds(ada, "interrupt", "--yes")
    ada.wait_for("dead", "wake-cancelled")
    ada.submit("/clear")
    ada.wait_until(lambda status: status["goal"]["status"] == "stranded")
    watcher.wait_for_alert(cause="wake-cancelled")
    ada.api.then(say("<promise>DONE</promise>"))
    succeeds(ada, "revive", "--yes")
    assert ada.wait_for("off")["goal"]["status"] == "reached"
    assert len(figures(world)["work"]["goals"]) == 1

    last_round = hang()
    start_ralph(ada, say("Some pass."), last_round)
    ada.wait_until(in_round(2))
    succeeds(ada, "end", "--yes")
    assert not file.exists()
    last_round.release()
    assert ada.wait_for("off")["goal"]["status"] == "cleared"
