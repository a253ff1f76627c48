"""The guard on a real /loop, in a terminal that is no tmux pane."""

import json

import pytest

from console.model.check_in import CHECK_IN
from tests.live.harness.replies import arm, call, say
from tests.live.harness.waiting import WAKE_PATIENCE, eventually


def times_asked(ada):
    feedback = [record["message"]["content"] for record in ada.records() if record["type"] == "user"]
    return sum(str(text).startswith("Stop hook feedback") and CHECK_IN in text for text in feedback)


@pytest.mark.slow
def test_a_plain_loop_is_asked_once_may_decline_and_is_asked_again_after_our_own_wake(world):
    ada = world.claude(loop="plain", start=False, hooks=True, terminal="plain")
    ada.turn(say("Hello."), prompt="Hello.")
    assert times_asked(ada) == 0

    ada.turn(say("The build is green."), arm(60), say("Armed."))
    assert times_asked(ada) == 1
    assert "stop: true" in str(ada.api.requests[-1].body["messages"])
    ada.api.then(say("Nothing is left to watch."), say("I have finished."))
    eventually(lambda: not ada.api.script, "the wake's turn", WAKE_PATIENCE)
    verdict = ada.wait_for("dead", "no-rearm")["verdict"]
    assert times_asked(ada) == 2
    assert verdict["remedy"] == "say"
    assert json.loads(world.run("report", "--json").stdout)["fleet"]["deaths_prevented"] == 1

    ada.turn(say("No news."), prompt="Any news?")
    ada.wait_for("dead", "no-rearm")
    assert times_asked(ada) == 2

    ada.api.then(say("I am back."), arm(), say("Armed."))
    assert "mailbox" in ada.command("revive", "--yes").stdout
    ada.wait_for("sleeping")
    assert times_asked(ada) == 3

    ada.turn(call("ScheduleWakeup", stop=True), say("Stopped."), prompt="End the loop.")
    ada.wait_for("off")
    assert times_asked(ada) == 3


def test_a_running_client_gains_the_guard_at_install_and_loses_it_at_uninstall(world):
    ada = world.claude(loop="plain", start=False, hooks=False, terminal="plain")
    settings = world.operator.home / ".claude/settings.json"
    before = json.loads(settings.read_text())

    def hooks_ran():
        ada.turn(say("Hello."), prompt="Hello.")
        return [record.get("subtype") for record in ada.records() if record["type"] in ("system", "user")][-2:]

    world.run("loop", "hook", "--install")
    eventually(lambda: "stop_hook_summary" in hooks_ran(), "the client to take the hooks up")
    ada.turn(say("The build is green."), arm(), say("Armed."))
    assert times_asked(ada) == 1

    world.run("loop", "hook", "--uninstall")
    assert json.loads(settings.read_text()) == before
    eventually(lambda: "stop_hook_summary" not in hooks_ran(), "the client to drop the hooks")
    assert "hook error" not in ada.pane.text().rpartition("Armed.")[2]
