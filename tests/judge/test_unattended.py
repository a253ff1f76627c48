"""When the watcher may mend by itself."""

import pytest

from console.actions.plans import plan_for, said_last
from console.actions.wake_lines import CHECK_IN_LINE, LINE, line_for
from console.kinds.registry import next_try
from console.model.check_in import CHECK_IN
from console.model.memory import Memory, Try
from console.model.questions import last_question
from console.model.settings import AgentSettings
from tests.builders import state_of


def planned(agent, memory=None, **settings):
    return next_try(agent.judged(memory=memory), AgentSettings(**{"auto_revive": 20} | settings), agent.now)


def forgets_after(agent, words):
    agent.marker(at=-720)
    return agent.session().looping(-1630, due=-730).fired(-730).ended(-720, words).live()


@pytest.mark.parametrize(
    "words",
    [
        "Shall I also migrate the prod database?",
        "Is it safe to drop the table? I will wait.",
        "**Ready to deploy?**",
        "本番に適用しますか？",
    ],
)
def test_words_that_ask(words):
    assert last_question(words)


@pytest.mark.parametrize("words", ["All 212 tests pass.", "See /runs?id=4 for the log.", "Used user?.name there.", ""])
def test_words_that_do_not(words):
    assert not last_question(words)


def test_a_question_at_the_end_of_long_last_words_is_left_to_a_person(ada):
    forgets_after(ada, "Here is the summary. " * 200 + "Shall I go on to prod?")
    assert planned(ada).why_not == "it asked “Shall I go on to prod?”"


def test_a_question_before_a_long_list_is_left_to_a_person(ada):
    forgets_after(ada, "Done. Shall I go on to prod?\n" + "- a table that it would touch\n" * 200)
    assert planned(ada).why_not == "it asked “Shall I go on to prod?”"
    assert "Shall I go on to prod?" in said_last(plan_for(ada.judged()))[0]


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


def test_a_crash_is_resumed_with_no_launch_setting(ada):
    ada.healthy().kill()
    assert planned(ada).at == 0


def test_a_clean_exit_and_a_cancelled_wake_are_left_alone(ada, agents):
    ada.healthy().kill().entry.unlink()
    (wren := agents("wren")).healthy().carried(-5)
    assert "was exited" in planned(ada).why_not
    assert "cancelled" in planned(wren).why_not


def test_a_known_quota_reset_is_waited_for(ada):
    ada.marker()
    session = ada.session().typed(-100, "<loop-wake> Start the loop.")
    session.failed(-90, "rate_limit", "You've hit your session limit", quotaLimits={"resetsAt": ada.now + 3000}).live()
    assert planned(ada) is None
    assert next_try(ada.judged(after=3400), AgentSettings(auto_revive=1), ada.now + 3400).at == ada.now + 3000


def sent(agent):
    """What a watcher that may resume it would type, or None."""
    is_left = planned(agent).at is None
    return None if is_left else line_for(agent.judged(), unattended=True)


def runs_on(session):
    pass


def crashes(session):
    session.kill()


def is_restarted(session):
    session.kill().live(began=-30)


whatever_follows = pytest.mark.parametrize("then", [runs_on, crashes, is_restarted])


@whatever_follows
@pytest.mark.parametrize(
    "words", ["The work is finished.", "Reply yes to go ahead.", "Antworte mit Ja, dann lege ich los."]
)
def test_a_turn_that_armed_nothing_gets_only_the_check_in(ada, words, then):
    then(forgets_after(ada, words))
    assert sent(ada) == CHECK_IN_LINE


@whatever_follows
def test_an_agent_that_arms_nothing_after_the_check_in_meant_it(ada, then):
    session = forgets_after(ada, "Reply yes to go ahead.")
    then(session.typed(-700, CHECK_IN_LINE).ended(-690, "I wait for a person.").live())
    assert sent(ada) is None


def test_the_check_in_neither_moves_the_death_nor_hides_the_request(ada):
    forgets_after(ada, "Reply yes to go ahead.").typed(-700, CHECK_IN_LINE).ended(-690, "I wait.").live()
    verdict = ada.judged().verdict
    assert verdict.since == ada.now - 720
    assert "Reply yes to go ahead." in verdict.summary
    assert verdict.remedy == "say"


