"""The ten rules for an ENGRAM loop on Claude Code."""

import json
import os
import time

import pytest

from console.model.memory import End, Memory
from tests.builders import PROMPT, codes, linux_only, state_of

QUOTA = {"apiError": "usage_limit_reached"}


def test_a_healthy_loop_sleeps_and_has_no_findings(ada):
    ada.healthy()
    status = ada.judged()
    assert state_of(status) == "sleeping"
    assert status.verdict.confidence == "proven"
    assert status.findings == ()
    assert status.wake.source == "recorded"
    assert status.wake.due == ada.now + 840


def test_wake_turn_without_rearm_is_dead_before_the_wake_was_due(ada):
    ada.forgetful(at=-20)
    status = ada.judged()
    assert state_of(status) == "dead/no-rearm"
    assert status.verdict.since == ada.now - 20
    assert status.wake is None


def test_death_waits_a_second_for_a_queued_turn_and_the_report_says_when_to_look_again(ada):
    ada.forgetful(at=0)
    assert state_of(ada.judged()) == "working"
    assert ada.judged().holds_until == ada.now + 1
    assert state_of(ada.judged(after=1)) == "dead/no-rearm"


def test_a_monitors_later_turn_neither_saves_the_loop_nor_moves_its_death(ada):
    ada.marker()
    session = ada.session().looping(-1500, due=-600).fired(-600).monitor(-595, "b1", "bell", "./bell").ended(-590)
    session.notified(-100, "b1", event="ding").noticed(-100).ended(-95).live("shell")
    assert state_of(ada.judged()) == "dead/no-rearm"
    assert ada.judged().verdict.since == ada.now - 590


@pytest.mark.parametrize(
    ("after", "wanted"),
    [(840, "sleeping"), (843, "late/wake-overdue"), (1139, "late/wake-overdue"), (1140, "dead/wake-missed")],
)
def test_a_wake_is_late_until_the_grace_and_then_missed(ada, after, wanted):
    ada.healthy()
    assert state_of(ada.judged(after=after)) == wanted


def test_a_wake_held_by_a_long_turn_is_not_missed_when_the_turn_ends(ada):
    ada.marker()
    ada.session().looping(-2000, due=-1100).typed(-1200, "Build it.").ended(-1).live()
    assert state_of(ada.judged()) == "sleeping"


def test_the_host_sleeping_grants_a_fresh_grace_but_raises_no_earlier_dead(ada):
    ada.healthy()
    woke = Memory(host_slept=ada.now, host_woke=ada.now + 9000)
    assert state_of(ada.judged(after=9010, memory=woke)) == "late/wake-overdue"
    assert state_of(ada.judged(after=9301, memory=woke)) == "dead/wake-missed"
    assert (
        state_of(ada.judged(after=9010, memory=Memory(host_slept=ada.now + 5000, host_woke=ada.now + 9000)))
        == "dead/wake-missed"
    )


def test_a_killed_client_is_dead_even_as_an_unreaped_zombie(ada):
    session = ada.healthy()
    session.process.kill()
    os.waitid(os.P_PID, session.process.pid, os.WEXITED | os.WNOWAIT)
    assert state_of(ada.judged()) == "dead/process-gone"
    assert ada.judged().turn == "gone"


@linux_only
def test_a_reused_pid_is_not_the_client_and_a_foreign_namespace_proves_nothing(ada):
    session = ada.healthy().live(procStart="7")
    assert state_of(ada.judged()) == "dead/process-gone"
    session.live(procStart="7", pidDomain="linux:0:pid:[1]")
    assert state_of(ada.judged()) == "sleeping"
    assert ada.judged().verdict.confidence == "likely"


def test_a_resume_loses_the_wake_even_after_the_client_has_listed_its_jobs(ada):
    session = ada.healthy().kill().live(began=-30)
    assert state_of(ada.judged()) == "dead/wake-lost"
    assert ada.judged().verdict.since == ada.now - 30
    session.typed(-20, "What is scheduled?").call(-19, "CronList", {}, {"jobs": []}).ended(-18).live()
    assert state_of(ada.judged()) == "dead/wake-lost"


def test_esc_cancels_the_wake(ada):
    ada.healthy().carried(-10)
    assert state_of(ada.judged()) == "dead/wake-cancelled"
    assert ada.judged().verdict.since == ada.now - 10


def test_esc_before_any_reply_is_only_likely_and_says_what_would_settle_it(ada):
    ada.healthy().typed(-10, "Think.").live("idle")
    verdict = ada.judged().verdict
    assert verdict.cause == "wake-cancelled"
    assert verdict.confidence == "likely"
    assert "CronList" in verdict.doubt


def test_two_processes_on_a_session_are_twins(ada):
    ada.healthy().live(began=-30)
    assert state_of(ada.judged()) == "runaway/twin"


@pytest.mark.parametrize(("fires", "wanted"), [(20, "sleeping"), (21, "runaway/wake-storm")])
def test_a_storm_is_more_than_twenty_fires_in_ten_minutes(ada, fires, wanted):
    session = ada.healthy()
    for number in range(fires):
        session.cycle(-50 + 2 * number)
    assert state_of(ada.judged()) == wanted


