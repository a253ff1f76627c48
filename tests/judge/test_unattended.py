"""When the watcher may mend by itself."""

import pytest

from console.actions.plans import plan_for, said_last
from console.judge.unattended import next_try
from console.model.memory import Memory, Try
from console.model.questions import asks_something
from console.model.settings import AgentSettings


def planned(agent, memory=None, **settings):
    return next_try(agent.report(memory=memory), AgentSettings(**{"auto_revive": 20} | settings), agent.now)


def forgets_after(agent, words):
    agent.marker(at=-720)
    return agent.session().looping(-1630, due=-730).fired(-730).ended(-720, words).live()


@pytest.mark.parametrize(
    "words",
    [
        "Shall I also migrate the prod database?",
        "Is it safe to drop the table? I will wait.",
        "**Ready to deploy?**",
        "Let me know if I should push.",
        "I need your approval for the next step.",
        "本番に適用しますか？",
    ],
)
def test_words_that_ask(words):
    assert asks_something(words)


@pytest.mark.parametrize("words", ["All 212 tests pass.", "See /runs?id=4 for the log.", "Used user?.name there.", ""])
def test_words_that_do_not(words):
    assert not asks_something(words)


def test_a_question_at_the_end_of_long_last_words_is_left_to_a_person(ada):
    forgets_after(ada, "Here is the summary. " * 200 + "Shall I go on to prod?")
    assert planned(ada).why_not == "its last words ask something"


def test_a_question_before_a_long_list_is_left_to_a_person(ada):
    forgets_after(ada, "Done. Shall I go on to prod?\n" + "- a table that it would touch\n" * 200)
    assert planned(ada).why_not == "it asked “Shall I go on to prod?”"
    assert "Shall I go on to prod?" in said_last(plan_for(ada.report()))[0]


@pytest.mark.parametrize(("remarks", "is_left"), [(1, True), (3, False)])
def test_a_question_counts_until_the_turn_has_moved_on(ada, remarks, is_left):
    ada.marker(at=-720)
    session = ada.session().looping(-1630, due=-730).fired(-730)
    for words in ("Shall I go on to prod?", *["Looking."] * (remarks - 1)):
        session.reply(-725, {"type": "text", "text": words}, "tool_use")
    session.ended(-720, "Standing by.").live()
    assert (planned(ada).at is None) == is_left


def test_the_tries_back_off_up_to_half_an_hour(ada):
    ada.forgetful()
    waits = [planned(ada, Memory(tries=(Try(ada.now, "failed"),) * tries)).at - ada.now for tries in range(1, 9)]
    assert waits == [60, 120, 240, 480, 960, 1800, 1800, 1800]


def test_only_the_last_days_tries_count_toward_the_cap(ada):
    ada.forgetful()
    assert planned(ada, Memory(revives=(ada.now - 90_000,)), auto_revive=1).at == 0
    assert "used up" in planned(ada, Memory(revives=(ada.now - 80_000,)), auto_revive=1).why_not


def test_it_is_off_by_default_and_leaves_a_well_agent_alone(ada, agents):
    ada.forgetful()
    (wren := agents("wren")).healthy()
    assert planned(ada, auto_revive=0) is None
    assert planned(wren) is None


def test_a_crash_is_resumed_only_with_a_launch_setting(ada):
    ada.healthy().kill()
    assert "no launch" in planned(ada).why_not
    assert planned(ada, launch=("claude",)).at == 0


def test_a_clean_exit_and_a_cancelled_wake_are_left_alone(ada, agents):
    ada.healthy().kill().entry.unlink()
    (wren := agents("wren")).healthy().carried(-5)
    assert "was exited" in planned(ada, launch=("claude",)).why_not
    assert "cancelled" in planned(wren).why_not


def test_a_known_quota_reset_is_waited_for(ada):
    ada.marker()
    session = ada.session().typed(-100, "Start the loop.")
    session.failed(-90, "rate_limit", "You've hit your session limit", quotaLimits={"resetsAt": ada.now + 3000}).live()
    assert planned(ada) is None
    assert next_try(ada.report(after=3400), AgentSettings(auto_revive=1), ada.now + 3400).at == 0
