import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from console.config.settings import state_folder
from console.fleet.recorder import Recorder
from console.journal import journal as module
from console.journal.journal import Journal
from console.model.memory import Memory
from console.model.verdict import Cause, Confidence, State, Verdict
from tests.builders import eventually, fleet_of, rulings

WRITER = """
import sys, itertools
from console.journal.journal import Journal
journal = Journal(sys.argv[1])
for number in itertools.islice(itertools.count(), int(sys.argv[2])):
    journal.log("key", "ada", number + 1, "x" * 1000)
    assert not journal.trouble, journal.trouble
"""


@pytest.fixture
def path():
    return Path(state_folder(), "journal.db")


def query(path, text):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(text).fetchone()[0]


def test_it_is_private_and_in_wal_mode(path):
    Journal(str(path)).close()
    assert path.stat().st_mode & 0o777 == 0o600
    assert query(path, "PRAGMA journal_mode") == "wal"


def test_several_processes_can_create_and_write_it_at_once(path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path, "200"]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert query(path, "SELECT count(*) FROM events") == 800


def test_it_is_whole_after_kill_9_in_mid_write(path, spawn):
    journal = Journal(str(path))
    for pause in (0, 0.013, 0.029):
        before, writer = journal.version(), spawn(sys.executable, "-c", WRITER, str(path), "10000000")
        eventually(lambda before=before: journal.version() != before)
        time.sleep(pause)
        writer.kill()
        writer.wait()
        assert query(path, "PRAGMA integrity_check") == "ok"
    assert {entry.text for entry in Journal(str(path)).entries(10**6)} == {"x" * 1000}


def test_it_is_bounded_and_keeps_the_newest(path, monkeypatch):
    monkeypatch.setattr(module, "MOST_EVENTS", 100)
    journal = Journal(str(path))
    for number in range(1, 1501):
        journal.log("key", "ada", number, "event")
    assert [entry.at for entry in journal.entries(10**6)] == list(range(1500, 1400, -1))


def test_ends_troubles_and_tries_outlast_any_number_of_routine_rows(path, ada, monkeypatch):
    monkeypatch.setattr(module, "MOST_EVENTS", 20)
    ada.healthy()
    sample = replace(ada.judged(), key="ada", name="ada")
    journal = Journal(str(path))

    def log_verdict(at, state):
        verdict = replace(sample.verdict, state=State(state), since=at)
        journal.log_verdicts([replace(sample, verdict=verdict)], at, {})

    log_verdict(1, "dead")
    journal.log("ada", "ada", 2, "auto_revive made a try", action="auto_revive")
    log_verdict(3, "sleeping")
    journal.log("ada", "ada", 4, "loop ended", action="end")
    log_verdict(5, "stopping")
    log_verdict(6, "off")
    for at in range(7, 1200, 3):
        log_verdict(at, "working")
        log_verdict(at + 1, "late")
        journal.log("ada", "ada", at + 2, "alerts are on again")

    oldest = [entry.state or entry.cause for entry in journal.entries_of("ada", 0) if entry.at < 500]
    assert oldest == ["dead", "auto_revive", "sleeping", "end", "stopping", "off", "working"]
    assert journal.entries_of("ada", 6.5)[0].state == "off"


def test_two_consoles_record_one_death_once(ada):
    ada.forgetful()
    with fleet_of(ada) as first, fleet_of(ada) as second:
        first.catch_up()
        second.catch_up()
        assert [(entry.state, entry.at) for entry in eventually(lambda: first.journal.entries(10))] == [
            ("dead", ada.now - 720)
        ]


@pytest.mark.parametrize("start", [0, 4096])
def test_a_corrupt_one_is_set_aside_and_never_deleted(ada, path, start):
    ada.healthy()
    ada.status()
    damaged = path.read_bytes()[:start].ljust(path.stat().st_size, b"\xa5")
    path.write_bytes(damaged)
    done = ada.run("status")
    assert done.returncode == 0
    assert "corrupt" in done.stderr
    assert damaged in [each.read_bytes() for each in path.parent.glob("journal.db.corrupt-*")]
    assert ada.run("end", "--yes").returncode == 0


def test_a_newer_one_is_left_alone(ada, path):
    ada.healthy()
    ada.status()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    before, done = path.read_bytes(), ada.run("status")
    assert done.returncode == 0
    assert "a newer engram-console" in done.stderr
    assert ada.run("end", "--yes").returncode == 1
    assert path.read_bytes() == before


def test_a_journal_of_format_1_opens_whole(ada, path):
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript((Path(__file__).parents[1] / "data/journal-1.sql").read_text().replace("/HOME", str(ada.home)))
    with fleet_of(ada, follow=False) as fleet:
        memory = fleet.statuses()[0].memory
        assert memory.end.ours is True
        assert memory.steward_pass.regime == "healthy"
        assert "loop ended" in [entry.text for entry in fleet.journal.entries(10)]
    assert ada.run("end", "--undo").returncode == 0
    assert ada.read("loop-mode.json") == {"topic": "kept"}


