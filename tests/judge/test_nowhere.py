"""A loop that is alive, and gets nowhere. And its neighbours that only look so."""

import json

import pytest

from tests.builders import PROMPT, codes, state_of

GONE = "Error: the folder no longer exists"


@pytest.fixture
def session(ada):
    ada.marker()
    return ada.session(-20_000).looping(-10_000, due=-9_000)


def wakes(session, each_wake, words="Done.", number=10, **arm):
    for at in range(-900 * number + 800, 0, 900):
        each_wake(session.fired(at), at + 1)
        session.arm(at + 3, at + 900, **arm).ended(at + 4, words)
    return session.live()


def nothing(*_):
    pass


def advice(ada):
    return json.dumps(json.loads(ada.run("report", "--json").stdout)["suggestions"], ensure_ascii=False)


def notices(session, times, each_turn=nothing):
    session.cycle(-1000, every=1800)
    for at in times:
        each_turn(session.noticed(at), at)
        session.ended(at + 1, "Seen.")
    return session.live()


def test_empty_turns_seconds_apart_are_a_spin_until_they_stop(ada, session):
    notices(session, range(-600, 0, 6))
    assert state_of(ada.judged()) == "runaway/spinning"
    assert state_of(ada.judged(after=60)) == "sleeping"


def test_quick_turns_that_work_are_no_spin(ada, session):
    notices(session, range(-600, 0, 6), lambda turn, at: turn.call(at, "Edit", {"file_path": f"/work/{at}"}, {}))
    assert state_of(ada.judged()) == "sleeping"


def test_a_burst_of_notices_is_no_spin(ada, session):
    notices(session, range(-90, 0, 3))
    assert state_of(ada.judged()) == "sleeping"


@pytest.mark.parametrize(("file", "expected"), [("rules.md", "stuck/no-progress"), ("part{}.md", "working")])
def test_compactions_are_a_spiral_only_with_no_new_call_between(ada, session, file, expected):
    session.fired(-1300)
    for at in range(-1200, 0, 120):
        session.call(at, "Read", {"file_path": file.format(at)}, {})
        session.add(at + 110, "system", subtype="compact_boundary")
    session.live("busy")
    assert state_of(ada.judged()) == expected


def test_calls_that_fail_at_every_wake_are_a_finding_and_in_the_report(ada, session):
    wakes(session, lambda turn, at: turn.call(at, "Bash", {"command": "make test"}, GONE))
    assert codes(ada.judged()) == {"calls-failing"}
    assert "every call failed at 9 wakes in a row" in advice(ada)


def test_a_failing_test_beside_an_edit_is_work(ada, session):
    def tries(turn, at):
        turn.call(at, "Edit", {"file_path": "a.py"}, {}).call(at, "Bash", {"command": "make test"}, "1 failed")

    wakes(session, tries)
    assert codes(ada.judged()) == set()


def test_the_same_question_at_each_wake_needs_an_answer_and_no_slower_pace(ada, session):
    wakes(session, nothing, "Soll ich die Tabelle löschen?")
    assert codes(ada.judged()) == {"same-words"}
    said = advice(ada)
    assert "Soll ich die Tabelle löschen?" in said
    assert "between wakes" not in said


@pytest.mark.parametrize("command", ["cat inbox", "gh pr checks 41"])
def test_a_loop_that_polls_quietly_has_no_finding(ada, session, command):
    wakes(session, lambda turn, at: turn.call(at, "Bash", {"command": command}, {}), "Nothing new.")
    assert codes(ada.judged()) == set()


def test_wakes_that_say_that_nothing_was_due_have_no_finding(ada, session):
    wakes(session, nothing, "Nothing new.", noop=True)
    assert codes(ada.judged()) == set()


@pytest.mark.parametrize(("hours", "found"), [((9, 9), {"job-copies"}), ((9, 17), set())])
def test_copies_of_a_job_have_its_schedule_too(ada, session, hours, found):
    session.fired(-100)
    for number, hour in enumerate(hours):
        session.cron(-99, f"0 {hour} * * *", "Report.", due=40_000, job=f"c{number}")
    session.arm(-98, 800, PROMPT).ended(-97).live()
    assert codes(ada.judged()) == found
