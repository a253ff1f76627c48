"""The guard asks a self-paced loop once, where the verdict would be that it armed nothing, and asks nobody else."""

import json

import pytest

from console.model.check_in import CHECK_IN
from tests.builders import PROMPT, Aspirations, state_of
from tests.loop.test_loop import hook

LOOP = "/loop watch the build"
REVIVE = "<loop-wake> Carry on, and arm the next wake."


@pytest.fixture
def session(ada):
    ada.target = ada.client
    return ada.session(in_engram=False)


@pytest.fixture
def woken(session):
    """A plain loop, in the turn that its wake began."""
    return session.looping(-1000, -100, LOOP).fired(-100, LOOP)


def answered(session, at):
    """As a Stop hook finds it: the turn has its last reply, and is not closed."""
    return session.reply(at, {"type": "text", "text": "Done."}, "end_turn").live("busy")


def asked(session, at):
    return answered(session, at).user(at, f"Stop hook feedback:\n{CHECK_IN}", isMeta=True)


def stop(ada, session, **fields):
    return hook(ada, session, "Stop", **{"session_crons": []} | fields)


def test_a_plain_loop_is_asked_and_told_how_to_end_for_good(ada, woken):
    reason = stop(ada, answered(woken, -9))["reason"]
    assert reason.startswith(CHECK_IN)
    assert "stop: true" in reason
    woken.ended(-9).live()
    assert state_of(ada.judged()) == "dead/no-rearm"


def test_a_wake_that_an_older_client_lists_without_marking_it_is_left_alone(ada, woken):
    answered(woken.arm(-10, 900, LOOP), -9)
    once = {"id": "c1", "schedule": "26 10 * * *", "recurring": False, "prompt": LOOP}
    assert stop(ada, woken, session_crons=[once]) == {}
    assert stop(ada, woken, session_crons=[])["decision"] == "block"


def test_a_loop_is_asked_in_its_first_turn_even_after_an_earlier_one_was_stopped(ada, woken):
    woken.call(-99, "ScheduleWakeup", {"stop": True}, {"stopped": True})
    assert stop(ada, answered(woken, -98)) == {}
    woken.ended(-98).typed(-20, "<command-name>/loop</command-name>\n<command-args>watch</command-args>")
    assert stop(ada, answered(woken, -9))["decision"] == "block"


def test_an_agent_that_declined_is_asked_again_only_after_a_revive(ada, woken):
    assert stop(ada, answered(asked(woken, -90), -89), stop_hook_active=True) == {}
    woken.ended(-89).typed(-60, "Any news?")
    assert stop(ada, answered(woken, -59)) == {}
    woken.ended(-59).typed(-20, REVIVE)
    hook(ada, woken, "UserPromptSubmit", prompt=REVIVE)
    assert stop(ada, answered(woken, -9), stop_hook_active=True)["decision"] == "block"


def test_it_never_asks_twice_in_a_row_though_the_transcript_lags(ada):
    session = answered(ada.forgetful().typed(-20, REVIVE), -9)
    assert stop(ada, session, stop_hook_active=True)["decision"] == "block"
    assert stop(ada, session, stop_hook_active=True) == {}


def test_the_check_in_has_asked_already(ada, woken):
    woken.ended(-99).typed(-20, f"<loop-wake> {CHECK_IN}")
    assert stop(ada, answered(woken, -9)) == {}


def test_a_wake_after_a_chat_is_guarded_but_not_a_turn_in_which_a_person_spoke(ada, session):
    session.looping(-1000, -100, LOOP).typed(-500, "Any news?").ended(-499).fired(-100, LOOP)
    assert stop(ada, answered(session, -90))["decision"] == "block"
    session.arm(-89, -30, LOOP).ended(-89).fired(-30, LOOP)
    session.add(-20, "attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": "Stop."})
    assert stop(ada, answered(session, -9)) == {}


def test_a_person_who_pressed_esc_talks_in_peace(ada, woken):
    woken.user(-90, "[Request interrupted by user]").typed(-20, "Stop.")
    assert stop(ada, answered(woken, -9)) == {}


def test_a_loop_that_waits_for_a_fairy_is_asked_only_once_that_has_reported(ada, woken):
    woken.fairy(-90, "a1", "reviewer")
    assert stop(ada, answered(woken, -89), background_tasks=[{"id": "a1", "type": "subagent"}]) == {}
    woken.ended(-89).notified(-20, "a1", "completed").noticed(-20)
    assert stop(ada, answered(woken, -9), background_tasks=[])["decision"] == "block"


def test_a_loop_that_a_cron_job_paces_is_never_asked(ada, session):
    session.typed(-100, "<command-name>/loop</command-name>\n<command-args>5m poll</command-args>")
    session.cron(-99, "*/5 * * * *", "poll", 200)
    assert stop(ada, answered(session, -98), session_crons=[{"id": "c1", "prompt": "poll"}]) == {}
    session.ended(-98).fired(-20, "poll", "c1")
    assert stop(ada, answered(session, -9), session_crons=[{"id": "c1", "prompt": "poll"}]) == {}


def test_a_one_off_wake_is_no_loop(ada, session):
    result = {"scheduledFor": (ada.now - 100) * 1000, "outsideLoop": True}
    session.typed(-1000, "Check back on the deploy.")
    session.call(-999, "ScheduleWakeup", {"prompt": "Check it."}, result).ended(-999)
    assert stop(ada, answered(session.fired(-100, "Check it."), -9)) == {}


def test_a_script_is_never_asked(ada, woken, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    assert stop(ada, answered(woken, -9)) == {}


def test_the_last_turn_of_a_marker_loop_that_was_ended_is_not_taken_for_a_plain_loops(ada, session):
    session.looping(-1000, -100, PROMPT).fired(-100, PROMPT)
    assert stop(ada, answered(session, -9)) == {}


def test_an_aspirations_agent_is_left_to_its_own_stop_hook(ada, woken):
    Aspirations(ada)
    assert stop(ada, answered(woken, -9), cwd=str(ada.target)) == {}


def test_the_report_counts_a_death_as_prevented_only_if_the_agent_then_armed(ada, woken):
    asked(woken, -99).arm(-98, -60, LOOP).ended(-98).fired(-60, LOOP)
    asked(woken, -59).ended(-58).typed(-20, REVIVE).arm(-19, 900, LOOP).ended(-19).live()
    report = json.loads(ada.run("report", "--json").stdout)
    assert report["fleet"]["deaths_prevented"] == 1
    assert report["agents"][0]["deaths_prevented"] == 1
    assert "The guard prevented 1 death." in ada.run("report").stdout
