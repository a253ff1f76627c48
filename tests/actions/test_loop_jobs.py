"""Which cron jobs an end takes for the loop's."""

import pytest

from console.actions.loop_jobs import ids_of, sort_jobs
from console.model.base import Refusal
from console.model.memory import Memory

LOOP = "/loop watch the build"


@pytest.fixture
def session(ada):
    ada.target = ada.client
    return ada.session(in_engram=False)


def with_job(session, at, name, prompt, asked="Schedule it."):
    return session.typed(at, asked).cron(at + 1, "7 3 * * *", prompt, due=4000, job=name).ended(at + 2)


def loops_jobs(agent, named=(), **options):
    return ids_of(sort_jobs(agent.judged(**options), named).of_the_loop)


def test_the_job_that_answered_the_loop_command_and_its_copy_are_the_loops(ada, session):
    with_job(session, -300, "backup", "Back up.")
    with_job(session, -200, "poll", "Poll.", asked="/loop 1d Poll.")
    with_job(session, -100, "copy", "Poll.").live()
    assert loops_jobs(ada) == ("poll", "copy")


def test_the_loops_job_is_known_when_it_was_written_before_the_loop_command(ada, session):
    session.cron(-299, "7 3 * * *", "Poll.", due=4000, job="poll").typed(-300, "/loop 1d Poll.").ended(-298)
    with_job(session, -200, "backup", "Back up.").live()
    assert loops_jobs(ada) == ("poll",)


def test_of_two_jobs_that_answer_the_loop_command_the_first_is_not_taken_for_the_loops(ada, session):
    session.typed(-300, "/loop 1d Poll, and set up a nightly backup.")
    session.cron(-299, "7 3 * * *", "Back up.", due=4000, job="backup")
    session.cron(-298, "7 4 * * *", "Poll.", due=4000, job="poll").ended(-297).live()
    with pytest.raises(Refusal, match=r"cron job backup.*cron job poll"):
        loops_jobs(ada)


def test_nor_is_it_when_both_were_written_before_the_loop_command(ada, session):
    session.cron(-299, "7 3 * * *", "Back up.", due=4000, job="backup")
    session.cron(-298, "7 4 * * *", "Poll.", due=4000, job="poll")
    session.typed(-300, "/loop 1d Poll, and set up a nightly backup.").ended(-297).live()
    with pytest.raises(Refusal, match=r"cron job backup.*cron job poll"):
        loops_jobs(ada)


def test_a_job_with_the_very_prompt_that_was_typed_stays_the_loops_beside_another(ada, session):
    session.typed(-300, "/loop 1d Poll.").cron(-299, "7 4 * * *", "Poll.", due=4000, job="poll")
    session.cron(-298, "7 3 * * *", "Back up.", due=4000, job="backup").ended(-297).live()
    assert loops_jobs(ada) == ("poll",)


def test_a_job_from_a_later_turn_is_no_answer_to_the_loop_command(ada, session):
    session.typed(-300, LOOP).ended(-298)
    with_job(session, -200, "backup", "Back up.").live()
    with pytest.raises(Refusal, match="cron job backup"):
        loops_jobs(ada)


def test_a_job_with_the_wake_tag_is_the_loops(ada, session):
    with_job(session, -300, "backup", "Back up.")
    with_job(session, -200, "wake", "<loop-wake> Carry on.").live()
    assert loops_jobs(ada) == ("wake",)


def test_the_only_job_of_a_chat_is_its_loop(ada, session):
    with_job(session, -300, "poll", "Poll.").live()
    assert loops_jobs(ada) == ("poll",)


def test_a_backup_does_not_become_the_loop_when_the_loop_dies(ada, session):
    session.typed(-900, LOOP).arm(-895, -100, LOOP).ended(-890)
    with_job(session, -300, "backup", "Back up.").fired(-100, LOOP).ended(-90).live()
    assert loops_jobs(ada) == ()


def test_a_job_that_outlives_the_loops_own_is_left_to_a_person(ada, session):
    with_job(session, -300, "poll", "Poll.", asked="/loop 1d Poll.")
    with_job(session, -200, "backup", "Back up.")
    session.typed(-100, "Stop polling.").call(-99, "CronDelete", {}, {"id": "poll"}).ended(-98).live()
    with pytest.raises(Refusal, match="cron job backup"):
        loops_jobs(ada)
    assert loops_jobs(ada, named=("none",)) == ()
    assert loops_jobs(ada, named=("backup",)) == ("backup",)


def test_a_job_that_an_end_spared_is_not_taken_by_the_next(ada, session):
    with_job(session, -300, "backup", "Back up.").live()
    assert loops_jobs(ada, memory=Memory(spared_jobs=("backup",))) == ()


def test_naming_a_job_that_it_does_not_have_is_refused(ada, session):
    with_job(session, -300, "poll", "Poll.").live()
    with pytest.raises(Refusal, match="no cron job pol"):
        loops_jobs(ada, named=("pol",))
