import json
import os
import sqlite3
from contextlib import closing

import pytest

from console.judge.alerting.unattended import is_mended
from console.kinds.registry import next_try
from console.model.memory import Memory, Try
from console.model.settings import AgentSettings
from tests.builders import eventually, fleet_of, linux_only, rulings, run, state_of, tree
from tests.codex_home import THREAD, CodexHome

pytestmark = [linux_only, pytest.mark.slow]
DAY = 86400
WAITING = [{"result": {"thread": {"status": {"type": "active", "activeFlags": ["waitingOnApproval"]}}}}]


@pytest.fixture
def home(ada):
    with CodexHome(ada) as made:
        yield made


def watchers_plan(ada):
    return next_try(ada.judged(), AgentSettings(auto_revive=3), ada.now)


def test_a_goal_is_found_with_no_settings(ada, home, monkeypatch):
    home.goal().began(-60).start_daemon()
    monkeypatch.setenv("CODEX_HOME", str(home.path))
    (agent,) = json.loads(run("status", "--json").stdout)["agents"]
    assert agent["kind"] == "codex-goal"
    assert agent["name"] == "shards-beef"
    assert agent["goal"]["text"] == "Migrate all shards"
    assert agent["verdict"]["state"] == "working"


@pytest.mark.parametrize(
    ("status", "ending", "expected", "is_revived"),
    [
        ("active", lambda home: home.ended(-2), "working", False),
        ("active", lambda home: home.ended(-40), "dead/wake-missed", True),
        ("active", lambda home: home.interrupted(-40), "dead/wake-cancelled", False),
        ("paused", lambda home: home.interrupted(-40), "dead/wake-cancelled", False),
        ("paused", lambda home: home.failed(-40), "dead/wake-cancelled", False),
        ("blocked", lambda home: home.failed(-40), "dead/api-error", True),
        ("blocked", lambda home: home.failed(-40, "unauthorized"), "blocked/auth", False),
        ("blocked", lambda home: home.failed(-40, "bad_request"), "blocked/api-error", False),
        ("blocked", lambda home: home.ended(-40, "Which schema?"), "blocked/question", False),
        ("usage_limited", lambda home: home.failed(-40, "usage_limit_exceeded"), "dead/usage-limit", True),
        ("budget_limited", lambda home: home.ended(-40), "blocked/over-budget", False),
        ("complete", lambda home: home.ended(-40), "off", False),
        ("complete", lambda home: home.called(-40), "stopping", False),
        ("dreaming", lambda home: home.ended(-40), "unknown/unreadable", False),
    ],
)
def test_its_status_and_its_last_turn_give_the_verdict(ada, home, status, ending, expected, is_revived):
    ending(home.goal(status, at=-41).began(-60)).start_daemon()
    assert state_of(ada.judged()) == expected
    plan = watchers_plan(ada)
    assert (plan is not None and plan.at is not None) == is_revived


def test_a_watcher_mends_a_crash_of_the_daemon_and_not_a_stop(ada, home):
    home.goal().began(-60).start_daemon().kill_daemon()
    assert state_of(ada.judged()) == "dead/process-gone"
    assert watchers_plan(ada).at is not None
    (home.path / "app-server-daemon/daemon.pid").unlink()
    assert state_of(ada.judged()) == "dead/process-gone"
    assert "on purpose" in watchers_plan(ada).why_not


def test_a_revived_goal_counts_as_mended_once_it_has_worked_on(ada, home):
    home.goal().began(-900).called(-890).start_daemon()
    memory = Memory(tries=(Try(ada.now - 901, "revived"),))
    assert not is_mended(ada.judged(memory=memory))
    home.called(-10)
    assert is_mended(ada.judged(memory=memory))


def test_the_crash_of_a_later_daemon_does_not_undo_a_stop(ada, home):
    home.goal().began(-60).start_daemon().kill_daemon()
    home.names_as_its_daemon(home.daemon.pid, at=-10)
    assert "on purpose" in watchers_plan(ada).why_not


def test_a_crash_is_still_known_once_the_revive_of_another_goal_has_started_a_daemon(ada, home):
    home.goal().began(-60).start_daemon()
    with fleet_of(ada) as fleet:
        home.kill_daemon()
        eventually(lambda: rulings(fleet) == {"shards-beef": "dead/process-gone"})
        home.names_as_its_daemon(os.getpid(), at=0)
        eventually(lambda: fleet.statuses()[0].seen.codex_thread.daemon == "running")
        assert next_try(fleet.statuses()[0], AgentSettings(auto_revive=3), ada.now).at is not None