def test_a_death_that_comes_back_after_a_turn_is_the_newest_event_and_is_logged_once(ada, tmp_path):
    session = ada.forgetful()
    journal = Journal(str(tmp_path / "again.db"))
    journal.log_verdicts([ada.judged()], ada.now, {})
    session.typed(10, "Hello?").live("busy")
    journal.log_verdicts([ada.judged(after=11)], ada.now + 11, {})
    session.ended(20).live()
    for after in (30, 40):
        journal.log_verdicts([ada.judged(after=after)], ada.now + after, {})
    assert [entry.state for entry in journal.entries(10)] == ["dead", "working", "dead"]
    journal.close()


def test_two_backlogs_of_one_death_are_logged_as_one(ada, path):
    session = ada.healthy().fired(10).live("busy")
    working = ada.judged(after=11)
    session.ended(20).live()
    dead = ada.judged(after=30)
    with closing(Journal(str(path))) as journal:
        for recorder in [Recorder(journal, lambda: ada.now + 30) for _ in range(2)]:
            recorder.log([working])
            recorder.log([dead])
            recorder.sync()
        assert [entry.state for entry in journal.entries(10, routine=True)] == ["dead", "working"]


@pytest.mark.parametrize(("ran_again", "deaths"), [(False, 1), (True, 2)])
def test_a_resume_is_a_second_death_only_if_the_loop_ran_in_between(ada, path, ran_again, deaths):
    session = ada.healthy().kill()
    with closing(Journal(str(path))) as journal:
        journal.log_verdicts([ada.judged()], ada.now, {})
        if ran_again:
            session.looping(20, due=900)
        session.live(began=30)
        journal.log_verdicts([ada.judged(after=40)], ada.now + 40, {})
        assert [entry.state for entry in journal.entries(10)] == ["dead"] * deaths


def test_a_crash_that_a_watcher_dates_more_closely_is_one_death(ada, path):
    ada.healthy().kill()
    with closing(Journal(str(path))) as journal:
        journal.log_verdicts([ada.judged()], ada.now, {})
        journal.log_verdicts([ada.judged(memory=Memory(client_gone=ada.now))], ada.now + 1, {})
        assert [entry.state for entry in journal.entries(10)] == ["dead"]


def test_a_command_that_is_slow_to_log_its_look_does_not_undo_a_later_one(ada, path):
    session = ada.healthy().fired(10).live("busy")
    with fleet_of(ada, now=lambda: ada.now + 11, follow=False) as slow:
        session.call(12, "Bash", {"command": "git push"}).live("waiting", waitingFor="permission prompt")
        with fleet_of(ada, now=lambda: ada.now + 13, follow=False):
            pass
        assert rulings(slow) == {"ada": "working"}
    with closing(Journal(str(path))) as journal:
        assert [entry.state for entry in journal.entries(10, routine=True)] == ["blocked"]


def test_a_watcher_whose_verdict_was_kept_out_logs_it_once_it_has_looked_again(ada, path):
    session = ada.healthy()
    with fleet_of(ada, now=lambda: time.time() + 2, follow=False):
        pass
    session.kill()
    with fleet_of(ada) as fleet:
        eventually(lambda: [entry.state for entry in fleet.journal.entries(10, routine=True)] == ["dead", "sleeping"])


@pytest.mark.slow
def test_a_watcher_logs_the_recovery_from_a_trouble_that_only_a_command_saw(ada, path):
    ada.healthy()
    stopped = Verdict(State.STUCK, Cause.CLIENT_STOPPED, time.time(), Confidence.PROVEN, "It is stopped.", "")
    with fleet_of(ada) as fleet, closing(Journal(str(path))) as command:

        def states():
            return [entry.state for entry in fleet.journal.entries(10, routine=True)]

        eventually(lambda: states() == ["sleeping"])
        command.sign_as_a_passer_by()
        command.log_verdicts([replace(fleet.statuses()[0], verdict=stopped)], time.time(), {})
        eventually(lambda: states() == ["sleeping", "stuck", "sleeping"])


def test_what_was_remembered_before_the_journal_came_back_is_kept_with_what_came_after(path, monkeypatch):
    monkeypatch.setattr("console.journal.database.REOPEN_EVERY", 0)
    path.mkdir(parents=True)
    with closing(Journal(str(path))) as journal:
        recorder = Recorder(journal, time.time)
        recorder.change("ada", lambda memory: replace(memory, declared=True))
        recorder.sync()
        path.rmdir()
        recorder.change("ada", lambda memory: replace(memory, running_as="engram"))
        recorder.sync()
        assert recorder.memory("ada") == Memory(declared=True, running_as="engram")
        recorder.sync()
        assert journal.durable
        assert journal.memories() == {"ada": Memory(declared=True, running_as="engram")}


def test_a_secret_that_an_earlier_release_left_in_a_row_is_masked_when_it_is_read(path):
    journal = Journal(str(path))
    journal.log("ada", "ada", 1, "placeholder")
    with journal.transaction() as db:
        db.execute("UPDATE events SET text = 'It waits to run mysql -phunter22'")
    assert "hunter22" not in journal.entries(1)[0].text
    assert "hunter22" not in journal.entries_of("ada", 0)[0].text
