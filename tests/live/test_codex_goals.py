"""A goal on the real Codex and its daemon, found with no settings."""

import json
import time

from tests.live.harness.programs import PRODUCT
from tests.live.harness.replies import say
from tests.live.harness.responses_api import BAD_KEY, SERVER_ERROR, ask_approval, mark_goal, spawn_and_wait, usage_limit
from tests.live.harness.waiting import eventually
from tests.live.test_by_keys import act


def revive(goal, *replies):
    goal.api.then(*replies)
    return goal.command("revive", "--yes")


def test_a_goal_dies_in_each_way_is_revived_and_is_reached(world):
    goal = world.codex_goal(first=[say("Shard 1 is done.")])
    assert goal.wait_for("working")["kind"] == "codex-goal"
    goal.pane.press("Escape")
    goal.wait_for("dead", "wake-cancelled")
    goal.close_terminal()

    assert "failed" in revive(goal, SERVER_ERROR).stderr
    goal.wait_for("dead", "api-error")
    revive(goal, BAD_KEY)
    goal.wait_for("blocked", "auth")
    revive(goal, usage_limit(time.time() + 3600))
    goal.wait_for("dead", "usage-limit")
    revive(goal, mark_goal("blocked"), say("Which schema is the new one?"))
    goal.wait_for("blocked", "question")
    goal.api.then(say("Understood."))
    assert "a turn began" in goal.command("say", "The second.", "--yes").stdout
    eventually(lambda: goal.api.prompts[-1] == "The second.", "the message")
    goal.wait_for("blocked", "question")

    goal.api.for_subagents.append(say("The shards are sound."))
    last_turn = (*spawn_and_wait("Audit the shards."), mark_goal("complete"), say("All shards are migrated."))
    assert "revived" in revive(goal, *last_turn).stdout
    assert goal.wait_for("off")["activity"]["last_words"] == "All shards are migrated."
    (told,) = json.loads(world.run("report", "--json").stdout)["agents"]
    assert told["tokens"]["total"] == 9 * 1050
    assert told["tokens"]["subagents"] == 1050
    assert len(told["work"]["goals"]) == 1
    assert goal.command("end", "--yes").returncode == 0
    assert goal.status() is None


def test_a_watcher_mends_an_error_and_a_crash_with_no_more_rights_and_leaves_an_interrupt(world):
    goal = world.codex_goal(args=["--sandbox", "read-only"])
    goal.close_terminal()
    config = goal.home / "config.toml"
    goal.account.write(config, f'sandbox_mode = "danger-full-access"\n{config.read_text()}')
    goal.configure(auto_revive=5)
    watcher = world.watch()
    goal.wait_for("working")
    goal.kill_daemon()
    eventually(lambda: "auto_revive: revived" in watcher.log(), "the watcher's revive")
    goal.wait_for("working")
    assert goal.last_turn_settings()["sandbox_policy"] == {"type": "read-only"}
    assert "shards" in watcher.metrics()

    assert goal.command("interrupt", "--yes").returncode == 0
    watcher.wait_for_alert("alert", "wake-cancelled")
    eventually(lambda: "leaves it to a person" in watcher.log(), "the watcher to leave it")
    revive(goal, say("Shard 2 is done."), SERVER_ERROR)
    eventually(lambda: watcher.log().count("auto_revive: revived") == 2, "the watcher's second revive")
    goal.wait_for("working")


def test_its_prompts_are_answered_and_it_is_ended_by_keys(world):
    own_answer = f"{PRODUCT} answer 1 --showing 'touch report.txt' > own.txt 2>&1"
    waits = f"until test -e go; do sleep 0.2; done; {own_answer}"
    goal = world.codex_goal(first=[ask_approval(waits, yield_time_ms=300)])
    console = world.console(size=(100, 30))
    goal.api.then(ask_approval("touch report.txt"))
    console.wait_for("y answer")
    console.wait_for("Migrate all shards")
    act(console, "y", "Codex asks to run", "1", "answered 1")
    goal.wait_until(lambda status: status["activity"]["doing"] == "asks: touch report.txt")
    (goal.cwd / "go").touch()
    eventually(lambda: (goal.cwd / "own.txt").exists() and (goal.cwd / "own.txt").read_text(), "its own answer")
    assert "own processes" in (goal.cwd / "own.txt").read_text()
    assert not (goal.cwd / "report.txt").exists()
    assert "prompt" in goal.command("say", "Hurry.", "--yes").stderr
    goal.api.then(*spawn_and_wait("Audit the shards."))
    goal.api.for_subagents.append(ask_approval("touch audit.txt"))
    assert goal.command("answer", "1", "--showing", "touch report.txt").returncode == 0
    eventually((goal.cwd / "report.txt").exists, "the command to run")
    console.wait_for("asks: touch audit.txt")
    assert goal.command("answer", "1", "--showing", "touch audit.txt").returncode == 0
    eventually((goal.cwd / "audit.txt").exists, "the subagent's command to run")

    console.wait_for("working")
    console.press("i")
    console.wait_for("stop the turn")
    console.press("y")
    console.wait_for("r revive")
    act(console, "r", "set its goal going", "Enter", "revived")
    goal.kill_daemon()
    goal.close_terminal()
    console.wait_for("dead")
    act(console, "e", "clear its goal", "y", "cleared")
    goal.wait_for("off")
