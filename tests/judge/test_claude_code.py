"""What the client's transcript and registry mean, in the shapes of present and earlier releases."""

import os
import signal
import time

import pytest

from tests.builders import PROMPT, codes, linux_only, state_of

LOOP = "/loop watch the build"
NOON = 1_800_014_400  # in UTC


@pytest.fixture
def ada(agents):
    return agents("ada", now=NOON)


@pytest.fixture
def plain(ada):
    ada.target = ada.client
    return ada.session(began=-9 * 86400, in_engram=False)


@pytest.fixture
def woken(ada):
    ada.marker(at=-3000)
    return ada.session().looping(-3900, due=-3000).fired(-3000)


def command(session, at):
    return session.call(at, "Bash", {"description": "build"}, {"backgroundTaskId": "b1"})


def old_cron(session, at, expression):
    given = {"cron": expression, "prompt": "Poll."}
    return session.typed(at, "Go.").call(at, "CronCreate", given, {"id": "c1", "recurring": True}).ended(at)


def test_a_workflow_is_at_work_while_its_agents_write(ada, woken):
    result = {"status": "async_launched", "taskId": "w1", "taskType": "local_workflow", "runId": "wf_1"}
    woken.call(-2999, "Workflow", {}, result).ended(-2998).live("busy")
    assert state_of(ada.judged()) == "stuck/no-progress"
    woken.subagent(-5, "a1", "workflows/wf_1")
    assert state_of(ada.judged()) == "on-call"


def test_a_fairy_is_at_work_while_its_grandchild_writes(ada, woken):
    woken.fairy(-2999, "a1", "reviewer").ended(-2998).live("busy").subagent(-2990, "a1").subagent(-5, "stranger")
    assert state_of(ada.judged()) == "stuck/no-progress"
    woken.subagent(-2900, "a2", parentAgentId="a1").subagent(-5, "a3", parentAgentId="a2")
    assert state_of(ada.judged()) == "on-call"


def test_a_command_keeps_a_plain_loop_on_call_only_for_a_time(ada, plain):
    command(plain.looping(-900, -100, LOOP).fired(-100, LOOP), -90).ended(-80).live("shell")
    assert state_of(ada.judged()) == "on-call"
    assert "no-heartbeat" in codes(ada.judged())
    assert state_of(ada.judged(after=2000)) == "dead/no-rearm"
    assert ada.judged(after=2000).verdict.since == NOON - 90 + 1800


def test_a_command_does_not_save_a_heartbeat_loop_but_is_named(ada, woken):
    command(woken, -90).ended(-80).live("shell")
    assert state_of(ada.judged()) == "dead/no-rearm"
    assert ada.judged().verdict.confidence == "likely"
    assert "build" in ada.judged().verdict.summary


def test_a_notice_that_opens_no_turn_is_a_missed_wake(ada):
    ada.healthy().notified(-30, "b1", event="ring")
    assert state_of(ada.judged()) == "sleeping"
    assert state_of(ada.judged(after=300)) == "dead/wake-missed"


def test_a_busy_client_with_no_task_has_a_turn_open(ada):
    ada.healthy().live("busy", statusUpdatedAt=(NOON - 30) * 1000)
    assert state_of(ada.judged()) == "working"
    assert state_of(ada.judged(after=2000)) == "stuck/hung-turn"


@pytest.mark.parametrize("sign", ["promptedAt", "statusUpdatedAt"])
def test_a_transcript_that_has_stopped_growing_is_no_evidence(ada, sign):
    ada.marker()
    ada.session().looping(-5000, due=-4100).live(**{sign: (NOON - 60) * 1000})
    assert state_of(ada.judged()) == "unknown/no-evidence"


