"""Each incident on the aspirations project's record, the false alarms included, and the states around them."""

import os
import signal
import time

import pytest

from tests.builders import Mind, codes, ruling

DEADMAN = "<<autonomous-loop-dynamic>>"
HOURS = 3600


@pytest.fixture
def mind(ada):
    return Mind(ada)


def test_a_compaction_that_never_returned_is_stuck(ada, mind):
    mind.active(-4 * HOURS, -4 * HOURS).write("compact-in-flight", "5e55", -4 * HOURS)
    mind.write("working-memory.yaml", "slots:\n  loop_state: null\n")
    assert ruling(ada.report()) == "stuck/hung-compaction"


def test_a_job_with_no_completion_check_excuses_nothing(ada, mind):
    job = f"jobs:\n- {{job_id: j, pid: {ada.spawn().pid}, monitor_goal_id: '', completion_check: '%s'}}\n"
    mind.active(-5000, -5000).hook_said("ALLOW gate=background-jobs", -5000).write("background-jobs.yaml", job % "")
    assert ruling(ada.report()) == "dead/silent"
    mind.write("background-jobs.yaml", job % "touch ran")
    assert ruling(ada.report()) == "working"


@pytest.mark.parametrize("gate", ["no-agent", "no-sid"])
def test_a_stop_hook_that_lost_the_agent_is_named(ada, mind, gate):
    mind.active(-5000, -5000).hook_said(f"ALLOW gate={gate}", -5000)
    assert ruling(ada.report()) == "dead/silent"
    assert gate in ada.report().verdict.summary


def test_a_turn_that_ended_in_prose_is_dead_although_its_process_lives(ada, mind):
    mind.active(-2 * HOURS, -2 * HOURS).transcript().noticed(-2 * HOURS).ended(-2 * HOURS).live(pid=mind.runner.pid)
    assert ruling(ada.report()) == "dead/silent"
    assert ruling(ada.report(after=-2 * HOURS + 600)) == "dead/no-rearm"


def test_a_fresh_heartbeat_over_a_frozen_phase_is_wedged(ada, mind):
    mind.active(-30, -8000, "phase_start")
    assert ruling(ada.report()) == "stuck/no-progress"


def test_a_transcript_busy_with_api_errors_is_no_sign_of_life(ada, mind):
    session = mind.active(-7 * HOURS, -7 * HOURS).transcript()
    for at in (-3000, -1500, -60):
        session.noticed(at).failed(at + 1, "server_error", "API Error: 500")
    assert ruling(ada.report()) == "dead/silent"


def test_a_deadman_that_never_arrives_is_late_and_then_dead(ada, mind):
    mind.active(-100, -100).write("iteration-checkpoint.json", {"goal_id": "g-1", "phase": "selected"})
    mind.transcript().noticed(-110).arm(-100, 500, DEADMAN).ended(-95).live(pid=mind.runner.pid)
    assert [ruling(ada.report(after=at)) for at in (0, 7 * HOURS)] == ["late/no-reentry", "dead/silent"]


def test_a_runner_that_spins_on_an_exhausted_context_makes_no_progress(ada, mind):
    mind.active(-30, -8400).hook_said("BLOCK", *range(-8000, -100, 720)).transcript().noticed(-60).ended(-30)
    assert ruling(ada.report()) == "stuck/no-progress"


@pytest.mark.parametrize("minutes", [75, 91])
def test_a_long_goal_is_not_a_death(ada, mind, minutes):
    began = -minutes * 60
    mind.active(began, began, "phase_start").write("compact-pending", "5e55", -9000).write(
        "execute-in-flight", at=began
    )
    assert ruling(ada.report()) == "working"


def test_a_new_run_does_not_inherit_the_last_ones_open_phase(ada, mind):
    mind.active(-30, -71 * 60, "phase_start").write("runner-token", "new", -300)
    assert ruling(ada.report()) == "working"


def test_a_person_talking_to_it_is_not_a_wedge(ada, mind):
    mind.active(-30, -20100, "phase_start").hook_said("BLOCK", *range(-9000, -100, 600))
    mind.transcript().typed(-500, "Tell me more.").ended(-480).live(pid=mind.runner.pid)
    assert ruling(ada.report()) == "working"


