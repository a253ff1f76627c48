"""A loop whose client is in the background is mended like any other."""

import psutil
import pytest

from tests.live.harness.replies import arm, bash, hang, say
from tests.live.harness.waiting import eventually
from tests.live.test_claude_sessions import change_session, troubles
from tests.live.test_mending import LINE, done, export_in_profile, refusal


def send_to_the_background(agent):
    old_client = agent.pid
    agent.submit("/background")
    eventually(lambda: agent.entry().get("kind") == "bg" and "status" in agent.entry(), "the client to move")
    eventually(lambda: not psutil.pid_exists(old_client), "the old client to exit")  # its registry entry goes sooner


def viewers():
    return [each for each in psutil.process_iter(["cmdline"]) if "attach" in (each.info["cmdline"] or ())]


@pytest.mark.both_ways
def test_a_background_client_is_revived_answered_told_interrupted_and_ended(world):
    ada = world.claude(loop="plain")
    send_to_the_background(ada)
    ada.api.then(hang())
    assert "a turn began" in done(ada, "say", "Go on,\n/please.", "--yes")
    eventually(lambda: ada.api.prompts[-1] == "Go on,\n/please.", "the message")
    done(ada, "interrupt", "--yes")
    ada.wait_for("dead")

    person = world.operator.open_pane("person")
    person.run("claude", "attach", ada.entry()["jobId"])
    person.wait_for("for agents")
    person.type("x")
    person.wait_for("❯\xa0x")
    assert "half-typed" in refusal(ada, "say", "Hello.", "--yes")
    person.press("BSpace")
    person.wait_until_gone("❯\xa0x")
    person.press("C-z")

    ada.api.then(bash("touch report.txt"), arm(900), say("Done."))
    assert "a turn began" in done(ada, "revive", "--yes")
    assert LINE in ada.api.prompts[-1]
    ada.wait_for("blocked", "permission")
    assert "touch report.txt" in done(ada, "peek", "--whole")
    done(ada, "answer", "1", "--showing", "touch report.txt")
    ada.wait_for("sleeping")
    assert (ada.cwd / "report.txt").exists()

    done(ada, "end", "--yes")
    ada.wait_for("off")
    eventually(lambda: not viewers(), "our viewers to close")


def test_a_background_client_that_is_killed_before_its_first_turn_is_resumed(world):
    ada = world.claude(loop="plain")
    export_in_profile(ada.account)
    send_to_the_background(ada)
    ada.wait_for("sleeping")
    ada.kill()
    ada.wait_for("dead", "process-gone")
    assert "resumed in tmux pane" in done(ada, "revive", "--yes")
    ada.wait_for("sleeping")
    assert LINE in ada.api.prompts[-1]
    assert len(ada.registry()) == 1
    assert len(world.status()["agents"]) == 1


def test_a_job_that_attach_starts_again_has_lost_its_wake(world):
    ada = world.claude(loop="plain")
    send_to_the_background(ada)
    job, person = ada.entry()["jobId"], world.operator.open_pane("person")
    person.run("claude", "attach", job)  # a job that is killed before it can be opened is never started again
    person.wait_for("for agents")
    person.press("C-z")
    person.wait_until_gone("for agents")
    ada.kill()
    daemon = ["daemon", "run"]
    eventually(
        lambda: all((each.info["cmdline"] or [])[1:3] != daemon for each in psutil.process_iter(["cmdline"])),
        "its daemon to exit",
    )
    person.run("claude", "attach", job)
    eventually(lambda: "status" in ada.entry(), "the job to start again")
    ada.wait_for("dead", "wake-lost")
    done(ada, "revive", "--yes")
    ada.wait_for("sleeping")


def test_the_agent_views_spare_client_is_no_session_until_it_is_given_a_task(world):
    ada = world.claude(loop="plain")
    ada.pane.press("Left")
    ada.pane.wait_for("describe a task")
    eventually(lambda: any(each.get("spare") for each in ada.registry()), "the spare")
    assert world.status()["sessions"] == []

    ada.pane.type("/loop Watch the queue.")
    ada.pane.wait_for("Watch the queue.")
    ada.pane.press("Enter")
    eventually(lambda: len(world.status()["agents"]) == 2, "the new loop")


@pytest.mark.parametrize(("loop", "speaks"), [("marker", False), ("plain", False), ("plain", True)])
def test_clear_in_the_background_leaves_one_well_agent(world, loop, speaks):
    ada = world.claude(loop=loop)
    ada.api.default = say("Noted.")
    name = ada.wait_for("sleeping")["name"]
    watcher = world.watch()
    ada.pane.press("Left")
    eventually(lambda: any(each.get("spare") for each in ada.registry()), "the spare")
    everyone = ada.registry
    ada.registry = lambda: [each for each in everyone() if each["kind"] == "bg" and not each.get("spare")]
    eventually(lambda: "status" in ada.entry(), "the client to move")
    ada.pane.press("Escape")
    ada.pane.wait_for("for agents")
    if speaks:
        ada.turn(prompt="Hello.")
    for _ in range(2):
        change_session(ada, "/clear")
        eventually(ada.records, "the new transcript")
        assert [(each["name"], each["verdict"]["state"]) for each in world.status()["agents"]] == [(name, "sleeping")]
    ada.turn(prompt="Still there?")
    assert troubles(world) == []
    assert watcher.alerts() == []
