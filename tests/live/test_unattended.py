"""`watch` alone mends a real client."""

import signal

import pytest

from tests.live.harness.replies import OVERLOADED, bash, cron, refuse, say
from tests.live.harness.waiting import eventually
from tests.live.test_mending import NO_GUARD

CHECK_IN = "<loop-wake> Automatic check, not from a person"


def test_a_question_is_left_to_a_person_though_the_stop_hook_sent_the_turn_on(world):
    holds = [say("I am holding."), say("Still holding."), say("Holding."), say("Holding.")]
    ada = world.claude(hooks=True, first=[say("Shall I also migrate the prod database?"), *holds])
    ada.configure(auto_revive=5)
    ada.wait_for("dead", "no-rearm")
    assert "it asked “Shall I also migrate the prod database?”" in world.watch().wait_for_alert()["text"]


def test_a_forgotten_rearm_and_then_a_crash_are_mended(world):
    ada = world.claude(first=[say("That is all.")], settings=NO_GUARD)
    ada.configure(auto_revive=5)
    ada.wait_for("dead", "no-rearm")
    watcher = world.watch(hold="10m")
    ada.wait_for("sleeping")
    assert ada.api.prompts[-1].startswith(CHECK_IN)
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
    assert "leaves it to you: it asked “Shall I also" in watcher.wait_for_alert()["text"]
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


def left_to_a_person(world, agent):
    """Starts a watcher, and returns the alert in which it leaves the agent alone."""
    agent.configure(auto_revive=5)
    watcher = world.watch()
    eventually(lambda: "leaves it to a person" in watcher.log(), "the watcher's decision")
    return watcher.wait_for_alert()


@pytest.mark.parametrize("words", ["The work is finished.", "Antworte mit Ja, dann lege ich los."])
def test_a_stop_that_was_meant_gets_one_check_in_and_outlasts_a_crash(world, words):
    ada = world.claude(first=[say(words), say("I am waiting for a person.")], settings=NO_GUARD)
    ada.wait_for("dead", "no-rearm")
    left_to_a_person(world, ada)
    assert words in ada.status()["verdict"]["summary"]
    ada.kill()
    eventually(lambda: "process-gone" in str(world.journal()), "the crash to be seen")
    assert "chose not to" in ada.world.watchers[0].wait_for_alert(cause="process-gone")["text"]
    assert len(ada.api.prompts) == 2
    assert ada.api.prompts[1].startswith(CHECK_IN)


def test_nothing_is_sent_after_a_person_said_stop(world):
    ada = world.claude(first=[say("Ready.")], settings=NO_GUARD)
    ada.turn(say("Stopped."), prompt="Stop, touch nothing.")
    ada.wait_for("dead", "no-rearm")
    assert "a person has written" in left_to_a_person(world, ada)["text"]
    assert ada.api.prompts[-1] == "Stop, touch nothing."


def test_a_refusal_is_blocked(world):
    ada = world.claude(first=[refuse()] * 3)
    ada.wait_for("blocked", "api-error")


def test_a_closed_terminal_is_listed_named_and_left_alone(world):
    ada = world.claude(loop="plain")
    ada.kill(signal.SIGHUP)
    assert "terminal was closed" in ada.wait_for("dead", "process-gone")["verdict"]["summary"]
    left_to_a_person(world, ada)
    assert ada.registry() == []


def test_a_plain_loop_killed_in_mid_turn_while_nothing_watched_is_listed(world):
    ada = world.claude(loop="plain")
    ada.wake(bash("sleep 600"))
    eventually(lambda: "sleep 600" in str(ada.records()), "the call")
    ada.kill()
    ada.wait_for("dead", "process-gone")


def test_a_cron_job_is_due_when_a_client_in_another_zone_says(world):
    ada = world.claude(loop="plain", first=[cron("7 9 */2 * 1")], env={"TZ": "America/Los_Angeles"})
    stated = ada.wait_for("sleeping")["wake"]["due"]
    ada.launch("--resume", ada.kill())
    assert ada.wait_for("sleeping")["wake"]["due"] == stated