def test_budgets_count_this_run_only_and_each_reply_once(ada):
    ada.marker(activated=ada.iso(-2500))
    session = ada.session().looping(-4000, due=-3100).cycle(-3100).cycle(-2200).cycle(-1300).fired(-400)
    session.call(-399, "Read", {}, {}, message="m").call(-399, "Read", {}, {}, message="m").arm(-398, 500).ended(
        -398
    ).live()
    assert ada.judged(max_wakes=3).seen.session.spend.tokens == 7 * 21_249
    assert [state_of(ada.judged(max_wakes=most)) for most in (3, 2)] == ["sleeping", "runaway/over-budget"]
    assert state_of(ada.judged(max_tokens=100_000)) == "runaway/over-budget"


@pytest.mark.parametrize(
    ("waiting", "wanted"), [("permission prompt", "blocked/permission"), ("input needed", "blocked/question")]
)
def test_waiting_on_a_person_is_blocked(ada, waiting, wanted):
    ada.healthy().fired(-5).live("waiting", waitingFor=waiting)
    assert state_of(ada.judged()) == wanted
    assert ada.judged().turn == "waiting"


def test_a_subagents_prompt_blocks_the_loop_while_its_turn_is_idle(ada):
    ada.healthy().typed(-40, "Go.").fairy(-39, "a1", "reviewer").ended(-38).live(
        "waiting", waitingFor="permission prompt"
    )
    assert state_of(ada.judged()) == "blocked/permission"
    assert ada.judged().turn == "idle"


def test_a_quiet_turn_hangs_unless_its_subagent_still_writes(ada):
    ada.marker()
    session = ada.session().looping(-4600, due=-3700).fired(-3700).call(-3690, "Agent", {}).live("busy")
    assert state_of(ada.judged()) == "stuck/hung-turn"
    ada.write(
        session.path.with_suffix("") / "subagents/agent-a1.jsonl",
        json.dumps({"type": "user", "timestamp": ada.iso(-60)}) + "\n",
    )
    assert state_of(ada.judged()) == "working"


def test_a_stop_hook_that_sends_the_turn_on_is_not_an_end(ada):
    session = ada.healthy().fired(-30).reply(-20, {"type": "text", "text": "Done."}, "end_turn")
    session.user(-19, "Stop hook feedback:\nArm the wake.", isMeta=True).live("busy")
    assert state_of(ada.judged(after=100)) == "working"


@pytest.mark.parametrize(
    ("error", "words", "wanted"),
    [
        ("authentication_failed", "Invalid", "auth"),
        ("billing_error", "Credit", "billing"),
        ("invalid_request", "Prompt is too long", "context-full"),
    ],
)
def test_an_error_that_needs_a_person_blocks(ada, error, words, wanted):
    ada.healthy().typed(-20, "Go.").failed(-19, error, words)
    assert state_of(ada.judged()) == f"blocked/{wanted}"


def test_the_clients_hidden_retry_comes_once(ada):
    ada.marker()
    session = ada.session().looping(-2400, due=-1500).fired(-1500).failed(-1499, "server_error", "529").live()
    assert state_of(ada.judged(after=-1000)) == "late/api-error"
    assert ada.judged().wake.source == "fallback"
    session.fired(-270).failed(-269, "server_error", "529")
    assert state_of(ada.judged()) == "dead/api-error"


@pytest.mark.parametrize(("resets", "wanted"), [(20000, "blocked"), (5000, "late"), (-400, "dead")])
def test_a_quota_is_judged_by_its_reset(ada, resets, wanted):
    ada.marker()
    limit = QUOTA | {"quotaLimits": {"resetsAt": ada.now + resets}}
    ada.session().looping(-5000, due=-4100).fired(-4100).failed(-4099, "rate_limit", "Limit", **limit).live()
    assert state_of(ada.judged()) == f"{wanted}/usage-limit"


def test_a_cron_job_is_the_wake_only_if_tagged_or_the_marker_names_no_other_pacer(ada):
    ada.marker()
    session = ada.session().typed(-70, "Go.").cron(-65, "7 9 * * *", "Morning report.", due=500).ended(-60).live()
    assert state_of(ada.judged()) == "dead/no-rearm"
    ada.marker(pacer="cron")
    assert state_of(ada.judged()) == "sleeping"
    assert ada.judged().wake.source == "cron"
    ada.marker()
    session.typed(-50, "Again.").cron(-45, "*/10 * * * *", PROMPT, due=300, job="c2").ended(-40)
    assert ada.judged().wake.due == ada.now + 300