def test_failing_ticks_are_stuck_from_the_first_and_no_work(ada, plain):
    old_cron(plain, -1900, "*/10 * * * *")
    for at in (-1800, -1200):
        plain.fired(at, "Poll.", "c1").failed(at, "unknown", "API Error: 400").live()
    assert state_of(ada.judged(after=-1100)) == "late/api-error"
    plain.fired(-600, "Poll.", "c1").failed(-600, "unknown", "API Error: 400").fired(0, "Poll.", "c1").live("busy")
    assert state_of(ada.judged()) == "stuck/api-error"
    assert ada.judged().verdict.since == NOON - 1800
    plain.ended(1).live()
    assert state_of(ada.judged(after=10)) == "sleeping"


@pytest.mark.parametrize(
    ("error", "text", "expected"),
    [
        ("oauth_org_not_allowed", "Disabled", "blocked/auth"),
        ("model_not_found", "No such model", "blocked/api-error"),
        ("rate_limit", "You've hit your monthly spend limit", "blocked/billing"),
        ("rate_limit", "You're out of extra usage · resets 2:30pm (Europe/Paris)", "late/usage-limit"),
        ("rate_limit", "You've hit your weekly limit · resets Jan 19, 3pm", "blocked/usage-limit"),
        ("rate_limit", "API Error: Request rejected (429)", "dead/api-error"),
    ],
)
def test_what_an_error_needs(ada, woken, error, text, expected):
    woken.failed(-2999, error, text).live()
    assert state_of(ada.judged()) == expected


def test_a_key_in_an_error_is_masked_in_the_observation(ada, woken):
    woken.failed(-10, "unknown", "Rejected: sk-ant-0123456789abcdefghij").live()
    assert ada.judged().seen.session.turn.error.text == "Rejected: [masked]"


def test_an_idle_client_is_not_taken_for_esc_before_its_error_can_be_written(ada):
    ada.healthy().typed(-5, "Go.").live(statusUpdatedAt=NOON * 1000)
    assert state_of(ada.judged(after=1)) == "working"
    assert state_of(ada.judged(after=3)) == "dead/wake-cancelled"


@linux_only
def test_a_stopped_client_is_stuck(ada):
    pid = ada.healthy().process.pid
    os.kill(pid, signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOWAIT)
    assert state_of(ada.judged()) == "stuck/client-stopped"


def test_typing_loop_makes_a_loop_before_any_arm(ada, plain):
    tags = "<command-message>loop</command-message>\n<command-name>/loop</command-name>\n"
    plain.typed(-30, f"{tags}<command-args>watch the build</command-args>").live("busy")
    assert state_of(ada.judged()) == "working"
    assert ada.judged().seen.session.loop_prompt == LOOP
    plain.ended(-20).live()
    assert state_of(ada.judged()) == "dead/no-rearm"


def test_one_wake_outside_loop_is_no_loop_and_two_are(ada, plain):
    def arm(at):
        result = {"scheduledFor": (NOON + at + 100) * 1000, "outsideLoop": True}
        return plain.call(at, "ScheduleWakeup", {"prompt": "Check."}, result).ended(at)

    plain.typed(-500, "Fix it.")
    arm(-500).fired(-400, "Check.").live("busy")
    assert ada.all_judged() == []
    arm(-399).fired(-299, "Check.").ended(-298).live()
    assert state_of(ada.judged()) == "dead/no-rearm"


@pytest.mark.parametrize("announced", [True, False])
def test_a_fire_with_no_job_id_is_known_by_its_prompt(ada, plain, announced):
    old_cron(plain, -7300, "0 * * * *")
    for at in (-7200, -3600, 0):
        if announced:
            plain.add(at, "system", subtype="scheduled_task_fire", content="Running scheduled task")
        plain.user(at, "Poll.", isMeta=True).ended(at).live()
    assert ada.judged(after=10).wake.due == NOON + 3600


def test_a_listing_does_not_excuse_a_job_that_never_fires(ada, plain):
    job = {"id": "c1", "cron": "0 * * * *", "recurring": True, "nextFireAt": (NOON + 3600) * 1000}
    old_cron(plain, -20_000, "0 * * * *").typed(-9, "Well?").call(-8, "CronList", {}, {"jobs": [job]}).ended(-7).live()
    assert state_of(ada.judged()) == "dead/wake-missed"


