"""A loop on the real Codex client, under a real systemd user manager."""

from tests.live.harness.codex import TIMER, WAKE_PROMPT
from tests.live.harness.replies import hang, say
from tests.live.harness.waiting import eventually


def test_a_loop_sleeps_on_its_timer_and_dies_when_that_stops(world):
    cody = world.codex()
    assert cody.wait_for("sleeping")["wake"]["source"] == "timer"
    cody.systemd.systemctl("disable", "--now", TIMER)
    cody.wait_for("dead", "no-rearm")


def test_the_timer_is_seen_through_sudo(world):
    cody = world.codex(account=world.sudo_user())
    assert cody.wait_for("sleeping")["wake"]["source"] == "timer"


def test_a_turn_that_the_timer_opened_is_working_until_it_is_interrupted(world):
    cody = world.codex(cadence=5)
    cody.api.then(hang())
    eventually(lambda: not cody.api.script, "the timer's turn")
    cody.wait_for("working")
    assert set(cody.api.prompts) == {WAKE_PROMPT}
    cody.delivers = False
    assert cody.interrupt()["status"] == "interrupted"
    cody.wait_until(lambda status: status["turn"] == "idle")


def test_the_last_words_of_codex_exec_are_in_triage(world):
    cody = world.codex()
    assert cody.exec(say("The build is green.")).wait() == 0
    eventually(lambda: "The build is green." in cody.command("triage", "--json").stdout, costly=True)
