"""The report and triage, on what real clients wrote."""

import json

import pytest

from tests.live.harness.replies import arm, bash, say, subagent
from tests.live.harness.responses_api import shell
from tests.live.harness.waiting import eventually
from tests.live.test_claude_sessions import change_session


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


def test_codex_turns_and_tokens_are_counted(world):
    cody = world.codex()
    cody.turn(shell("touch report.txt"), say("Done."))
    night = figures(world)
    assert night["wakes"] == 2
    assert night["empty_wakes"] == 1
    assert night["tokens"]["total"] == 3 * 1050
    assert night["deaths"] == []
