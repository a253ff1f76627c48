"""A durable cron job on the real client, with two sessions in its folder."""

import copy
import json

import pytest

from tests.live.harness.messages_api import MessagesApi
from tests.live.harness.replies import arm, call, cron, say
from tests.live.harness.waiting import eventually
from tests.live.test_claude_sessions import journalled


def second_client(ada):
    """In the same folder, with an API of its own."""
    bob, pid, everyone = copy.copy(ada), ada.pid, ada.registry
    bob.api = MessagesApi(ada.api.wake_prompt, title="bob")
    env = {"ANTHROPIC_BASE_URL": bob.api.url}
    bob.args, bob.pane = ["--settings", json.dumps({"env": env})], ada.account.open_pane("bob", ada.cwd, env)
    ada.registry = lambda: [each for each in everyone() if each["pid"] == pid]
    bob.registry = lambda: [each for each in everyone() if each["pid"] != pid]
    bob.launch()
    return bob


def state_of(world, session):
    return next(each["verdict"]["state"] for each in world.status()["agents"] if each["name"].endswith(session[:4]))


@pytest.mark.slow
def test_a_durable_job_paces_its_creator_and_then_the_holder_of_the_lock(world):
    ada = world.claude(loop="plain", first=[arm(900)])  # only a client that has scheduled something takes the lock
    ada.pane.press("Escape")
    ada.wait_for("dead")
    ada.api.default = say("Polled.")
    bob = second_client(ada)
    bob.turn(cron("* * * * *", durable=True), prompt="Poll the queue each minute.")
    assert state_of(world, ada.session_id) == "dead"
    asked = len(ada.api.prompts)
    bob.kill()
    assert state_of(world, ada.session_id) in ("sleeping", "working")
    ada.wait_for_prompt(after=asked)


def test_a_durable_job_that_another_session_deletes_is_a_death(world):
    ada = world.claude(loop="plain", first=[cron("7 9 * * *", durable=True)])
    world.watch()
    (job,) = json.loads((ada.cwd / ".claude/scheduled_tasks.json").read_text())["tasks"]
    bob = second_client(ada)
    bob.turn(call("CronList"), prompt="What is scheduled?")
    assert len(world.status()["agents"]) == 1
    bob.turn(call("CronDelete", id=job["id"]), prompt="Delete it.")
    ada.wait_for("dead", "no-rearm")
    eventually(lambda: "dead/no-rearm" in journalled(world), "the watcher to see it")
    assert journalled(world) == ["sleeping", "dead/no-rearm"]
