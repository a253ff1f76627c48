"""A budget and the report count the same tokens."""

import json

import pytest

from console.demo.scribe import Scribe

EACH = 9 + 21_000 + 240  # what the scribe's replies use
WORDS = {"type": "text", "text": "Reading."}


@pytest.fixture
def session(ada):
    ada.marker()
    return ada.session().looping(-600, due=300)


def counted(ada):
    for_the_budget = ada.judged(max_tokens=10**9).seen.session.spend.tokens
    for_the_report = json.loads(ada.run("report", "--json").stdout)["fleet"]["tokens"]["total"]
    assert for_the_budget == for_the_report
    return for_the_report


def test_a_reply_that_a_subagents_file_repeats_counts_once(ada, session):
    session.noticed(-500).reply(-499, WORDS, "end_turn", "shared").live()
    fork = Scribe(str(session.path.with_suffix("") / "subagents/agent-fork.jsonl"), lambda: ada.now - 400)
    fork.reply(WORDS, "tool_use", "shared")
    fork.reply(WORDS, "end_turn", "its own")
    assert counted(ada) == 4 * EACH


def test_a_subagents_reply_in_the_sessions_own_file_counts(ada, session):
    session.reply(-499, WORDS, "end_turn", isSidechain=True).live()
    assert counted(ada) == 3 * EACH


def test_an_advisors_tokens_count_and_do_not_fill_the_context(ada, session):
    iterations = [
        {"type": "message", "input_tokens": 1000, "output_tokens": 10},
        {"type": "advisor_message", "input_tokens": 5000, "output_tokens": 500},
        {"type": "message", "input_tokens": 1100, "output_tokens": 20},
    ]
    usage = {"input_tokens": 2100, "output_tokens": 30, "iterations": iterations}
    message = {"id": "advised", "content": [WORDS], "stop_reason": "end_turn", "usage": usage}
    session.noticed(-500).add(-499, "assistant", message=message).live()
    assert counted(ada) == 2 * EACH + 2130 + 5500
    assert ada.judged().seen.session.context_tokens == 1100