def test_a_cron_job_that_has_fired_is_given_its_jitter(agents):
    ada = agents("ada", now=int(time.time()) // 3600 * 3600)
    ada.marker()
    ada.session().typed(-900, "Go.").cron(-899, "0 * * * *", PROMPT, due=0).ended(-898).fired(0, job="c1").ended(
        5
    ).live()
    assert [state_of(ada.judged(after=at)) for at in (3600 + 1700, 3600 + 1900, 3600 + 2200)] == [
        "sleeping",
        "late/wake-overdue",
        "dead/wake-missed",
    ]


def test_an_unmarked_prompt_that_defers_three_times_makes_no_progress(ada):
    ada.marker(at=-1900)
    session = (
        ada.session()
        .looping(-1900, -1300, "Carry on.")
        .cycle(-1300, 600, "Carry on.")
        .cycle(-700, 600, "Carry on.")
        .live()
    )
    assert state_of(ada.judged(after=-200)) == "sleeping"
    assert "prompt-unmarked" in codes(ada.judged(after=-200))
    session.cycle(-100, 600, "Carry on.")
    assert state_of(ada.judged()) == "stuck/no-progress"
    ada.marker()  # it has been handing off, so it was not deferring
    assert state_of(ada.judged()) == "sleeping"


def test_a_fairy_keeps_a_loop_on_call_until_it_goes_silent_or_is_stopped_unrecorded(ada):
    ada.marker()
    session = ada.session().typed(-70, "Go.").fairy(-65, "a1", "reviewer").ended(-60).live("busy")
    assert state_of(ada.judged()) == "on-call"
    assert codes(ada.judged()) == {"no-heartbeat"}
    assert state_of(ada.judged(after=1800)) == "stuck/no-progress"
    assert "fairy-silent" in codes(ada.judged(after=1800))
    session.live("idle")
    assert state_of(ada.judged()) == "dead/no-rearm"


def test_a_monitor_paced_loop_dies_with_its_monitor(ada):
    ada.marker(pacer="monitor")
    ada.session().typed(-70, "Go.").monitor(-65, "b1", "bell", "./bell").ended(-60).live("shell")
    assert [state_of(ada.judged(after=at)) for at in (0, 1740)] == ["on-call", "dead/monitor-down"]


def test_an_ended_loop_stops_then_is_off_and_a_later_arm_is_a_zombie(ada):
    session, ended = ada.session().looping(-60, due=840).live(), Memory(end=End(ada.now - 30, ours=True))
    assert state_of(ada.judged()) == "sleeping"
    assert codes(ada.judged()) == {"no-marker"}
    assert state_of(ada.judged(memory=ended)) == "stopping"
    session.fired(-20).ended(-15)
    assert state_of(ada.judged(memory=ended)) == "off"
    session.cycle(-10)
    assert state_of(ada.judged(memory=ended)) == "runaway/zombie"


def test_no_loop_inside_the_expected_hours_is_dead_unless_it_was_ended_in_them(agents):
    ada = agents("ada", now=1_793_694_000)  # 08:20 UTC, 17:20 in Tokyo
    assert state_of(ada.judged(expect="08:30-23:00")) == "off"
    assert state_of(ada.judged(expect="08:30-23:00", timezone="Asia/Tokyo")) == "dead/no-loop"
    assert state_of(ada.judged(expect="22:00-09:00")) == "dead/no-loop"
    assert state_of(ada.judged(expect="22:00-09:00", memory=Memory(end=End(ada.now - 3600)))) == "off"


def test_expected_hours_follow_the_wall_clock_across_daylight_saving(agents):
    ada = agents("ada", now=1_792_915_200)  # 2026-10-25 08:00 UTC; Paris went back an hour that night
    assert ada.judged(expect="01:00-12:00", timezone="Europe/Paris").verdict.since == ada.now - 9 * 3600


@pytest.mark.parametrize(("age", "wanted"), [(1199, "sleeping"), (1200, "late/wake-overdue"), (2100, "dead/silent")])
def test_with_no_transcript_the_marker_gives_an_estimate(ada, age, wanted):
    ada.marker(at=-age)
    status = ada.judged()
    assert state_of(status) == wanted
    assert status.verdict.confidence == "likely"
    assert status.wake.source == "estimated"


def test_a_deferring_gate_excuses_silence_only_where_wakes_leave_no_trace(ada):
    ada.marker(at=-9000)
    ada.write("presence-mode.json", {"mode": "user"})
    assert state_of(ada.judged()) == "suspended"
    ada.write(".loop-arm-nudge-last-fire.json", {}, at=-9000)
    assert state_of(ada.judged()) == "dead/silent"


def test_a_zombie_stays_one_through_its_next_turn(ada):
    ada.session().looping(-1000, due=-100).fired(-100).live("busy")
    assert state_of(ada.judged(memory=Memory(end=End(ada.now - 2000)))) == "runaway/zombie"


def test_a_slow_stop_hook_is_not_a_death(ada):
    ada.healthy().fired(-50).live("busy").reply(-40, {"type": "text", "text": "Done."}, "end_turn")
    assert state_of(ada.judged(after=200)) == "working"


def test_a_silent_fairy_is_no_hope_after_an_api_error(ada):
    ada.marker()
    ada.session().typed(-70, "Go.").fairy(-65, "a1", "reviewer").failed(-60, "server_error", "500").live("busy")
    assert [state_of(ada.judged(after=at)) for at in (0, 1800)] == ["late/api-error", "dead/api-error"]
