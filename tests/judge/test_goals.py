"""Claude Code's /goal."""

import json

import pytest

from console.kinds.registry import next_try
from console.model.settings import AgentSettings
from console.sources.claude.rounds import note_round
from console.sources.claude.transcript.reach import NEAR
from tests.builders import codes, state_of

GOAL = "all shards migrated"
CAP = "A hook blocked the turn from ending 9 consecutive times"
RETRY = "Goal still active · the API was unavailable · retrying in 5 min (2/3)"


def status_record(session, at, **fields):
    return session.add(at, "attachment", attachment={"type": "goal_status", "condition": GOAL} | fields)


def set_goal(session, at):
    status_record(session, at, met=False, sentinel=True)
    session.user(at, f"<command-name>/goal</command-name><command-args>{GOAL}</command-args>")
    return session.user(at, f"<local-command-stdout>Goal set: {GOAL}</local-command-stdout>", turnOrigin="human")


def tries_to_stop(session, at):
    return session.reply(at, {"type": "text", "text": "That is all."}, "end_turn")


def unmet(session, at, reason="Two shards are left."):
    tries_to_stop(session, at).user(at, f"Stop hook feedback:\n[{GOAL}]: {reason}", isMeta=True, goalNotMet=True)
    status_record(session, at, met=False, reason=reason)
    return session.add(at, "system", subtype="stop_hook_summary", hookErrors=[])


def notice(session, at, words):
    return session.add(at, "system", subtype="informational", content=words)


def closed(session, at):
    return session.add(at, "system", subtype="turn_duration")


def reached(session, at):
    return closed(status_record(tries_to_stop(session, at), at, met=True, reason="All nine are there."), at)


def outage(session, at):
    return session.failed(at, "server_error", "API Error: 500")


def rejected_key(session, at):
    status_record(session.failed(at, "authentication_failed", "Invalid API key"), at, met=True, sentinel=True)
    return notice(session, at, "Goal cleared after an unrecoverable error (authentication failed)")


def paused(session, at):
    return closed(
        notice(notice(unmet(session, at), at, CAP), at, "Goal paused · goal checks kept finding it unmet"), at
    )


def interrupted(session, at):
    return session.user(at, "[Request interrupted by user]")


def unattended(ada):
    return next_try(ada.judged(), AgentSettings(auto_revive=3, launch=("claude",)), ada.now)


@pytest.fixture
def session(ada):
    ada.target = ada.client
    session = ada.session(in_engram=False, name="5e55").typed(-7000, "Shall we?").ended(-6990, "Shall I begin?")
    return unmet(set_goal(session, -2000), -900)


def test_a_goal_at_work_shows_its_round_and_its_last_check(ada, session):
    session.live("busy")
    agent = ada.status()
    assert agent["kind"] == "goal"
    assert agent["verdict"]["state"] == "working"
    assert agent["goal"]["text"] == GOAL
    assert agent["goal"]["round"] == 2
    assert agent["goal"]["reason"] == "Two shards are left."


def test_a_check_does_not_end_the_turn_that_it_sends_on(ada, session):
    session.says(-800, "Next shard.").live("busy")
    assert ada.judged().seen.session.turn.started == ada.now - 2000


