"""`run`, and the shell recipe of the manual, around the real `claude -p` and `codex exec`."""

import json
import os
import re
import signal
import time
from pathlib import Path

import psutil

from tests.live.harness import responses_api
from tests.live.harness.agent import Agent
from tests.live.harness.claude import Claude
from tests.live.harness.codex import set_up_codex
from tests.live.harness.replies import BAD_KEY, MET, SERVER_ERROR, bash, hang, say, subagent
from tests.live.harness.waiting import eventually
from tests.live.test_host_restart import boot
from tests.live.test_mending import export_in_profile

PAGE = (Path(__file__).parents[2] / "docs/own-loop.md").read_text()
REPLY = 1050  # the tokens of each scripted one


def claude_at_hand(world):
    """A shell in a project, with Claude Code set up and all our hooks installed, and no client running."""
    client = Claude(world, "shop", world.operator, world.operator.home / ".engram", loop=None)
    client.api.default = say("Nothing is left to fix.")
    assert world.run("loop", "hook", "--install").returncode == 0
    return client


def the_run(world):
    return Agent(world, "tests", world.operator, world.operator.home / ".local/state/engram-console/runs")


def running(word):
    return [each for each in psutil.process_iter(["cmdline"]) if word in each.info["cmdline"]]


def wrapper_of(run):
    return json.loads((run.home / "tests/start.json").read_text())["process"]["pid"]


def reported(world):
    (agent,) = json.loads(world.run("report", "--json").stdout)["agents"]
    return agent


def test_a_run_of_claude_works_is_killed_comes_back_by_itself_and_is_ended(world):
    shop = claude_at_hand(world)
    run = the_run(world)
    world.configure(auto_revive=2)
    last_reply = hang(say("Fixed the cart's test."))
    shop.api.then(bash("sleep 987"), subagent(say("Two tests fail.")), last_reply)
    shop.pane.run("engram-console", "run", "--name", "tests", "--every", "1h", "--", "claude", "-p", "Fix a test.")
    run.wait_until(lambda status: status["activity"]["doing"] == "Bash sleep 987", "its call")
    assert [agent["kind"] for agent in world.status()["agents"]] == ["run"]
    assert world.status()["sessions"] == []

    eventually(lambda: running("987"), "the call's process")
    os.kill(wrapper_of(run), signal.SIGKILL)
    assert run.status()["verdict"]["cause"] == "process-gone"
    eventually(lambda: not running("987") and not running("Fix a test."), "the round to be stopped")

    watcher = world.watch()
    eventually(lambda: any(request.reply is last_reply for request in shop.api.requests), "the new wrapper's round")
    last_reply.release()
    assert run.wait_for("sleeping")["activity"]["last_words"] in ("Fixed the cart's test.", "Nothing is left to fix.")
    assert "its wrapper was started again, in tmux pane" in watcher.log()
    replies = len(shop.api.requests) + sum(bool(request.tools) for request in shop.api.side_requests)
    report = reported(world)
    assert report["tokens"]["total"] == replies * REPLY
    assert report["tokens"]["subagents"] == REPLY

    assert "it is now off" in run.command("end", "--yes").stdout
    eventually(lambda: "[the client exited with status 0]" in world.operator.tmux("capture-pane", "-pt", "shop:1"))


def test_a_run_of_claude_fails_with_its_clients_causes_is_mended_and_finishes(world):
    shop = claude_at_hand(world)
    run = the_run(world)
    watcher = world.watch()
    shop.api.outage(SERVER_ERROR)
    shop.pane.type(
        "engram-console run --name tests --every 1h --rounds 5 -- claude -p '/goal all pass'; echo exit $?\r"
    )
    for _ in range(2):
        run.wait_for("late", "api-error")
        assert run.command("revive", "--yes").returncode == 0
    assert "Internal server error" in watcher.wait_for_alert(cause="api-error")["text"]
    assert run.status()["verdict"]["state"] == "stuck"

    shop.api.outage(BAD_KEY)
    run.command("revive", "--yes")
    run.wait_for("blocked", "auth")

    shop.api.recover()
    shop.api.checks.append(MET)
    shop.api.requests.clear()  # or it would take the same prompt for a retry, and fail that too
    run.command("revive", "--yes")
    shop.pane.wait_for("exit 0")
    assert shop.pane.shows("Nothing is left to fix.")
    assert run.status()["verdict"]["summary"] == "It has run its 5 rounds."
    watcher.wait_for_alert("recovered")
    assert [agent["kind"] for agent in world.status()["agents"]] == ["run"]
    assert len(reported(world)["work"]["goals"]) == 1


