"""The everyday life and deaths of a loop on the real Claude Code client."""

import pytest

from tests.live.harness.claude import WAKE_PROMPT
from tests.live.harness.programs import OLD_CLAUDE_VERSION
from tests.live.harness.replies import BAD_KEY, OVERLOADED, arm, bash, cron, hang, monitor, say, subagent


@pytest.mark.parametrize("loop", ["marker", "plain"])
def test_an_armed_loop_is_sleeping(world, loop):
    status = world.claude(loop=loop).wait_for("sleeping")
    assert status["wake"]["source"] == "recorded"
    assert status["verdict"]["confidence"] == "proven"
    assert world.run("status").returncode == 0


def test_an_armed_loop_on_the_older_client_is_sleeping(world):
    ada = world.claude(version=OLD_CLAUDE_VERSION)
    assert ada.entry()["version"] == OLD_CLAUDE_VERSION
    ada.wait_for("sleeping")


def test_a_turn_is_working_until_it_ends(world):
    ada = world.claude()
    ada.wake(slow_reply := hang(then=arm()))
    ada.wait_for("working")
    slow_reply.release()
    ada.wait_for("sleeping")
    assert ada.api.prompts == [WAKE_PROMPT, WAKE_PROMPT]


@pytest.mark.slow
def test_a_real_wake_that_forgets_to_rearm_is_dead_and_alerted(world):
    ada = world.claude(first=[arm(60)])
    watcher = world.watch()
    ada.api.then(say("That is all."))
    assert ada.wait_for_prompt(after=1) == WAKE_PROMPT
    ada.wait_for("dead", "no-rearm")
    watcher.wait_for_alert(cause="no-rearm")


def test_a_killed_client_is_dead_on_the_screen_and_its_neighbour_is_not(world):
    ada, wren = world.claude("ada"), world.claude("wren")
    console = world.console()
    console.wait_for("sleeping")
    ada.kill()
    console.wait_for("dead")
    ada.wait_for("dead", "process-gone")
    wren.wait_for("sleeping")


def test_a_resumed_client_has_lost_its_wake(world):
    ada = world.claude()
    ada.launch("--resume", ada.kill())
    ada.wait_for("dead", "wake-lost")


def test_a_permission_prompt_is_blocked(world):
    ada = world.claude()
    ada.wake(bash("touch report.txt"))
    ada.wait_for("blocked", "permission")


def test_a_rejected_key_is_blocked(world):
    ada = world.claude()
    ada.turn(BAD_KEY)
    ada.wait_for("blocked", "auth")


def test_a_loop_is_well_again_after_an_outage(world):
    ada = world.claude()
    ada.api.outage(OVERLOADED)
    ada.turn()
    ada.wait_for("late", "api-error")
    ada.api.recover()
    ada.turn()
    ada.wait_for("sleeping")


def test_a_subagent_and_a_monitor_are_listed(world):
    ada = world.claude(first=[subagent(hang()) + monitor("sleep 600"), arm()])
    status = ada.wait_until(lambda status: len(status["tasks"]) == 2)
    assert {task["kind"] for task in status["tasks"]} == {"fairy", "monitor"}


def test_a_cron_job_is_a_plain_loops_wake(world):
    ada = world.claude(loop="plain", first=[cron("7 9 * * *")])
    assert ada.wait_for("sleeping")["wake"]["source"] == "cron"
