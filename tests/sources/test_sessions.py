"""Finding the loop's session, and following its transcript."""

import os

from console.host.files import Look
from console.host.host import this_host
from console.model.session import WakeOutcome
from console.model.settings import Target
from console.probe.reader import HomeReader
from console.sources.claude.transcript import following as transcript
from console.sources.claude.transcript.following import Needs, Transcript
from tests.builders import PROMPT, codes, state_of


def read(follower):
    return follower.read(Look(0), Needs(tasks_since=0))


def test_a_newer_chat_beside_the_loop_is_not_the_loop(ada):
    loop = ada.forgetful()
    ada.session().typed(-20, "Hello.").live("busy")
    assert ada.judged().seen.session.id == loop.id
    assert state_of(ada.judged()) == "dead/no-rearm"


def test_a_fairys_own_session_is_never_the_loop(ada):
    loop = ada.forgetful()
    ada.session(role="fairy").looping(-10, due=900).live()
    assert ada.judged().seen.session.id == loop.id


def test_a_new_loop_in_a_new_session_is_not_dead_before_its_first_arm(ada):
    ada.forgetful().kill()
    ada.marker(at=-10, activated=ada.iso(-10))
    ada.session(began=-100).typed(-30, "Start the loop.").live("busy")
    assert state_of(ada.judged()) == "working"


def test_a_session_opened_by_clear_succeeds_the_last_and_inherits_its_tasks(ada):
    ada.marker()
    old = ada.session().looping(-900, due=-100).fired(-100).fairy(-95, "a1", "reviewer").ended(-90).live("busy")
    new = ada.session().user(-50, "<command-name>/clear</command-name>").live("busy", pid=old.process.pid)
    assert ada.judged().seen.session.id == new.id
    assert [task.id for task in ada.judged().tasks] == ["a1"]
    assert state_of(ada.judged()) == "on-call"
    new.notified(-20, "a1", "completed").noticed(-20).ended(-10).live(pid=old.process.pid)
    assert state_of(ada.judged()) == "dead/no-rearm"


def test_a_fairy_launched_many_turns_back_is_found(ada):
    ada.marker()
    session = ada.session().typed(-7000, "Go.").fairy(-6999, "a1", "reviewer").ended(-6998)
    for at in range(-6900, -100, 300):
        session.fired(at).call(at, "Read", {}, {"text": "x" * 100_000}).arm(at + 1, at + 900).ended(at + 1)
    session.live("busy")
    assert [task.description for task in ada.judged().tasks] == ["reviewer"]


def test_a_cron_job_made_many_turns_back_still_paces_the_loop(ada):
    ada.marker()
    session = ada.session().typed(-7000, "Go.").cron(-6999, "7 9 * * *", PROMPT, due=5000).ended(-6998)
    for at in range(-6900, -100, 300):
        session.cycle(at)
    session.fired(-50).ended(-40).live()
    assert state_of(ada.judged()) == "sleeping"
    assert ada.judged().wake.source == "cron"


def test_only_the_end_of_a_long_transcript_is_decoded(ada, monkeypatch):
    session = ada.session(began=-2_000_000)
    for at in range(-900 * 2000, -100, 900):
        session.cycle(at)
    ada.marker()
    session.cycle(-50).live()
    decoded, real = [], transcript.records.decode
    monkeypatch.setattr(transcript.records, "decode", lambda data: decoded.append(1) or real(data))
    assert state_of(ada.judged()) == "sleeping"
    assert len(decoded) < session.path.read_bytes().count(b"\n") / 10


def test_quoted_protocol_in_a_tools_output_changes_nothing(ada):
    session = ada.healthy().typed(-50, "Go.").fairy(-49, "a1", "reviewer")
    quote = "<task-notification><task-id>a1</task-id><status>completed</status></task-notification>"
    session.call(-48, "mcp__notes__read", {}, {"scheduledFor": 0, "stopped": True, "text": quote}).ended(
        -47, quote
    ).live("busy")
    assert state_of(ada.judged()) == "sleeping"
    assert len(ada.judged().tasks) == 1


