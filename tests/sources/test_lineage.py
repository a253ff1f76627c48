"""A loop is one agent under every session id and path that it has."""

import os

import pytest

from console.host.host import this_host
from console.kinds.registry import judge
from console.model.memory import Memory
from console.model.settings import AgentSettings, Limits, Target
from console.probe.reader import HomeReader
from tests.builders import state_of

LOOP = "/loop watch the build"


@pytest.fixture
def loop(ada):
    ada.target = ada.client
    return ada.session(in_engram=False).looping(-600, 900, LOOP).live()


def carry(ada):
    return {"wakeup": {"prompt": LOOP, "scheduledFor": (ada.now + 900) * 1000}}


def reader_of(ada, *remembered):
    return HomeReader(Target(str(ada.client), remembered=remembered), this_host()._replace(now=lambda: ada.now))


def test_a_plain_loop_keeps_its_name_through_clear_branch_and_background(ada, loop):
    name = ada.judged().seen.name
    cleared = loop.clear(-500, **carry(ada))
    branched = cleared.typed(-450, "Hello.").ended(-449).branch(-400)
    moved = branched.background(-300).live(kind="bg")
    status = ada.judged()
    assert state_of(status) == "sleeping"
    assert status.seen.name == name
    assert status.seen.member == loop.id
    assert status.seen.session.predecessors == (cleared.id, loop.id)
    assert status.seen.session.successor == moved.id


def test_a_remembered_loop_is_found_under_its_last_id_after_a_clean_exit(ada, loop):
    last = loop.clear(-500, **carry(ada)).typed(-450, "Hello.").ended(-449).branch(-400).exit(-300)
    (seen,) = reader_of(ada, loop.id).look()
    assert seen.member == loop.id
    assert seen.session.id == last.id
    assert seen.session.clean_exit


def test_clear_is_no_death_while_the_new_transcript_is_still_unwritten(ada, loop):
    reader = reader_of(ada)
    reader.look()
    ada.session(in_engram=False).live(pid=loop.process.pid).path.unlink()
    (seen,) = reader.look()
    assert [client.alive for client in seen.clients] == [True]
    assert seen.session.wake.due == ada.now + 900


def test_a_background_client_has_some_time_to_start(ada):
    ada.healthy().background(-5)
    assert state_of(ada.judged()) == "sleeping"
    assert state_of(ada.judged(after=60)) == "dead/process-gone"


def test_a_loop_that_forgets_in_the_background_is_dead(ada, loop):
    loop.background(-300).live(kind="bg").fired(-20, LOOP).ended(-10)
    assert state_of(ada.judged()) == "dead/no-rearm"


def test_a_job_that_was_started_again_has_no_wake(ada, loop):
    moved = loop.background(-300).live(kind="bg")
    assert state_of(ada.judged()) == "sleeping"
    moved.path.with_suffix(".orphaned-1793694000000-0a1b2c3d.jsonl").touch()
    assert state_of(ada.judged()) == "dead/wake-lost"


def test_an_entry_that_has_parked_its_session_holds_nothing(ada, loop):
    loop.background(-300).live(kind="bg")
    loop.live(began=-7200, parkedJobId="0a1b2c3d")
    assert [client.background for client in ada.judged().seen.clients] == [True]


def test_resuming_the_old_id_of_a_cron_loop_runs_it_twice(ada, loop):
    loop.typed(-500, "Poll too.").cron(-499, "7 9 * * *", "Poll.", due=5000).ended(-498)
    loop.background(-300).live(kind="bg")
    loop.live(began=-100)
    assert state_of(ada.judged()) == "runaway/twin"


def test_a_branch_does_not_count_what_it_copied_twice(ada, loop):
    loop.cycle(-500, 1400, LOOP)
    before = ada.judged(max_wakes=9).seen.session.spend
    loop.branch(-400)
    assert ada.judged(max_wakes=9).seen.session.spend == before


def test_a_moved_transcript_is_followed_past_its_stub_and_a_missing_one_is_said(ada, loop):
    reader = reader_of(ada)
    reader.look()
    moved = ada.write(ada.client / "projects/-worktree" / loop.path.name, loop.path.read_bytes(), at=-600)
    loop.path.write_text('{"type":"mode"}\n')
    assert reader.look()[0].session.path == str(moved)
    moved.unlink()
    loop.path.unlink()
    (seen,) = reader.look()
    assert seen.member == loop.id
    assert seen.session.status == "absent"


