"""A durable cron job is stored for a whole folder, and paces only the loop in which it fires."""

import pytest

from console.host.processes import Processes
from tests.builders import state_of

JOB = {"id": "d1", "cron": "*/10 * * * *", "prompt": "Poll.", "recurring": True}


def store(ada, name, content):
    ada.write(ada.login / "work/.claude" / name, content)


def created_by(ada, session, **more):
    pid = session.process.pid
    creator = {"createdBySessionId": session.id, "createdByPid": pid, "createdByProcStart": Processes().start(pid)}
    store(ada, "scheduled_tasks.json", {"tasks": [JOB | creator | more]})


def locked_by(ada, session):
    pid = session.process.pid
    store(ada, "scheduled_tasks.lock", {"sessionId": session.id, "pid": pid, "procStart": Processes().start(pid)})


def in_folder(ada, session):
    return session.live(cwd=str(ada.login / "work"))


def ruling_of(ada, session):
    return next((state_of(status) for status in ada.all_judged() if status.seen.member == session.id), None)


@pytest.fixture
def creator(ada):
    ada.target = ada.client
    session = ada.session(in_engram=False).typed(-60, "Poll.").cron(-59, JOB["cron"], "Poll.", 500, "d1", durable=True)
    created_by(ada, in_folder(ada, session.ended(-58)), lastFiredAt=ada.now * 1000)
    return session


@pytest.fixture
def neighbour(ada, creator):
    """A loop that forgot to arm its wake, and holds the folder's lock."""
    session = ada.session(in_engram=False).looping(-2000, -1100, "/loop watch").fired(-1100, "/loop watch").ended(-1090)
    locked_by(ada, in_folder(ada, session))
    return session


def test_a_job_paces_only_its_creator_while_that_lives(ada, creator, neighbour):
    assert ruling_of(ada, creator) == "sleeping"
    assert ruling_of(ada, neighbour) == "dead/no-rearm"


def test_a_job_whose_creator_has_gone_paces_only_the_holder_of_the_lock(ada, creator, neighbour):
    creator.kill()
    assert ruling_of(ada, neighbour) == "sleeping"
    locked_by(ada, in_folder(ada, ada.session(in_engram=False)))
    assert ruling_of(ada, neighbour) == "dead/no-rearm"


def test_listing_anothers_job_makes_no_loop(ada, creator):
    other = ada.session(in_engram=False).typed(-30, "List.").call(-29, "CronList", {}, {"jobs": [JOB]}).ended(-28)
    assert ruling_of(ada, in_folder(ada, other)) is None
    store(ada, "scheduled_tasks.json", {"tasks": []})
    assert ruling_of(ada, other) is None


def test_a_job_paces_nobody_while_no_live_client_holds_the_lock(ada, creator, neighbour):
    locked_by(ada, creator)
    creator.kill()
    assert ruling_of(ada, neighbour) == "dead/no-rearm"


def test_a_session_in_which_an_orphaned_job_fires_is_a_loop(ada, creator):
    creator.kill()
    heir = ada.session(in_engram=False)
    heir.scribe._cwd = str(ada.login / "work")
    in_folder(ada, heir.fired(-20, "Poll.", job="d1").ended(-10))
    locked_by(ada, heir)
    assert ruling_of(ada, heir) == "sleeping"
    assert ruling_of(ada, heir.kill()) == "dead/process-gone"


def test_a_job_that_another_session_deleted_leaves_its_loop_dead(ada, creator):
    store(ada, "scheduled_tasks.json", {"tasks": []})
    assert state_of(ada.judged()) == "dead/no-rearm"
    assert "no longer in scheduled_tasks.json" in ada.judged().verdict.summary


def test_a_job_that_is_known_only_from_a_carry_is_not_looked_for_in_the_file(ada):
    ada.target = ada.client
    in_folder(ada, ada.session(in_engram=False).typed(-9, "Hello.").carried(-8, tasks=[JOB]).ended(-7))
    store(ada, "scheduled_tasks.json", {"tasks": []})
    assert state_of(ada.judged()) == "sleeping"