def test_a_resumed_fairy_runs_again_and_one_waiting_on_its_own_work_has_not_finished(ada):
    session = ada.healthy().typed(-50, "Go.").fairy(-49, "a1", "reviewer").notified(-48, "a1", "completed")
    session.call(-47, "SendMessage", {}, {"success": True, "resumedAgentId": "a1"})
    notice = (
        "<task-id>a1</task-id><status>completed</status><summary>Agent is waiting on its own background work</summary>"
    )
    session.add(-46, "queue-operation", operation="enqueue", content=f"<task-notification>{notice}").live("busy")
    assert [task.description for task in ada.judged().tasks] == ["reviewer"]


def test_a_record_cut_inside_a_surrogate_pair_still_counts(ada):
    ada.healthy().fired(-30).ended(-20, "Done \ud83d")
    assert state_of(ada.judged()) == "dead/no-rearm"


def test_an_unfinished_last_line_is_held_back_until_it_is_whole(ada):
    session = ada.session().looping(-60, due=840)
    follower, before = Transcript(str(session.path)), session.path.stat().st_size
    whole = session.carried(-10).path.read_bytes()
    os.truncate(session.path, before + 20)
    assert read(follower).wake.outcome is WakeOutcome.PENDING
    with session.path.open("ab") as file:
        file.write(whole[before + 20 :])
    assert read(follower).wake.outcome is WakeOutcome.CANCELLED


def test_a_transcript_truncated_replaced_or_deleted_while_followed_is_read_afresh(ada):
    session, other = ada.session().looping(-60, due=840), ada.session().looping(-50, due=500).cycle(-20, every=120)
    follower = Transcript(str(session.path))
    assert read(follower).wake.due == ada.now + 840
    session.path.write_bytes(other.path.read_bytes())  # the same inode, and longer
    assert read(follower).wake.due == ada.now + 100
    os.truncate(session.path, 0)
    assert read(follower).wake is None
    os.replace(other.path, session.path)
    assert read(follower).wake.due == ada.now + 100
    session.path.unlink()
    assert read(follower).status == "absent"


def test_an_unreadable_transcript_gives_an_estimate_and_says_why(ada):
    session = ada.healthy()
    session.path.unlink()
    os.mkfifo(session.path)
    assert ada.judged().verdict.confidence == "likely"
    assert codes(ada.judged()) == {"unreadable"}


def test_a_half_written_registry_entry_is_not_a_dead_client(ada):
    ada.healthy().entry.write_text('{"pid": ')
    assert state_of(ada.judged()) == "sleeping"
    assert ada.judged().verdict.confidence == "likely"


def test_clear_changes_neither_a_death_nor_a_budget(ada):
    old = ada.forgetful()
    ada.session().user(-50, "<command-name>/clear</command-name>").live(pid=old.process.pid)
    assert state_of(ada.judged()) == "dead/no-rearm"
    assert ada.judged().verdict.since == ada.now - 720
    assert ada.judged(max_wakes=5).seen.session.spend.wakes == 1


def test_clear_in_a_chat_beside_a_killed_loop_hides_nothing(ada):
    ada.healthy().kill()
    ada.session().user(-20, "<command-name>/clear</command-name>").typed(-10, "Hello.").live("busy")
    assert state_of(ada.judged()) == "dead/process-gone"


def test_a_session_whose_marker_was_pruned_is_found_through_the_stop_hook(ada):
    session = ada.forgetful()
    (ada.home / f"sessions/{session.id}.json").unlink()
    ada.write(".loop-arm-nudge-last-fire.json", {"transcript_path": str(session.path)}, at=-720)
    assert state_of(ada.judged()) == "dead/no-rearm"


def test_a_durable_job_from_another_session_paces_the_loop(ada):
    job = {"id": "d1", "cron": "*/10 * * * *", "prompt": PROMPT, "recurring": True}
    ada.marker()
    ada.write(ada.login / "work/.claude/scheduled_tasks.json", {"tasks": [job]})
    ada.session().fired(-20, job="d1").ended(-10).live(cwd=str(ada.login / "work"))
    assert state_of(ada.judged()) == "sleeping"
    assert ada.judged().wake.source == "cron"


def test_a_crash_after_a_turn_too_quick_for_the_registry_is_still_a_crash(ada):
    ada.marker()
    session = ada.session().looping(-600, due=-60).live()
    session.cycle(-60)
    reader = HomeReader(Target(str(ada.target)), this_host())
    reader.look()
    session.process.kill()
    session.process.wait()
    (seen,) = reader.look()
    assert not seen.session.clean_exit