def test_a_job_fires_once_more_after_its_age_and_then_the_loop_is_dead(ada, plain):
    old_cron(plain, -7 * 86400 - 600, "0 * * * *").fired(-3600, "Poll.", "c1").ended(-3600).live()
    assert state_of(ada.judged(after=-60)) == "sleeping"
    assert "expiring" in codes(ada.judged(after=-60))
    plain.fired(0, "Poll.", "c1").ended(1).live()
    assert state_of(ada.judged(after=60)) == "dead/no-rearm"
    assert "expired" in ada.judged(after=60).verdict.summary


def test_an_older_listing_shows_the_wake_as_a_daily_job(ada):
    due = time.gmtime(NOON + 840)
    job = {"id": "w", "cron": f"{due.tm_min} {due.tm_hour} * * *", "prompt": PROMPT, "durable": False}
    session = ada.healthy().typed(-50, "Well?").call(-49, "CronList", {}, {"jobs": [job]}).ended(-48).live()
    assert ada.judged().wake.source == "recorded"
    session.fired(840).ended(850).live()
    assert state_of(ada.judged(after=900)) == "dead/no-rearm"


@pytest.mark.parametrize(("version", "expected"), [("2.1.293", "sleeping"), ("2.1.319", "dead/no-rearm")])
def test_an_older_client_retries_an_iteration_that_armed_nothing(ada, plain, version, expected):
    plain.looping(-900, -100, LOOP).fired(-100, LOOP)
    plain.reply(-90, {"type": "text", "text": "Done."}, "end_turn", version=version).live()
    assert state_of(ada.judged()) == expected


@pytest.mark.parametrize("is_prompt_late", [False, True])
@pytest.mark.parametrize(
    ("answer", "prompt", "begins_the_loop"),
    [("wake", "Look again.", []), ("job", "Back up.", [True]), ("job wake", "Look again.", [False])],
)
def test_the_answer_to_a_loop_command_may_be_written_before_it(
    ada, plain, is_prompt_late, answer, prompt, begins_the_loop
):
    if not is_prompt_late:
        plain.typed(-60, LOOP)
    if "job" in answer:
        plain.cron(-58, "0 3 * * *", "Back up.", due=9000)
    if "wake" in answer:
        plain.arm(-57, 900, "Look again.")
    if is_prompt_late:
        plain.typed(-60, LOOP)
    plain.ended(-55).live()
    session = ada.judged().seen.session
    assert session.loop_asked is None
    assert session.loop_prompt == prompt
    assert [job.began_loop for job in session.jobs] == begins_the_loop


def test_a_reply_with_no_stop_reason_is_closed_by_the_stop_hooks_summary(ada, woken):
    woken.reply(-20, {"type": "text", "text": "Done."}, None).live(status=None)
    assert state_of(ada.judged()) == "working"
    woken.add(-19, "system", subtype="stop_hook_summary", hookErrors=[])
    assert state_of(ada.judged()) == "dead/no-rearm"


def test_a_dialog_that_shows_for_a_moment_blocks_nothing(ada):
    ada.healthy().live("waiting", waitingFor="dialog open", statusUpdatedAt=NOON * 1000)
    assert state_of(ada.judged(after=1)) == "sleeping"
    assert state_of(ada.judged(after=11)) == "blocked/question"


def test_a_monitor_that_only_the_registry_shows_likely_paces_the_loop(ada):
    ada.marker(pacer="monitor")
    session = ada.session().typed(-60, "Listen.").ended(-50).live("shell")
    assert state_of(ada.judged()) == "on-call"
    assert ada.judged().verdict.confidence == "likely"
    session.live("idle")
    assert state_of(ada.judged()) == "dead/monitor-down"