def test_an_active_goal_with_no_daemon_is_dead_even_where_codex_keeps_no_locks(ada, home):
    home.goal().began(-5)
    (home.path / f"thread-writer-locks/{THREAD}.lock").unlink()
    (home.path / "thread-writer-locks").rmdir()
    assert state_of(ada.judged()) == "dead/process-gone"


def test_the_database_is_read_under_a_writers_lock_and_nothing_is_written(ada, home):
    home.goal().began(-60).failed(-50)
    with closing(sqlite3.connect(home.database, isolation_level=None)) as codex:
        codex.execute("PRAGMA locking_mode = EXCLUSIVE")
        codex.execute("UPDATE thread_goals SET status = 'paused'")  # this is only in the log
        codex.execute("BEGIN EXCLUSIVE")
        assert ada.status()["verdict"]["cause"] == "wake-cancelled"
    before = tree(home.path)
    ada.run("triage")
    assert tree(home.path) == before


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("goals_1.sqlite", b"not a database" * 100, "it is corrupt"),
        ("goals_1.sqlite", b"", "no table of goals"),
        ("goals_2.sqlite", b"", "newer Codex"),
    ],
    ids=["garbage", "empty", "newer"],
)
def test_a_bad_database_is_unknown_and_named(ada, home, name, content, said):
    ada.write(home.path / name, content, at=-60)
    verdict = ada.status()["verdict"]
    assert verdict["state"] == "unknown"
    assert "goals_1.sqlite" in verdict["summary"]
    assert said in verdict["summary"]


def test_a_goal_whose_database_goes_is_not_forgotten(ada, home):
    home.goal("blocked").began(-60).failed(-50)
    assert ada.status()["verdict"]["state"] == "dead"
    home.database.unlink()
    assert ada.status()["verdict"]["state"] == "unknown"


def test_the_database_is_found_where_a_config_saved_on_windows_puts_it(ada, home):
    home.database = ada.write(home.path / "state/goals_1.sqlite")
    ada.write(home.path / "config.toml", '\ufeffsqlite_home = "state"\r\n')
    home.goal("complete")
    assert state_of(ada.judged()) == "off"


def test_an_old_goal_that_nothing_runs_is_not_listed(ada, home):
    home.goal("paused", at=-8 * DAY)
    assert ada.all_judged() == []


def test_a_finished_goal_is_dismissed_and_the_threads_next_goal_is_listed(ada, home):
    home.goal("complete", at=-50).began(-60).ended(-50)
    assert ada.run("end", "--yes").returncode == 0
    assert json.loads(ada.run("status", "--json").stdout)["agents"] == []
    home.goal(at=100)
    assert ada.status()["kind"] == "codex-goal"


def test_its_budget_counts_from_the_goal_and_leaves_out_a_persons_turns(ada, home):
    home.began(-3700, "user").used(-3690, 9000, 9000).ended(-3680).goal()
    home.began(-300).used(-290, 500, 9500).ended(-280).began(-280, "user").ended(-270)
    home.began(-60).used(-50, 600, 10_100).start_daemon()
    assert state_of(ada.judged(max_tokens=1100, max_wakes=2)) == "working"
    assert state_of(ada.judged(max_tokens=1099)) == "runaway/over-budget"
    assert state_of(ada.judged(max_wakes=1)) == "runaway/over-budget"


@pytest.mark.parametrize(("command", "expected"), [("", "runaway/spinning"), ("make test", "working")])
def test_quick_turns_are_a_spin_only_if_they_do_nothing(ada, home, command, expected):
    for at in range(-100, -1, 3):
        home.began(at)
        if command:
            home.called(at + 1, command)
        home.ended(at + 2)
    home.goal().began(-1).start_daemon()
    assert state_of(ada.judged()) == expected


def test_a_fork_does_not_count_the_turns_that_it_copied(ada, home):
    home.rollout.write_text("")
    home.record(-600, "session_meta", id=THREAD, forked_from_id="0199bbbb")
    for total in (50_000, 100_000):
        home.record(-600, "event_msg", type="task_started").used(-600, 50_000, total).ended(-600)
    home.goal().began(-300).used(-295, 50_000, 100_000).used(-290, 700, 100_700).start_daemon()
    assert ada.judged(max_tokens=10**6).seen.session.spend.tokens == 700
    assert json.loads(ada.run("report", "--json").stdout)["fleet"]["tokens"]["total"] == 700


def test_its_subagents_and_theirs_count_in_its_budget_and_in_the_report(ada, home):
    home.goal().began(-300).used(-290, 100, 100).start_daemon()
    home.subagent("aaaa").began(-200).used(-190, 2000, 2000).used(-180, 2000, 2000)
    home.subagent("bbbb", parent="aaaa").began(-100).used(-90, 30_000, 30_000)
    home.subagent("cccc", parent="dddd").began(-100).used(-90, 400_000, 400_000)
    assert state_of(ada.judged(max_tokens=32_100)) == "working"
    assert state_of(ada.judged(max_tokens=32_099)) == "runaway/over-budget"
    tokens = json.loads(ada.run("report", "--json").stdout)["fleet"]["tokens"]
    assert tokens["total"] == 32_100
    assert tokens["subagents"] == 32_000


