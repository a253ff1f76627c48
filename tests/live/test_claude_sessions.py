"""A loop on the real client stays one agent, with no false event, whatever happens to its session and its process."""

import os
import signal
from collections import deque

import pytest

from tests.live.harness.programs import OLD_CLAUDE_VERSION
from tests.live.harness.replies import OVERLOADED, Failure, arm, bash, call, cron, hang, monitor, say, subagent
from tests.live.harness.waiting import eventually

POISONED = Failure(400, "invalid_request_error", "Could not process image")
WORKFLOW = 'export const meta = {name: "audit", description: "Audit"};\nawait agent("Audit the logs.");'
WELL = {"working", "sleeping", "on-call", "suspended"}


def journalled(world):
    """Each verdict in the journal, oldest first. The watcher logs those that last only an instant too."""
    return [f"{event.state}/{event.cause}".rstrip("/") for event in world.journal() if event.state]


def troubles(world):
    return [verdict for verdict in journalled(world) if verdict not in WELL]


def change_session(agent, command):
    before = agent.session_id
    agent.submit(command)
    eventually(lambda: agent.entry().get("sessionId") not in (None, before), f"a new session id after {command}")


@pytest.mark.slow
@pytest.mark.parametrize("loop", ["marker", "plain"])
def test_one_agent_through_clear_branch_and_background(world, loop):
    ada = world.claude(loop=loop)
    name = ada.wait_for("sleeping")["name"]
    watcher = world.watch()
    change_session(ada, "/clear")
    assert ada.wait_for("sleeping")["name"] == name
    ada.turn(prompt="How is it going?")
    change_session(ada, "/branch")
    assert ada.wait_for("sleeping")["name"] == name
    ada.turn(arm(60), prompt="Wake sooner.")
    asked = len(ada.api.prompts)
    change_session(ada, "/background")
    assert ada.wait_for("sleeping")["name"] == name
    ada.wait_for_prompt(after=asked)
    ada.wait_for_turn_end()
    status = ada.wait_for("sleeping")
    assert status["name"] == name
    assert status["verdict"]["confidence"] == "proven"
    assert troubles(world) == []
    assert watcher.alerts() == []


@pytest.mark.parametrize("loop", ["marker", "plain"])
def test_a_fork_is_neither_the_loop_nor_its_death(world, loop):
    ada = world.claude(loop=loop)
    ada.api.default = say("Looked.")
    name, original = ada.wait_for("sleeping")["name"], ada.session_id
    world.watch()
    ada.submit("/fork look around")
    eventually(lambda: "look around" in "".join(ada.api.prompts), "the fork's turn")
    pane = ada.account.open_pane("second", ada.cwd, {"ANTHROPIC_BASE_URL": ada.api.url})
    pane.run(ada.program, "--resume", original, "--fork-session", "Hello from a copy")
    pane.wait_for("Looked.")
    eventually(lambda: [each.get("status") for each in ada.registry()] == ["idle"] * 3, "all three to rest")
    assert [(each["name"], each["verdict"]["state"]) for each in world.status()["agents"]] == [(name, "sleeping")]
    assert troubles(world) == []
    ada.pane.press("Escape")
    ada.wait_for("dead", "wake-cancelled")


def test_each_trouble_is_journalled_once_and_by_its_own_cause(world):
    ada = world.claude(loop="plain")
    world.watch()
    expected = []

    def leads_to(state, cause):
        expected.append(f"{state}/{cause}")
        status = ada.wait_for(state, cause)
        eventually(lambda: len(troubles(world)) >= len(expected), f"{state} in the journal")
        assert troubles(world) == expected
        return status

    ada.turn(OVERLOADED)
    leads_to("late", "api-error")
    ada.turn()
    ada.pane.press("Escape")
    leads_to("dead", "wake-cancelled")
    ada.turn()
    os.kill(ada.pid, signal.SIGSTOP)
    leads_to("stuck", "client-stopped")
    ada.pane.run("fg")
    eventually(lambda: journalled(world)[-1] == "sleeping", "its recovery in the journal")
    session = ada.kill()
    assert "crashed" in leads_to("dead", "process-gone")["verdict"]["summary"]
    ada.launch("--resume", session)
    ada.wait_for("dead", "wake-lost")  # which is the same death
    ada.turn()
    ada.submit("/exit")
    leads_to("blocked", "question")
    ada.pane.press("Enter")
    assert "Someone exited it." in leads_to("dead", "process-gone")["verdict"]["summary"]