def test_a_missing_heartbeat_is_not_a_stale_one(ada, mind):
    mind.active(None, -5 * HOURS).transcript().noticed(-5 * HOURS)
    assert ruling(ada.report()) == "unknown/no-evidence"


def test_a_dead_runner_outranks_a_stop_request(ada, mind):
    mind.active(-30, -30).write("stop-requested").runner.kill()
    mind.runner.wait()
    assert ruling(ada.report()) == "dead/process-gone"
    assert "--recover" in ada.report().verdict.advice


def test_a_runner_on_another_host_is_not_judged_by_our_pids(ada, mind):
    mind.active(-30, -30).write("runner-proc", "1:1").write("body-heartbeat-5e55.json", {"host": "far-away"})
    assert ruling(ada.report()) == "working"


def test_a_live_sleeper_gives_the_wake_and_its_back_off(ada, mind):
    mind.active(-30, -9000).write(".idle-sleep-active", f"{ada.spawn().pid} {ada.now + 900} dry-idle-sleep-1\n")
    mind.write("working-memory.yaml", "slots:\n  loop_state: {signals: {dry_idle: {streak: 4}}}\n")
    report = ada.report()
    assert ruling(report) == "sleeping"
    assert report.wake.due == ada.now + 900
    assert report.wake.reason == "empty queue, 4 in a row"


def test_a_recovery_is_a_death(ada):
    Mind(ada, "IDLE").write("recovery-notice", "Auto-recovered: crash")
    assert ruling(ada.report()) == "dead/recovered"


def test_the_old_layout_is_read(ada):
    Mind(ada, old=True).active(None, -60)
    assert ada.report().seen.name == "alpha"
    assert ruling(ada.report()) == "working"
    assert codes(ada.report()) == set()


def test_questions_the_deadman_and_desyncs_are_findings(ada, mind):
    questions = "- questions:\n  - {question: Keep it, status: pending}\n- {question: Old, status: answered}\n"
    mind.active(None, -30).write("pending-questions.yaml", questions).write("deadman-disabled")
    assert codes(ada.report()) == {"question-pending", "deadman-disabled", "state-desync"}
    assert ada.report().seen.mind.questions == ("Keep it",)


@pytest.mark.parametrize("ours", ["UTC", "Asia/Tokyo", "America/Los_Angeles"])
@pytest.mark.parametrize("named", ["UTC", None])
def test_zoneless_times_are_right_in_any_zone_of_ours(ada, monkeypatch, ours, named):
    monkeypatch.setenv("TZ", ours)
    time.tzset()
    mind = Mind(ada, zone=named).active(-30, -60)
    entries = f"- {{agent_id: a, dispatched_at: {mind.stamp(-120)}}}\n"
    entries += f"- {{agent_id: b, dispatched_at: '{mind.stamp(-700)}'}}\n"
    mind.write("pending-agents.yaml", f"agents:\n{entries}last_updated: '{mind.stamp(-120)}'\n", -120)
    assert [(task.id, task.started) for task in ada.report().tasks] == [("a", ada.now - 120)]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("a: [", "not valid YAML"),
        ("[" * 500 + "]" * 500, "nested"),
        (BOMB, "aliases"),
        ("!!python/object/apply:os.getpid []", "not valid"),
    ],
    ids=["broken", "deep", "bomb", "code"],
)
def test_a_bad_yaml_file_costs_only_its_own_facts(ada, mind, content, why):
    mind.active(-30, -60).write("working-memory.yaml", content).write("iteration-checkpoint.json", {"goal_id": "g-1"})
    report = ada.report()
    assert ruling(report) == "working"
    assert report.seen.mind.goal == "g-1"
    assert why in report.findings[0].summary


def test_a_heartbeat_from_the_future_is_no_sign_of_life(ada, mind):
    mind.active(9000, -9000)
    assert ruling(ada.report()) == "unknown/no-evidence"
    assert codes(ada.report()) == {"clock-skew"}


def april(ada, state="RUNNING"):
    """The April release writes no heartbeat, token or runner process."""
    mind = Mind(ada, state, old=True)
    for name in ("runner-token", "runner-proc"):
        (mind.folder / name).unlink(missing_ok=True)
    return mind


