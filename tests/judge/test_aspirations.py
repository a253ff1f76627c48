"""Each incident on the aspirations project's record, the false alarms included, and the states around them."""

import os
import signal
import time

import pytest

from tests.builders import Aspirations, codes, state_of

DEADMAN = "<<autonomous-loop-dynamic>>"
HOURS = 3600


@pytest.fixture
def aspirations(ada):
    return Aspirations(ada)


def test_a_compaction_that_never_returned_is_stuck(ada, aspirations):
    aspirations.active(-4 * HOURS, -4 * HOURS).write("compact-in-flight", "5e55", -4 * HOURS)
    aspirations.write("working-memory.yaml", "slots:\n  loop_state: null\n")
    assert state_of(ada.judged()) == "stuck/hung-compaction"


def test_a_job_with_no_completion_check_excuses_nothing(ada, aspirations):
    job = f"jobs:\n- {{job_id: j, pid: {ada.spawn().pid}, monitor_goal_id: '', completion_check: '%s'}}\n"
    aspirations.active(-5000, -5000).hook_said("ALLOW gate=background-jobs", -5000).write(
        "background-jobs.yaml", job % ""
    )
    assert state_of(ada.judged()) == "dead/silent"
    aspirations.write("background-jobs.yaml", job % "touch ran")
    assert state_of(ada.judged()) == "working"


@pytest.mark.parametrize("gate", ["no-agent", "no-sid"])
def test_a_stop_hook_that_lost_the_agent_is_named(ada, aspirations, gate):
    aspirations.active(-5000, -5000).hook_said(f"ALLOW gate={gate}", -5000)
    assert state_of(ada.judged()) == "dead/silent"
    assert gate in ada.judged().verdict.summary


def test_a_turn_that_ended_in_prose_is_dead_although_its_process_lives(ada, aspirations):
    aspirations.active(-2 * HOURS, -2 * HOURS).transcript().noticed(-2 * HOURS).ended(-2 * HOURS).live(
        pid=aspirations.runner.pid
    )
    assert state_of(ada.judged()) == "dead/silent"
    assert state_of(ada.judged(after=-2 * HOURS + 600)) == "dead/no-rearm"


def test_a_fresh_heartbeat_over_a_frozen_phase_is_wedged(ada, aspirations):
    aspirations.active(-30, -8000, "phase_start")
    assert state_of(ada.judged()) == "stuck/no-progress"


def test_a_transcript_busy_with_api_errors_is_no_sign_of_life(ada, aspirations):
    session = aspirations.active(-7 * HOURS, -7 * HOURS).transcript()
    for at in (-3000, -1500, -60):
        session.noticed(at).failed(at + 1, "server_error", "API Error: 500")
    assert state_of(ada.judged()) == "dead/silent"


def test_a_deadman_that_never_arrives_is_late_and_then_dead(ada, aspirations):
    aspirations.active(-100, -100).write("iteration-checkpoint.json", {"goal_id": "g-1", "phase": "selected"})
    aspirations.transcript().noticed(-110).arm(-100, 500, DEADMAN).ended(-95).live(pid=aspirations.runner.pid)
    assert [state_of(ada.judged(after=at)) for at in (0, 7 * HOURS)] == ["late/no-reentry", "dead/silent"]


def test_a_runner_that_spins_on_an_exhausted_context_makes_no_progress(ada, aspirations):
    aspirations.active(-30, -8400).hook_said("BLOCK", *range(-8000, -100, 720)).transcript().noticed(-60).ended(-30)
    assert state_of(ada.judged()) == "stuck/no-progress"


@pytest.mark.parametrize("minutes", [75, 91])
def test_a_long_goal_is_not_a_death(ada, aspirations, minutes):
    began = -minutes * 60
    aspirations.active(began, began, "phase_start").write("compact-pending", "5e55", -9000).write(
        "execute-in-flight", at=began
    )
    assert state_of(ada.judged()) == "working"


def test_a_new_run_does_not_inherit_the_last_ones_open_phase(ada, aspirations):
    aspirations.active(-30, -71 * 60, "phase_start").write("runner-token", "new", -300)
    assert state_of(ada.judged()) == "working"