def test_the_list_of_agents_takes_the_loop_to_the_background(world):
    ada = world.claude(loop="plain")
    name = ada.wait_for("sleeping")["name"]
    world.watch()
    ada.pane.press("Left")
    job = eventually(lambda: [each["parkedJobId"] for each in ada.registry() if "parkedJobId" in each], "the move")[0]
    eventually(lambda: any(each.get("jobId") == job for each in ada.registry()), "the background client")
    status = ada.wait_until(lambda status: status["verdict"]["confidence"] == "proven")
    assert status["verdict"]["state"] == "sleeping"
    assert status["name"] == name
    assert troubles(world) == []


def test_going_back_to_the_session_before_a_branch_loses_the_wake(world):
    ada = world.claude(loop="plain")
    original, name = ada.session_id, ada.wait_for("sleeping")["name"]
    change_session(ada, "/branch")
    ada.wait_for("sleeping")
    change_session(ada, f"/resume {original}")
    assert ada.wait_for("dead", "wake-lost")["name"] == name
    ada.turn(call("CronList"), prompt="What is scheduled?")
    assert "No scheduled jobs" in str(ada.api.requests[-1].results)


def test_a_loop_that_takes_a_turn_and_arms_nothing_is_dead_again(world):
    ada = world.claude(first=[say("That is all.")])
    world.watch()
    ada.wait_for("dead", "no-rearm")
    ada.wake(reply := hang(then=say("Still nothing to do.")), prompt="Are you there?")
    eventually(lambda: journalled(world)[-1:] == ["working"], "the turn in the journal")
    reply.release()
    eventually(lambda: journalled(world)[-1:] == ["dead/no-rearm"], "the second death in the journal")


def test_a_plain_loop_is_on_call_for_each_sort_of_task(world):
    ada = world.claude(loop="plain", start=False, settings={"enableWorkflows": True})
    world.watch()
    ada.api.subagents["Audit the logs."] = deque([held := hang()])
    ada.turn(call("Workflow", script=WORKFLOW))
    status = ada.wait_for("on-call")
    assert [task["description"] for task in status["tasks"]] == ["Audit"]
    assert "no-heartbeat" in [finding["code"] for finding in status["findings"]]

    parks = subagent(bash("sleep 600", run_in_background=True), say("Waiting."), prompt="Watch the log.")
    ada.api.then(parks, say("Launched."), say("It is parked."))
    held.release()
    eventually(lambda: ada.entry()["status"] == "shell", "the subagent to park")
    assert [task["description"] for task in ada.wait_for("on-call")["tasks"]] == ["fairy"]

    ada.turn(monitor("sleep 600"), prompt="Listen too.")
    ada.submit("/compact")
    eventually(lambda: any(each.get("subtype") == "compact_boundary" for each in ada.records()), "the compaction")
    assert "bell" in [task["description"] for task in ada.wait_for("on-call")["tasks"]]
    assert troubles(world) == []


@pytest.mark.slow
def test_a_cron_loop_whose_request_is_rejected_is_blocked_at_its_first_tick(world):
    ada = world.claude(loop="plain", first=[cron("* * * * *")])
    world.watch()
    ada.api.outage(POISONED)
    eventually(lambda: troubles(world), "a tick to fail", seconds=150)
    assert world.run("status").returncode == 1
    assert set(troubles(world)) == {"blocked/api-error"}


@pytest.mark.slow
def test_the_older_client_lists_its_wake_as_a_job_and_retries_a_forgotten_rearm(world):
    ada = world.claude(loop="plain", version=OLD_CLAUDE_VERSION, first=[arm(60), call("CronList")])
    assert ada.wait_for("sleeping")["wake"]["source"] == "recorded"
    ada.api.then(say("That is all."))
    ada.wait_for_prompt(after=1)
    retry = ada.wait_until(lambda status: status["wake"]["source"] == "fallback")["wake"]
    ada.turn(call("CronList"), prompt="What is scheduled?")
    assert ada.wait_for("sleeping")["wake"]["due"] == retry["due"]