def test_an_april_run_is_followed_from_its_start_through_our_end_to_off(ada):
    mind = april(ada).write("agent-state", "RUNNING\n", -30)
    assert ruling(ada.report()) == "working"
    mind.write("agent-state", "RUNNING\n", -2000).write("loop-active", at=-1800)
    assert ruling(ada.report()) == "working"
    assert ada.run("end", "--yes").returncode == 0
    assert not (mind.folder / "stop-target-mode").exists()
    assert ruling(ada.report()) == "stopping"
    (mind.folder / "stop-requested").unlink()
    mind.write("agent-state", "IDLE\n").write("stop-loop")
    assert ruling(ada.report(after=600)) == "stopping"
    mind.write("agent-mode", "reader\n").write("stop-target-mode", "assistant\n")
    assert ruling(ada.report(after=600)) == "off"
    assert codes(ada.report(after=600)) == set()


def test_an_april_crash_marker_is_a_death_with_that_releases_remedy(ada):
    mind = april(ada).write("loop-active", at=-200).write("crash-marker", "t context_exhaustion sid=5e55", -100)
    report = ada.report()
    assert ruling(report) == "dead/api-error"
    assert report.verdict.advice == "Type /stop alpha, then /start alpha, in Claude Code."
    assert "--recover" not in ada.run("end", "--yes").stderr
    mind.write("loop-active", at=-10)
    assert ruling(ada.report()) == "working"


def test_another_sessions_crash_marker_is_not_the_runners(ada):
    april(ada).write("loop-active", at=-200).write("crash-marker", "t context_exhaustion sid=0b5e", -100)
    assert ruling(ada.report()) == "working"


def test_after_a_crash_marker_the_deadman_has_its_chance(ada, mind):
    mind.active(-200, -200).write("crash-marker", "t context_exhaustion sid=5e55", -100)
    assert ruling(ada.report()) == "late/api-error"
    assert ruling(ada.report(after=1000)) == "dead/api-error"


@pytest.mark.parametrize("left", ["stop-requested", "stop-target-mode", "stop-checkpoint.json"])
def test_a_wind_down_that_nobody_touches_is_off(ada, left):
    mind = Mind(ada, "IDLE").write(left, "{}")
    assert ruling(ada.report()) == "stopping"
    assert ruling(ada.report(after=3 * HOURS)) == "off"
    mind.write("handoff.yaml", at=2 * HOURS)
    assert ruling(ada.report(after=3 * HOURS)) == "stopping"


def test_a_stop_request_hides_no_death_and_does_not_last_for_ever(ada, mind):
    mind.active(-30, -30).write("stop-requested")
    assert ruling(ada.report()) == "stopping"
    assert ruling(ada.report(after=2 * HOURS)) == "dead/silent"
    mind.write("stop-requested", at=-7 * HOURS)
    assert ruling(ada.report()) == "stuck/no-progress"


def test_a_rejected_key_stays_blocked_after_the_heartbeat_goes_stale(ada, mind):
    session = mind.active(-2 * HOURS, -2 * HOURS).transcript().noticed(-2 * HOURS)
    session.failed(-2 * HOURS + 1, "authentication_failed", "Invalid API key").live(pid=mind.runner.pid)
    assert ruling(ada.report()) == "blocked/auth"


def test_a_new_run_is_not_judged_by_the_last_ones_heartbeat(ada, mind):
    mind.active(-9 * HOURS, -9 * HOURS).write("agent-state", "RUNNING\n", -20).write("runner-token", "new", -20)
    assert ruling(ada.report()) == "working"


def test_a_recovery_is_still_a_death_once_its_notice_has_been_shown(ada):
    Mind(ada, "IDLE").write("last-stop-reason", "path=recovery-gate-zombie\nreason=crash\nuser_initiated=0\n")
    assert ruling(ada.report()) == "dead/recovered"


def test_a_stopped_runner_is_stuck(ada, mind):
    mind.active(-30, -30).runner.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, mind.runner.pid, os.WSTOPPED | os.WNOWAIT)
    assert ruling(ada.report()) == "stuck/client-stopped"