def test_a_person_talking_to_it_is_not_a_wedge(ada, aspirations):
    aspirations.active(-30, -20100, "phase_start").hook_said("BLOCK", *range(-9000, -100, 600))
    aspirations.transcript().typed(-500, "Tell me more.").ended(-480).live(pid=aspirations.runner.pid)
    assert state_of(ada.judged()) == "working"


def test_a_missing_heartbeat_is_not_a_stale_one(ada, aspirations):
    aspirations.active(None, -5 * HOURS).transcript().noticed(-5 * HOURS)
    assert state_of(ada.judged()) == "unknown/no-evidence"


def test_a_dead_runner_outranks_a_stop_request(ada, aspirations):
    aspirations.active(-30, -30).write("stop-requested").runner.kill()
    aspirations.runner.wait()
    assert state_of(ada.judged()) == "dead/process-gone"
    assert "--recover" in ada.judged().verdict.advice


def test_a_runner_on_another_host_is_not_judged_by_our_pids(ada, aspirations):
    aspirations.active(-30, -30).write("runner-proc", "1:1").write("body-heartbeat-5e55.json", {"host": "far-away"})
    assert state_of(ada.judged()) == "working"


def test_a_live_sleeper_gives_the_wake_and_its_back_off(ada, aspirations):
    aspirations.active(-30, -9000).write(".idle-sleep-active", f"{ada.spawn().pid} {ada.now + 900} dry-idle-sleep-1\n")
    aspirations.write("working-memory.yaml", "slots:\n  loop_state: {signals: {dry_idle: {streak: 4}}}\n")
    status = ada.judged()
    assert state_of(status) == "sleeping"
    assert status.wake.due == ada.now + 900
    assert status.wake.reason == "empty queue, 4 in a row"


def test_a_recovery_is_a_death(ada):
    Aspirations(ada, "IDLE").write("recovery-notice", "Auto-recovered: crash")
    assert state_of(ada.judged()) == "dead/recovered"


def test_the_old_layout_is_read(ada):
    Aspirations(ada, old=True).active(None, -60)
    assert ada.judged().seen.name == "alpha"
    assert state_of(ada.judged()) == "working"
    assert codes(ada.judged()) == set()


def test_questions_the_deadman_and_desyncs_are_findings(ada, aspirations):
    questions = "- questions:\n  - {question: Keep it, status: pending}\n- {question: Old, status: answered}\n"
    aspirations.active(None, -30).write("pending-questions.yaml", questions).write("deadman-disabled")
    assert codes(ada.judged()) == {"question-pending", "deadman-disabled", "state-desync"}
    assert ada.judged().seen.aspirations.questions == ("Keep it",)


@pytest.mark.parametrize("ours", ["UTC", "Asia/Tokyo", "America/Los_Angeles"])
@pytest.mark.parametrize("named", ["UTC", None])
def test_zoneless_times_are_right_in_any_zone_of_ours(ada, monkeypatch, ours, named):
    monkeypatch.setenv("TZ", ours)
    time.tzset()
    aspirations = Aspirations(ada, zone=named).active(-30, -60)
    entries = f"- {{agent_id: a, dispatched_at: {aspirations.stamp(-120)}}}\n"
    entries += f"- {{agent_id: b, dispatched_at: '{aspirations.stamp(-700)}'}}\n"
    aspirations.write("pending-agents.yaml", f"agents:\n{entries}last_updated: '{aspirations.stamp(-120)}'\n", -120)
    assert [(task.id, task.started) for task in ada.judged().tasks] == [("a", ada.now - 120)]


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
def test_a_bad_yaml_file_costs_only_its_own_facts(ada, aspirations, content, why):
    aspirations.active(-30, -60).write("working-memory.yaml", content).write(
        "iteration-checkpoint.json", {"goal_id": "g-1"}
    )
    status = ada.judged()
    assert state_of(status) == "working"
    assert status.seen.aspirations.goal == "g-1"
    assert why in status.findings[0].summary


def test_a_heartbeat_from_the_future_is_no_sign_of_life(ada, aspirations):
    aspirations.active(9000, -9000)
    assert state_of(ada.judged()) == "unknown/no-evidence"
    assert codes(ada.judged()) == {"clock-skew"}


def april(ada, state="RUNNING"):
    """The April release writes no heartbeat, token or runner process."""
    aspirations = Aspirations(ada, state, old=True)
    for name in ("runner-token", "runner-proc"):
        (aspirations.folder / name).unlink(missing_ok=True)
    return aspirations