def test_a_run_that_continues_one_session_comes_back_with_its_host_and_a_sandboxed_one_does_not(world):
    shop = claude_at_hand(world)
    world.operator.env["ANTHROPIC_BASE_URL"] = shop.api.url
    export_in_profile(world.operator)
    world.configure(auto_revive=2)
    watcher = world.watch()
    options = ("engram-console", "run", "--every", "1h", "--name")
    shop.pane.run(*options, "tests", "--", "claude", "-p", "--continue", "Fix a test.")
    world.operator.open_pane("boxed").run("unshare", "--net", *options, "boxed", "--", "true")
    eventually(lambda: sum(event.state == "sleeping" for event in world.journal()) == 2, "both first rounds")

    world.operator.tmux("kill-server")
    watcher.stop()
    eventually(lambda: not running("--every"), "the wrappers to leave")
    watcher = boot(world)
    eventually(lambda: "would be without the namespace net" in watcher.log(), "the refusal")
    eventually(lambda: len(shop.api.requests) == 2, "the second round")
    the_run(world).wait_for("sleeping")
    assert shop.api.requests[1].texts.count("Fix a test.") == 2
    report = json.loads(world.run("report", "--json", "--agent", "tests").stdout)
    assert report["fleet"]["tokens"]["total"] == 2 * REPLY


def test_a_run_of_codex_shows_its_work_and_waits_for_the_reset_of_its_quota(world):
    api = responses_api.ResponsesApi()
    folder = world.operator.make_folder(world.operator.home / "shop")
    set_up_codex(world.operator, api, folder)
    run = the_run(world)
    reset = (time.time() // 60 + 90) * 60
    quota = responses_api.quota_headers("primary", 40, 300, reset)
    api.then(*responses_api.spawn_and_wait("Find a failing test."))
    api.then(say("Fixed one.").with_headers(quota), responses_api.usage_limit(reset))
    pane = world.operator.open_pane("shop", folder)
    pane.run("engram-console", "run", "--name", "tests", "--", "codex", "exec", "--skip-git-repo-check", "Fix a test.")

    status = run.wait_for("late", "usage-limit")
    assert status["wake"]["due"] == time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(reset + 5))
    assert status["activity"]["last_words"] == "Fixed one."
    tokens = reported(world)["tokens"]
    assert tokens["total"] == 4 * REPLY
    assert tokens["subagents"] == REPLY
    pane.press("C-c")
    run.wait_for("off")


def test_the_shell_recipe_is_well_in_a_long_round_and_between_rounds_and_dead_with_its_script(world):
    shop = claude_at_hand(world)
    loop = Agent(world, "root", world.operator, shop.home)
    world.configure(limits={"grace": "1s"})
    (recipe,) = re.findall(r"```sh\n(#!/bin/sh.*?)```", PAGE, re.DOTALL)
    script = world.operator.write(shop.cwd / "loop.sh", recipe, 0o755)
    slow_reply = hang(say("Fixed the cart's test."))
    shop.api.then(slow_reply)
    shop.pane.run("env", "CADENCE=2", script)
    eventually(lambda: shop.api.requests, "the first round")
    status = loop.wait_until(lambda status: status["marker"]["age_seconds"] > 6, "twice its cadence to pass")
    assert status["verdict"]["state"] == "working"
    assert status["presence"]["decision"] == "proceed"

    world.configure(limits={"grace": "5m"})
    slow_reply.release()
    eventually(lambda: len(shop.api.requests) > 1, "the second round")
    loop.wait_for("sleeping")

    os.kill(json.loads((shop.home / ".loop-owner.json").read_text())["script"][-1]["pid"], signal.SIGKILL)
    assert loop.wait_for("dead", seconds=20)["verdict"]["cause"] == "process-gone"
    assert "it is now off" in loop.command("end", "--yes").stdout
