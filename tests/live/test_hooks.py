"""A loop of one's own on the real client: the installed hooks, the stamp of a person, and the quota."""

import json
import re
import signal
import time
from pathlib import Path

import pytest

from console.model.check_in import CHECK_IN
from tests.live.harness.programs import CLAUDE_VERSION, OLD_CLAUDE_VERSION
from tests.live.harness.replies import arm, bash, call, cron, say
from tests.live.harness.responses_api import quota_headers
from tests.live.harness.waiting import WAKE_PATIENCE, eventually

PAGE = (Path(__file__).parents[2] / "docs/own-loop.md").read_text()
HOUR = 3600
both_clients = pytest.mark.parametrize("version", [CLAUDE_VERSION, OLD_CLAUDE_VERSION])


def with_hooks_installed(world, **options):
    """A client whose settings allow nothing but what `--install` put there."""
    settings = {"permissions": {"allow": []}} | options.pop("settings", {})
    client = world.claude(loop=None, settings=settings, **options)
    client.kill(signal.SIGTERM)
    assert world.run("loop", "hook", "--install").returncode == 0
    client.launch()
    return client


def output(request):
    (result,) = request.results
    assert not result.get("is_error"), result
    return result["content"]


@both_clients
def test_the_docs_followed_to_the_letter_run_a_loop_with_no_permission_prompt(world, version):
    ada = with_hooks_installed(world, version=version)
    world.configure(agents=[])
    ada.home = world.operator.home / ".engram"
    told = " ".join(re.search(r"tell it: \*(.*?)\*", PAGE, re.DOTALL)[1].split())
    start, print_prompt = re.findall("`(.*?)`", told)

    ada.turn(bash(start), bash(print_prompt), say("Let me see."), say("I forgot to arm."), prompt=told)
    ada.wait_for("dead", "no-rearm")
    assert CHECK_IN in str(ada.api.requests[-1].body["messages"])
    stub = output(ada.api.requests[2])
    enter, save = re.findall("`(engram-console .*?)`", stub)

    ada.api.then(bash(enter), bash(f'{save} "Two jobs left; see #41"'), arm(prompt=stub) + call("CronList"))
    assert ada.command("revive", "--yes").returncode == 0
    # A person has only just typed, so the wake will defer to them.
    assert ada.wait_for("suspended")["verdict"]["confidence"] == "proven"
    assert json.loads((ada.home / "loop-mode.json").read_text())["state"] == "Two jobs left; see #41"

    end = re.search("To end the loop for good, run `(.*?)`", str(ada.api.requests[-1].body["messages"]))[1]
    ada.turn(call("ScheduleWakeup", stop=True), bash(end), prompt="Finish up.")
    assert "loop ended" in output(ada.api.requests[-1])
    ada.wait_for("off")


@pytest.mark.slow
@both_clients
def test_only_a_person_is_stamped_and_not_a_wake_a_cron_fire_or_a_peer(world, version):
    ada = with_hooks_installed(world, version=version, args=["--name", "ada"])
    stamp = world.operator.home / ".engram/last-user-activity"
    ada.turn(cron(prompt="Poll the queue."), arm(60), prompt="/loop watch the build")
    ada.api.default = say("Seen.")
    assert stamp.exists()
    stamp.unlink()

    peer = world.claude("peer", loop=None, version=version)
    peer.turn(call("SendMessage", to="ada", message="Hello from a peer", summary="hello"), prompt="<loop-wake> Greet.")

    def heard():
        texts = [text for request in list(ada.api.requests) for text in request.texts]
        return [words for words in ("Hello from a peer", "Poll the queue.") if any(words in text for text in texts)]

    def wake_fired():
        return any(
            record.get("taskKind") == "loop" or "resuming /loop" in str(record.get("content"))
            for record in ada.records()
        )

    eventually(lambda: len(heard()) == 2, "the peer's message and a cron fire", WAKE_PATIENCE)
    eventually(wake_fired, "the /loop wake", WAKE_PATIENCE)
    eventually(lambda: sum("watch the build" in prompt for prompt in ada.api.prompts) > 1, "the wake's turn")
    assert not stamp.exists()
    ada.submit("Are you there?")
    eventually(stamp.exists, "a person's stamp")


@both_clients
def test_the_tap_reads_the_quota_and_the_users_own_status_line_still_shows(world, version):
    theirs = {"type": "command", "command": "grep -o 'used_percentage\":61' || echo none yet"}
    subscriber = {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-made-up"}
    ada = with_hooks_installed(world, version=version, settings={"statusLine": theirs}, env=subscriber)
    ada.pane.wait_for("none yet")
    now = int(time.time())
    stated = {"status": "allowed", "5h-utilization": 0.61, "5h-reset": now + 3 * HOUR}
    stated |= {"7d-utilization": 0.1, "7d-reset": now + 30 * HOUR}
    headers = {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in stated.items()}
    ada.turn(arm(), say("Armed.").with_headers(headers), prompt="/loop watch the build")

    ada.pane.wait_for('used_percentage":61')
    status = ada.wait_until(lambda status: status["quota"], "a quota")
    assert {each["name"]: each["used_percent"] for each in status["quota"]["windows"]} == {"5h": 61, "7d": 10}
    assert "quota-pace" in [finding["code"] for finding in status["findings"]]


def test_a_codex_account_states_its_quota_in_its_rollout(world):
    now = time.time()
    headers = quota_headers("primary", 61, 300, now + 3 * HOUR) | quota_headers("secondary", 10, 10080, now + 30 * HOUR)
    cody = world.codex(first=[say("Done.").with_headers(headers)])
    status = cody.wait_until(lambda status: status["quota"], "a quota")
    assert {each["name"]: each["used_percent"] for each in status["quota"]["windows"]} == {"5h": 61, "7d": 10}
    assert "quota-pace" in [finding["code"] for finding in status["findings"]]