def test_an_april_run_is_followed_from_its_start_through_our_end_to_off(ada):
    aspirations = april(ada).write("agent-state", "RUNNING\n", -30)
    assert state_of(ada.judged()) == "working"
    aspirations.write("agent-state", "RUNNING\n", -2000).write("loop-active", at=-1800)
    assert state_of(ada.judged()) == "working"
    assert ada.run("end", "--yes").returncode == 0
    assert not (aspirations.folder / "stop-target-mode").exists()
    assert state_of(ada.judged()) == "stopping"
    (aspirations.folder / "stop-requested").unlink()
    aspirations.write("agent-state", "IDLE\n").write("stop-loop")
    assert state_of(ada.judged(after=600)) == "stopping"
    aspirations.write("agent-mode", "reader\n").write("stop-target-mode", "assistant\n")
    assert state_of(ada.judged(after=600)) == "off"
    assert codes(ada.judged(after=600)) == set()


def test_an_april_crash_marker_is_a_death_with_that_releases_remedy(ada):
    aspirations = april(ada).write("loop-active", at=-200).write("crash-marker", "t context_exhaustion sid=5e55", -100)
    status = ada.judged()
    assert state_of(status) == "dead/api-error"
    assert "/stop alpha, then /start alpha" in status.verdict.advice
    assert "--recover" not in ada.run("end", "--yes").stderr
    aspirations.write("loop-active", at=-10)
    assert state_of(ada.judged()) == "working"


def test_another_sessions_crash_marker_is_not_the_runners(ada):
    april(ada).write("loop-active", at=-200).write("crash-marker", "t context_exhaustion sid=0b5e", -100)
    assert state_of(ada.judged()) == "working"


def test_after_a_crash_marker_the_deadman_has_its_chance(ada, aspirations):
    aspirations.active(-200, -200).write("crash-marker", "t context_exhaustion sid=5e55", -100)
    assert state_of(ada.judged()) == "late/api-error"
    assert state_of(ada.judged(after=1000)) == "dead/api-error"


@pytest.mark.parametrize("left", ["stop-requested", "stop-target-mode", "stop-checkpoint.json"])
def test_a_wind_down_that_nobody_touches_is_off(ada, left):
    aspirations = Aspirations(ada, "IDLE").write(left, "{}")
    assert state_of(ada.judged()) == "stopping"
    assert state_of(ada.judged(after=3 * HOURS)) == "off"
    aspirations.write("handoff.yaml", at=2 * HOURS)
    assert state_of(ada.judged(after=3 * HOURS)) == "stopping"


def test_a_stop_request_hides_no_death_and_does_not_last_for_ever(ada, aspirations):
    aspirations.active(-30, -30).write("stop-requested")
    assert state_of(ada.judged()) == "stopping"
    assert state_of(ada.judged(after=2 * HOURS)) == "dead/silent"
    aspirations.write("stop-requested", at=-7 * HOURS)
    assert state_of(ada.judged()) == "stuck/no-progress"


def test_a_rejected_key_stays_blocked_after_the_heartbeat_goes_stale(ada, aspirations):
    session = aspirations.active(-2 * HOURS, -2 * HOURS).transcript().noticed(-2 * HOURS)
    session.failed(-2 * HOURS + 1, "authentication_failed", "Invalid API key").live(pid=aspirations.runner.pid)
    assert state_of(ada.judged()) == "blocked/auth"


def test_a_new_run_is_not_judged_by_the_last_ones_heartbeat(ada, aspirations):
    aspirations.active(-9 * HOURS, -9 * HOURS).write("agent-state", "RUNNING\n", -20).write("runner-token", "new", -20)
    assert state_of(ada.judged()) == "working"


def test_a_recovery_is_still_a_death_once_its_notice_has_been_shown(ada):
    Aspirations(ada, "IDLE").write("last-stop-reason", "path=recovery-gate-zombie\nreason=crash\nuser_initiated=0\n")
    assert state_of(ada.judged()) == "dead/recovered"


def test_a_stopped_runner_is_stuck(ada, aspirations):
    aspirations.active(-30, -30).runner.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, aspirations.runner.pid, os.WSTOPPED | os.WNOWAIT)
    assert state_of(ada.judged()) == "stuck/client-stopped"
