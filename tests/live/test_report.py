"""The report and triage, on what real clients wrote."""

import json

import pytest

from tests.live.harness.isolation import SCRATCH
from tests.live.harness.replies import arm, bash, call, say, subagent
from tests.live.harness.responses_api import ask_approval, shell
from tests.live.harness.waiting import eventually
from tests.live.test_claude_sessions import change_session
from tests.live.test_run import claude_at_hand


def replies(world, pattern):
    """The id and tokens of every reply record in these transcripts, copies and all."""
    paths = (world.operator.home / ".claude/projects").rglob(pattern)
    records = [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]
    messages = [each["message"] for each in records if each["type"] == "assistant"]
    kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
    return [(each["id"], sum(each["usage"].get(kind) or 0 for kind in kinds)) for each in messages]


def figures(world):
    (only,) = json.loads(world.run("report", "--json").stdout)["agents"]
    return only


@pytest.mark.slow
def test_a_night_through_a_death_a_clear_a_revive_a_subagent_and_a_branch(world):
    ada = world.claude(first=[arm(60)])
    ada.api.then(say("That is all."))
    ada.wait_for_prompt(after=1)
    died = ada.wait_for("dead")["verdict"]["since"]
    change_session(ada, "/clear")
    ada.wait_for("dead")
    assert ada.command("revive", "--yes").returncode == 0
    ada.wait_for("sleeping")
    ada.turn(subagent(bash("echo hi"), say("All good.")), prompt="Audit.")
    eventually(lambda: ada.entry().get("status") == "idle", "the subagent's end")
    change_session(ada, "/branch")
    ada.turn(say("Fine."), prompt="How is it going?")
    change_session(ada, "/background")
    ada.wait_for("sleeping")
    night, story = figures(world), json.loads(ada.command("triage", "--json").stdout)
    assert [(each["at"], each["cause"], each["mended_by"]) for each in night["deaths"]] == [
        (died, "no-rearm", "revive")
    ]
    assert night["dark_seconds"] == story["track_record"]["dark_seconds"]
    assert night["wakes"] == story["track_record"]["wakes_fired"] == 1
    assert night["empty_wakes"] == 1
    written = replies(world, "*.jsonl")
    assert night["tokens"]["total"] == sum(dict(written).values()) < sum(tokens for _, tokens in written)
    assert night["tokens"]["subagents"] == sum(dict(replies(world, "agent-*.jsonl")).values()) > 0
    assert sum("Audit." in each["text"] for each in story["timeline"]) == 1


@pytest.mark.slow
def test_a_stop_hook_that_runs_for_over_a_minute_and_sends_the_turn_on_is_no_death(world):
    once = "test -e checked || { touch checked; sleep 70; echo 'Two tests fail.' >&2; exit 2; }"
    hook = {"type": "command", "command": f"test -e go || exit 0; {once}"}
    ada = world.claude(loop="plain", first=[arm(60)], settings={"hooks": {"Stop": [{"hooks": [hook]}]}}, hooks=False)
    (ada.cwd / "go").touch()
    ada.api.then(say("That is all."))
    ada.wait_for_prompt(after=1)
    eventually(lambda: "Two tests fail." in str(ada.api.requests[-1].body["messages"]), "the hook's words", 120)
    ada.wait_for("sleeping")
    assert figures(world)["deaths"] == []


def make_a_repository(agent):
    setup = "git init -q -b main && git config user.name Ada && git config user.email ada@example.org"
    agent.account.must("env", "-C", agent.cwd, "sh", "-c", setup)


def test_the_work_of_an_agent_and_its_subagent_is_read_from_the_clients_records(world):
    ada = world.claude(settings={"permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Agent"]}})
    make_a_repository(ada)
    url = "https://git.example.org/team/app/pull/41"
    ada.account.write(SCRATCH / "bin/gh", f"#!/bin/sh\necho {url}\n", 0o755)
    files = [str(ada.cwd / name) for name in ("a.txt", "b.txt")]
    ada.wake(
        call("Write", file_path=files[0], content="one"),
        bash("git add a.txt && git commit -m Oen"),
        bash("git commit --amend -m One"),
        bash("git commit -m 'Nothing is staged'"),
        bash("git commit --allow-empty -m Two && false"),
        bash("gh pr create --fill"),
        bash("gh pr view 41"),
        subagent(call("Write", file_path=files[1], content="two"), bash("git add b.txt && git commit -m Three")),
    )
    eventually(lambda: len(figures(world)["work"]["commits"]) == 3, "the subagent's commit", costly=True)
    work = figures(world)["work"]
    log = ada.account.must("git", "-C", ada.cwd, "log", "--reverse", "--format=%h %s").splitlines()
    assert [f"{each['sha']} {each['subject']}" for each in work["commits"]] == log
    assert [(each["action"], each["url"]) for each in work["pull_requests"]] == [("opened", url)]
    assert work["files"] == files


def test_codex_turns_and_tokens_are_counted(world):
    cody = world.codex()
    cody.turn(shell("touch report.txt"), say("Done."))
    night = figures(world)
    assert night["wakes"] == 2
    assert night["empty_wakes"] == 1
    assert night["tokens"]["total"] == 3 * 1050
    assert night["deaths"] == []


def test_the_work_of_a_codex_agent_is_read_from_its_rollout(world):
    cody = world.codex(start=False)
    make_a_repository(cody)
    cody.start_loop()
    patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.txt\n+one\n*** End Patch\nEOF"
    cody.wake(shell(patch), ask_approval("git add a.txt && git commit -m One"), say("It is committed."))
    for _ in range(2):  # the patch, and then the commit
        cody.wait_for_approval()
        cody.answer_approval("accept")
    cody.wait_for_turn_end()
    work = figures(world)["work"]
    assert work["files"] == [str(cody.cwd / "a.txt")]
    assert [each["subject"] for each in work["commits"]] == ["One"]
    assert work["closing_words"] == "It is committed."


def test_the_work_of_a_runs_rounds_is_kept_in_its_log(world):
    shop = claude_at_hand(world)
    make_a_repository(shop)
    shop.api.then(call("Write", file_path=str(shop.cwd / "a.txt"), content="a"), bash("git add . && git commit -m One"))
    shop.pane.run("engram-console", "run", "--rounds", "1", "--", "claude", "-p", "Go.", "--allowedTools", "Bash,Write")
    eventually(
        lambda: [each for each in world.status()["agents"] if each["verdict"]["state"] == "off"], "its end", costly=True
    )
    work = figures(world)["work"]
    assert [each["subject"] for each in work["commits"]] == ["One"]
    assert work["files"] == [str(shop.cwd / "a.txt")]