def test_a_check_in_that_the_api_failed_is_made_again(ada):
    forgets_after(ada, "Done.").typed(-700, CHECK_IN_LINE).failed(-690, "server_error", "529").live()
    assert sent(ada) == CHECK_IN_LINE


def test_a_loop_that_armed_after_a_check_in_gets_another_at_its_next_death(ada):
    session = forgets_after(ada, "Done.").typed(-700, CHECK_IN_LINE).arm(-699, -100).ended(-698)
    session.fired(-100).ended(-90).live()
    assert sent(ada) == CHECK_IN_LINE


@pytest.mark.parametrize("guard", ["ours", "ENGRAM's"])
def test_an_agent_that_the_guard_has_asked_is_not_asked_again(ada, guard):
    ada.marker()
    session = ada.session().looping(-1630, due=-730).fired(-730)
    session.reply(-725, {"type": "text", "text": "Finished."}, "end_turn")
    session.user(-724, f"Stop hook feedback:\n{CHECK_IN if guard == 'ours' else 'Arm a wake.'}", isMeta=True)
    block = {"type": "hook_blocking_error", "hookEvent": "Stop", "blockingError": {"command": "loop-arm-hook.py"}}
    if guard != "ours":
        session.add(-724, "attachment", attachment=block)
    session.ended(-720, "There is nothing left to do.").live()
    assert sent(ada) is None


@whatever_follows
def test_a_stop_after_a_persons_message_stays_a_stop(ada, then):
    ada.marker()
    session = ada.session().looping(-1500, due=-600).typed(-1200, "Stop, touch nothing.").ended(-1195)
    then(session.fired(-600).ended(-595, "I was told to stop.").live())
    assert sent(ada) is None


@whatever_follows
def test_a_question_is_left_to_a_person(ada, then):
    then(forgets_after(ada, "Shall I go on to prod?"))
    assert sent(ada) is None


def test_the_next_step_for_an_agent_that_asks_is_say(ada):
    forgets_after(ada, "Shall I go on to prod?")
    assert "Shall I go on to prod?" in ada.judged().verdict.summary
    assert ada.judged().verdict.remedy == "say"


@whatever_follows
def test_an_agent_that_stopped_its_own_wake_is_left_alone(ada, then):
    session = ada.healthy().typed(-55, "<loop-wake>").call(-54, "ScheduleWakeup", {"stop": True}, {"stopped": True})
    then(session.ended(-53).live())
    assert sent(ada) is None


@pytest.mark.parametrize("then", [crashes, is_restarted])
def test_a_crash_of_a_loop_that_was_armed_is_mended_in_full(ada, then):
    then(ada.healthy())
    assert sent(ada) == LINE


def test_a_crash_after_a_persons_message_gets_only_the_check_in(ada):
    ada.healthy().typed(-50, "Stop, touch nothing.").ended(-45).live().kill()
    assert sent(ada) == CHECK_IN_LINE


def test_a_restart_does_not_undo_a_closed_terminal(ada):
    session = ada.healthy().exit(-40)
    assert "terminal was closed" in ada.judged().verdict.summary
    assert "Someone" not in ada.judged().verdict.summary
    session.live(began=-30)
    assert sent(ada) is None


@pytest.mark.parametrize(
    ("error", "words", "status", "found"),
    [
        ("invalid_request", "This request appears to violate a policy.", None, "blocked/api-error"),
        ("invalid_request", "Autocompact is thrashing: the context refilled.", None, "blocked/context-full"),
        ("unknown", "API Error: 400 Could not process image", 400, "blocked/api-error"),
        ("unknown", "API Error: 413 Request too large", 413, "blocked/api-error"),
        ("unknown", "API Error: 408 Request timed out", 408, "late/api-error"),
        ("server_error", "API Error: 500", 500, "late/api-error"),
    ],
)
def test_an_error_that_repeating_cannot_mend_is_blocked(ada, error, words, status, found):
    ada.healthy().fired(-50).failed(-49, error, words, apiErrorStatus=status).live()
    assert state_of(ada.judged()) == found


def test_a_crash_does_not_undo_a_refusal(ada):
    ada.healthy().fired(-50).failed(-49, "invalid_request", "Refused.").live().kill()
    assert sent(ada) is None
