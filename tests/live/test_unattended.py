"""`watch` alone mends a real client."""

import pytest

from tests.live.harness.replies import OVERLOADED, say
from tests.live.harness.waiting import eventually


def test_a_question_is_left_to_a_person_though_the_stop_hook_sent_the_turn_on(world):
    holds = [say("I am holding."), say("Still holding."), say("Holding."), say("Holding.")]
    ada = world.claude(hooks=True, first=[say("Shall I also migrate the prod database?"), *holds])
    ada.configure(auto_revive=5)
    ada.wait_for("dead", "no-rearm")
    assert "it asked “Shall I also migrate the prod database?”" in world.watch().wait_for_alert()["text"]


def test_a_forgotten_rearm_and_then_a_crash_are_mended(world):
    ada = world.claude(first=[say("That is all.")])
    ada.configure(auto_revive=5, launch=["claude"])
    ada.wait_for("dead", "no-rearm")
    watcher = world.watch(hold="10m")
    ada.wait_for("sleeping")
    assert ada.api.prompts[-1].startswith("<loop-wake> Automatic message")
    assert "Not yet: see ada" in world.run("doctor").stdout  # no channel has been tested
    session = ada.kill()
    eventually(lambda: "auto_revive: resumed in tmux pane" in watcher.log(), "the resume")
    ada.wait_for("sleeping")
    assert ada.session_id == session
    assert watcher.alerts() == []


@pytest.mark.slow
def test_an_outage_that_outlasts_the_first_try_is_mended_by_a_later_one(world):
    ada = world.claude(first=[OVERLOADED])
    ada.api.outage(OVERLOADED)
    ada.configure(auto_revive=5)
    ada.wait_for("dead", "api-error")
    watcher = world.watch(hold="50s")
    alert = watcher.wait_for_alert()
    assert "auto_revive at" in alert["text"]
    assert alert["agents"][0]["tried"][-1].startswith("auto_revive tries at")
    ada.api.recover()
    ada.wait_for("sleeping")
    assert watcher.log().count(": auto_revive: ") == 2


def test_a_question_gets_an_alert_and_no_answer(world):
    ada = world.claude(first=[say("Shall I also migrate the prod database?")])
    ada.configure(auto_revive=5)
    ada.wait_for("dead", "no-rearm")
    watcher = world.watch()
    assert "leaves it to you: its last words ask something" in watcher.wait_for_alert()["text"]
    eventually(lambda: "leaves it to a person" in watcher.log(), "the watcher's decision")
    assert len(ada.api.prompts) == 1


def test_doctor_says_yes_once_each_of_its_fixes_is_made(world):
    ada = world.claude(hooks=True)
    ada.wait_for("sleeping")
    assert world.run("doctor", "--strict").returncode == 1
    world.configure(alerts={"exec": ["true"]})
    world.operator.start("sh", "-c", "exec engram-console watch >/dev/null")
    ada.wait_until(lambda status: status["alert"]["state"] == "none")
    assert world.run("watch", "--test").returncode == 0
    ready = world.run("doctor", "--strict")
    assert ready.stdout.endswith("Can I go to bed? Yes.\n"), ready.stdout
    assert ready.returncode == 0