def test_an_old_crash_does_not_make_a_clean_exit_a_crash(ada):
    session = ada.healthy().live("busy").kill()
    assert not ada.judged().seen.session.clean_exit
    session.live(began=-40).exit(-20)
    assert ada.judged().seen.session.clean_exit
    assert "terminal was closed" in ada.judged().verdict.summary


def test_a_crash_after_a_clean_exit_is_a_crash(ada):
    session = ada.healthy().exit(-50)
    session.last = -40
    session.live(began=-40).kill()
    assert not ada.judged().seen.session.clean_exit


def test_a_crash_stays_one_when_its_entry_is_tidied_away(ada, loop):
    reader = reader_of(ada)
    loop.kill()
    reader.look()
    loop.entry.unlink()
    assert not reader.look()[0].session.clean_exit


def test_triage_tells_the_turns_from_before_a_clear_and_a_branch_once(ada, loop):
    cleared = loop.cycle(-550, 1450, LOOP).clear(-500, **carry(ada))
    cleared.typed(-450, "Hello there.").ended(-449).branch(-400)
    told = ada.run("triage").stdout
    assert told.count("the wake fired") == 1
    assert told.count("Hello there.") == 1


def test_a_client_that_leaves_the_session_and_comes_back_has_lost_the_wake(ada, loop):
    loop.let_go(-500).live(sessionSince=(ada.now - 400) * 1000)
    assert state_of(ada.judged()) == "dead/wake-lost"


def test_a_branch_is_no_death_before_the_registry_names_it(ada):
    original = ada.healthy()
    branched = original.branch(-1)
    original.live()
    ada.write(f"sessions/{branched.id}.json", {"transcript_path": str(branched.path)})
    os.utime(original.path, (ada.now - 60,) * 2)
    assert state_of(ada.judged()) == "sleeping"
    assert ada.judged().seen.session.id == original.id


def test_a_copy_that_is_written_before_its_background_client_starts_is_no_death(ada, loop):
    copy = loop.path.read_bytes()
    moved = loop.background(-10)
    moved.path.write_bytes(copy)
    (seen,) = reader_of(ada, loop.id).look()
    assert seen.session.id == moved.id
    assert state_of(judge(seen, Memory(), AgentSettings(), Limits(), ada.now)) == "sleeping"


def cleared_in_the_background(ada, old, job, at):
    """Only a session that has records says that its client let go of it."""
    if old.path.exists() and "timestamp" in old.path.read_text():
        old.let_go(at)
    new = ada.session(job.began, in_engram=False).user(at, "<command-name>/clear</command-name>", sessionKind="bg")
    return new.live(pid=job.process.pid, kind="bg", jobId=job.id[:8], sessionSince=(ada.now + at) * 1000)


@pytest.mark.parametrize("clears", [1, 2])
@pytest.mark.parametrize("spoke", [False, True])
@pytest.mark.parametrize("watched", [False, True])
def test_clear_in_the_background_keeps_the_agent_and_its_wake(ada, loop, watched, spoke, clears):
    newest = job = loop.background(-300).live(kind="bg")
    if spoke:
        job.typed(-290, "Hello.").ended(-289).add(-289, "system", subtype="local_command", sessionKind="bg")
    reader = reader_of(ada)
    for at in range(-100, -100 + 10 * clears, 10):
        if watched:
            reader.look()
        newest = cleared_in_the_background(ada, newest, job, at)
    (seen,) = reader.look()
    assert seen.member == loop.id
    assert seen.session.id == newest.id
    assert state_of(judge(seen, Memory(), AgentSettings(), Limits(), ada.now)) == "sleeping"


def test_a_job_that_was_started_again_after_a_clear_has_no_wake(ada, loop):
    job = loop.background(-300).live(kind="bg")
    cleared, reader = cleared_in_the_background(ada, job, job, -290), reader_of(ada)
    reader.look()
    job.kill().entry.unlink()
    cleared.live(began=-280, kind="bg", jobId=job.id[:8])
    (seen,) = reader.look()
    assert state_of(judge(seen, Memory(), AgentSettings(), Limits(), ada.now)) == "dead/wake-lost"


def test_clear_in_a_background_session_that_ran_no_turn_keeps_the_budget(ada, loop):
    loop.cycle(-500, 1400, LOOP)
    job = loop.background(-300).live(kind="bg")
    job.path.write_text('{"type":"ai-title"}\n')
    before = ada.judged(max_wakes=9).seen.session.spend
    cleared_in_the_background(ada, job, job, -100)
    assert ada.judged(max_wakes=9).seen.session.spend == before