def test_a_long_wait_for_a_subagent_that_writes_is_no_hang(ada, home):
    home.goal().began(-3590).record(-3500, "response_item", type="function_call", name="wait_agent", call_id="c1")
    home.start_daemon()
    assert state_of(ada.judged()) == "stuck/hung-turn"
    home.subagent("aaaa").began(-3490).called(-5)
    assert state_of(ada.judged()) == "working"


def test_the_report_and_triage_tell_of_a_death_that_nobody_watched(ada, home):
    home.goal(at=-600).began(-3590).failed(-3000).began(-600).start_daemon()
    (agent,) = json.loads(ada.run("report", "--json").stdout)["agents"]
    assert [each["cause"] for each in agent["deaths"]] == ["api-error"]
    assert "Migrate all shards" in ada.run("triage").stdout


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({"result": {"thread": {"status": {"type": "levitating"}}}}, "do not understand"),
        ({"result": []}, "do not understand"),
        ("<html>", "do not understand"),
        ({"error": {"code": -32601, "message": "no such method"}}, "refused thread/read: no such method"),
    ],
)
def test_an_answer_that_we_do_not_understand_is_a_refusal(ada, home, answer, said):
    home.goal("blocked").began(-60).failed(-50).start_daemon().answers({"thread/read": [answer]})
    done = ada.run("revive", "--yes")
    assert done.returncode == 1
    assert said in done.stderr
    assert "thread/goal/set" not in str(home.requests())


def test_a_request_whose_answer_is_lost_is_not_called_undone(ada, home):
    home.goal("blocked").began(-60).failed(-50).start_daemon().answers({"thread/goal/set": [None]})
    assert "may or may not have been done" in ada.run("revive", "--yes").stderr


def test_a_prompt_that_we_do_not_understand_is_shown_and_never_answered(ada, home):
    asks = json.dumps({"id": 7, "method": "item/teleport/requestApproval", "params": {"threadId": THREAD}})
    home.goal().began(-60).called(-2).start_daemon()
    home.answers({"thread/read": WAITING, "thread/resume": [{"result": {}}, asks]})
    assert state_of(ada.judged()) == "blocked/permission"
    assert "do not understand" in ada.run("answer", "1", "--showing", "teleport").stderr
    assert all("method" in each for each in home.requests())


def test_a_thread_that_opens_with_more_rights_is_given_no_turn(ada, home):
    home.goal().began(-60).record(-60, "turn_context", sandbox_policy={"type": "read-only"}).failed(-50).start_daemon()
    home.answers(
        {
            "thread/read": [{"result": {"thread": {"status": {"type": "notLoaded"}}}}],
            "thread/goal/set": [{"result": {"goal": {"status": "paused"}}}],
            "thread/resume": [{"result": {"sandbox": {"type": "dangerFullAccess"}, "approvalPolicy": "never"}}],
        }
    )
    assert "more rights" in ada.run("revive", "--yes").stderr
    statuses = {each["params"]["status"] for each in home.requests() if each["method"] == "thread/goal/set"}
    assert statuses == {"paused"}


def test_no_daemon_is_started_without_the_key_that_it_needs(ada, home):
    home.goal().began(-60)
    ada.write(home.path / "config.toml", '[model_providers.own]\nenv_key = "OWN_PROVIDER_KEY"\n')
    done = ada.run("revive", "--yes")
    assert done.returncode == 1
    assert "needs OWN_PROVIDER_KEY" in done.stderr


def test_a_thread_that_may_have_had_options_of_its_own_is_opened_only_by_a_person_who_reads_that(ada, home):
    home.rollout.write_text("")
    home.record(-3600, "session_meta", id=THREAD, source="cli").goal().began(-60).start_daemon().kill_daemon()
    assert watchers_plan(ada).at is None
    assert f"codex resume {THREAD}" in ada.run("revive", "--yes").stderr
    assert "nothing was sent" in ada.run("say", "Go on.", "--yes").stderr


def test_a_thread_that_another_codex_holds_is_left_to_its_terminal(ada, home):
    home.goal("blocked").began(-60).failed(-50).start_daemon().names_as_its_daemon(os.getpid())
    assert "outside Codex's daemon" in ada.run("revive", "--yes").stderr
    assert "outside Codex's daemon" in watchers_plan(ada).why_not
