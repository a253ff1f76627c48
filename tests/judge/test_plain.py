import json

import pytest

from tests.builders import codes, fleet_of, rulings, run, state_of

LOOP = "/loop watch the build"


@pytest.fixture
def session(ada):
    ada.target = ada.client
    return ada.session(in_engram=False, name="5e55")


def test_a_chat_is_not_a_loop(ada, session):
    session.typed(-60, "Hello.").ended(-50).live()
    assert ada.all_judged() == []


@pytest.mark.parametrize(
    ("delay", "found"), [(270, set()), (300, {"cadence-dead-zone"}), (600, {"cadence-dead-zone"}), (1200, set())]
)
def test_the_dead_zone(ada, session, delay, found):
    session.looping(-60, delay - 60, LOOP).live()
    assert state_of(ada.judged()) == "sleeping"
    assert codes(ada.judged()) == found


def test_no_op_ticks_and_budgets_are_counted(ada, session):
    session.looping(-400, -300, LOOP).live()
    for at in (-300, -200, -100):
        session.fired(at, LOOP).arm(at + 1, at + 200, LOOP, noop=True).ended(at + 1)
    assert ada.judged().seen.session.no_ops == 3
    assert state_of(ada.judged(max_wakes=2)) == "runaway/over-budget"


def test_a_cron_job_is_a_loop_that_warns_before_it_expires(ada, session):
    session.typed(-70, "/loop 5m poll").cron(-65, "*/5 * * * *", "poll", due=100, maxAgeMs=3_600_000).ended(-60).live()
    assert state_of(ada.judged()) == "sleeping"
    assert ada.judged().wake.source == "cron"
    assert codes(ada.judged()) == {"expiring"}


@pytest.mark.parametrize(("prompt", "found"), [(LOOP, ["sleeping"]), ("Remind me at nine.", [])])
def test_a_one_shot_job_makes_a_loop_only_after_the_loop_command(ada, session, prompt, found):
    session.typed(-70, prompt).cron(-65, "7 9 * * *", prompt, due=600, recurring=False).ended(-60).live()
    assert [state_of(status) for status in ada.all_judged()] == found


@pytest.mark.parametrize(("began_with_a_wake", "found"), [(True, "dead/no-rearm"), (False, "sleeping")])
def test_a_far_job_paces_only_the_loop_that_began_with_it_alone(ada, session, began_with_a_wake, found):
    session.typed(-900, LOOP).cron(-895, "7 9 * * *", "Report.", due=40_000)
    if not began_with_a_wake:
        session.ended(-890).typed(-880, "Check back soon.")
    session.arm(-870, -100, LOOP).ended(-860).fired(-100, LOOP).ended(-90).live()
    assert state_of(ada.judged()) == found


def test_stop_true_ends_it(ada, session):
    session.looping(-400, -100, LOOP).fired(-100, LOOP).live()
    session.call(-99, "ScheduleWakeup", {"stop": True}, {"scheduledFor": 0, "stopped": True}).ended(-98)
    assert state_of(ada.judged()) == "off"


def test_a_loop_that_had_ended_goes_with_its_transcript_and_is_back_if_it_arms_again(ada, session):
    session.looping(-400, -100, LOOP).fired(-100, LOOP).live()
    session.call(-99, "ScheduleWakeup", {"stop": True}, {"scheduledFor": 0, "stopped": True}).ended(-98)
    assert ada.status()["verdict"]["state"] == "off"
    session.looping(-60, 1200, LOOP)  # which nobody sees before the file goes
    away = session.path.rename(ada.login / "away")
    assert json.loads(ada.run("status", "--json").stdout)["agents"] == []
    away.rename(session.path)
    assert ada.status()["verdict"]["state"] == "sleeping"


def test_a_running_loop_whose_transcript_is_deleted_is_unknown_until_it_is_dismissed(ada, session):
    session.looping(-60, 1200, LOOP).live()
    assert ada.status()["verdict"]["state"] == "sleeping"
    session.path.unlink()
    assert ada.status()["verdict"]["state"] == "unknown"
    assert ada.run("end", "--yes").returncode == 0
    assert json.loads(ada.run("status", "--json").stdout)["agents"] == []


def test_it_stays_listed_after_a_clean_exit_until_it_is_dismissed(ada, session):
    session.looping(-60, 1200, LOOP).live()
    assert ada.run("end", "--yes").returncode == 1
    session.kill().entry.unlink()
    assert ada.status()["verdict"]["cause"] == "process-gone"
    assert ada.run("end", "--yes").returncode == 0
    assert ada.run("status").returncode == 3


def test_it_is_found_with_no_set_up(ada, session, monkeypatch):
    session.looping(-60, 1200, LOOP).live()
    monkeypatch.setenv("HOME", str(ada.login))
    names = [(each["name"], each["kind"]) for each in json.loads(run("status", "--json").stdout)["agents"]]
    assert ("work-5e55", "claude") in names


def test_an_engram_loop_is_not_listed_again_as_a_plain_one(ada, monkeypatch):
    ada.healthy()
    monkeypatch.setenv("HOME", str(ada.login))
    with fleet_of(follow=False) as fleet:
        assert len(fleet.roster.agents) == 2
        assert rulings(fleet) == {"ada": "sleeping"}


def test_a_transcript_that_is_cut_off_before_its_loop_began_is_no_end_of_the_loop(ada, session):
    chat = session.typed(-600, "Hello.").ended(-590).path.read_bytes()
    session.looping(-60, 1200, LOOP).live()
    with fleet_of(ada, follow=False) as fleet:
        session.path.write_bytes(chat)
        fleet.step()
        assert rulings(fleet) == {"work-5e55": "unknown/unreadable"}
        session.looping(-5, 1200, LOOP).live()
        fleet.step()
        assert rulings(fleet) == {"work-5e55": "sleeping"}