ENDINGS = {
    "reached": (reached, "off"),
    "impossible": (lambda s, at: closed(status_record(tries_to_stop(s, at), at, met=False, failed=True), at), "off"),
    "cleared": (lambda s, at: status_record(interrupted(s, at), at, met=True, sentinel=True), "off"),
    "rejected key": (rejected_key, "blocked/auth"),
    "promised retry": (lambda s, at: notice(outage(s, at), at, RETRY), "late/api-error"),
    "no retry": (lambda s, at: notice(outage(s, at), at, "Goal paused after 3 automatic retries"), "dead/api-error"),
    "failed check": (lambda s, at: s.ended(at), "dead/no-rearm"),
    "check retried": (lambda s, at: notice(s.ended(at), at, RETRY), "late/api-error"),
    "nine empty rounds": (paused, "stuck/no-progress"),
    "esc": (interrupted, "dead/wake-cancelled"),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_each_way_that_its_turn_ends_has_one_verdict_now_and_in_the_past(ada, session, name):
    ending, expected = ENDINGS[name]
    ending(session, -300).live()
    assert state_of(ada.judged()) == expected
    assert ada.judged().verdict.since == ada.now - 300
    reached(set_goal(session, -100), -50).live()
    (report,) = json.loads(ada.run("report", "--json").stdout)["agents"]
    causes = [each["cause"] for each in report["deaths"] + report["holdups"]]
    assert causes == expected.split("/")[1:]


def test_a_promised_retry_that_never_comes_is_a_death(ada, session):
    notice(outage(session, -300), -300, RETRY).live()
    assert ada.judged().wake.due == ada.now
    assert state_of(ada.judged(after=600)) == "dead/api-error"


def test_a_dropped_goal_stays_dead_while_its_session_does_other_things(ada, session):
    rejected_key(session, -300).typed(-200, "Hello again.").ended(-190).live()
    assert state_of(ada.judged()) == "dead/api-error"
    assert "only a person sets one" in unattended(ada).why_not


def test_a_resume_restores_the_goal_and_starts_no_turn(ada, session):
    session.live("busy").kill()
    assert state_of(ada.judged()) == "dead/process-gone"
    assert unattended(ada).at is not None
    session.live(began=-100)
    assert state_of(ada.judged()) == "dead/wake-lost"
    assert unattended(ada).at is not None


@pytest.mark.parametrize(("ending", "why"), [(paused, "getting nowhere"), (interrupted, "interrupted")])
def test_a_crash_does_not_hand_a_persons_decision_to_the_watcher(ada, session, ending, why):
    ending(session, -300).live().kill()
    assert why in unattended(ada).why_not


def test_a_failed_check_is_woken_once(ada, session):
    session.ended(-300).live()
    assert unattended(ada).at is not None
    session.typed(-200, "<loop-wake> Carry on.").ended(-190).live()
    assert "woken once" in unattended(ada).why_not


def test_rounds_that_fail_or_do_nothing_are_in_the_report(ada, session):
    for at in range(-880, -700, 30):
        unmet(session.call(at, "Bash", {"command": "make"}, "Error: no such folder"), at + 1)
    session.live("busy")
    assert codes(ada.judged()) == {"calls-failing"}
    for at in range(-700, 0, 30):
        unmet(session.call(at, "Bash", {"command": "ls"}, {}), at + 1)
    report = json.loads(ada.run("report", "--json").stdout)
    assert report["fleet"]["empty_wakes"] == 25
    said = json.dumps(report["suggestions"])
    assert "every call failed at 6 wakes in a row" in said
    assert "tell it what it lacks" in said


def test_a_round_of_a_run_is_no_loop_of_its_own_until_a_person_takes_it_up(ada, session):
    session.live("busy")
    note_round(str(ada.client), "5e55")
    assert json.loads(ada.run("status", "--json").stdout)["agents"] == []
    session.typed(60, "I will take it from here.")
    assert ada.status()["kind"] == "goal"


def test_it_waits_for_a_background_command_until_the_client_has_stopped_checking_in(ada, session):
    session.call(-300, "Bash", {"command": "./migrate"}, {"backgroundTaskId": "b1"}).ended(-290).live("shell")
    assert state_of(ada.judged()) == "on-call"
    assert codes(ada.judged()) == set()
    assert codes(ada.judged(after=7200)) == {"no-heartbeat"}
    assert state_of(ada.judged(after=7200)) == "on-call"
    assert state_of(ada.judged(after=9000)) == "stuck/no-progress"


def test_a_goal_that_was_cleared_in_a_turn_is_stopping_until_that_ends(ada, session):
    status_record(session.call(-60, "Bash", {"command": "make"}), -50, met=True, sentinel=True).live("busy")
    assert state_of(ada.judged()) == "stopping"


def test_clear_takes_the_goal_with_it(ada, session):
    interrupted(session, -300).live().clear(-200)
    assert state_of(ada.judged()) == "off"


def test_it_is_found_behind_a_long_round_and_keeps_its_count_through_a_compaction(ada, session):
    status_record(session.add(-800, "system", subtype="compact_boundary"), -800, met=False, sentinel=True)
    for at in range(-700, -696):
        session.call(at, "Read", {"file_path": "log"}, {"text": "x" * NEAR})
    session.ended(-300).live()
    assert state_of(ada.judged()) == "dead/no-rearm"
    assert ada.judged().goal.round == 2


def test_one_whose_terminal_was_closed_unseen_is_found(ada, session):
    session.live("busy").exit(-300)
    assert state_of(ada.judged()) == "dead/process-gone"


def test_its_budget_counts_rounds_and_starts_with_the_goal(ada, session):
    unmet(session, -60).live("busy")
    assert state_of(ada.judged(max_wakes=2)) == "working"
    assert state_of(ada.judged(max_wakes=1)) == "runaway/over-budget"
    assert ada.judged(max_wakes=1).seen.session.spend.since == ada.now - 2000


def test_a_session_that_goes_on_to_a_plain_loop_is_one(ada, session):
    reached(session, -300).looping(-60, 1200, "/loop watch the build").live()
    assert ada.judged().seen.kind == "claude"
    assert state_of(ada.judged()) == "sleeping"


def test_with_no_keyboard_a_dead_goal_is_dismissed_and_a_live_one_is_refused(ada, session):
    session.live("busy")
    assert "type /goal clear" in ada.run("end", "--yes").stderr
    session.ended(-300).live()
    assert ada.run("end", "--yes").returncode == 0
    assert json.loads(ada.run("status", "--json").stdout)["agents"] == []
    unmet(session.typed(5, "Go on."), 6).live("busy")
    assert ada.status()["kind"] == "goal"


def test_triage_tells_its_story(ada, session):
    session.ended(-300).live()
    story = ada.run("triage").stdout
    assert f"goal set: {GOAL}" in story
    assert "round 2 began: Two shards are left." in story
    assert "turn ended: Done." in story
