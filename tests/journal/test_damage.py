"""The journal's files are damaged under a process that has them open."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from console.fleet.recorder import Recorder
from console.journal.journal import Journal
from console.model.memory import Memory
from tests.builders import eventually

OTHER = """
import sys
from console.journal.journal import Journal
sys.exit(not ((journal := Journal(sys.argv[1])).durable and journal.log("ada", "ada", 5, "from another")))
"""
DAMAGE = {
    "delete": os.unlink,
    "empty": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, 10),
}


@pytest.mark.parametrize("suffixes", [("",), ("-wal", "-shm"), ("", "-wal", "-shm")], ids="+".join)
@pytest.mark.parametrize("damage", DAMAGE)
def test_two_processes_share_a_journal_again(tmp_path, damage, suffixes):
    journal = Journal(path := str(tmp_path / "journal.db"))
    assert journal.log("ada", "ada", 1, "before")
    for suffix in suffixes:
        DAMAGE[damage](path + suffix)

    def another_writes():
        journal.log("ada", "ada", 2, "meanwhile")
        return subprocess.run([sys.executable, "-c", OTHER, path]).returncode == 0

    eventually(another_writes)
    assert "from another" in [entry.text for entry in journal.entries(10)]
    assert journal.log("ada", "ada", 6, "after")
    journal.close()


def test_what_we_put_back_into_a_new_journal_undoes_nobodys_mute(tmp_path):
    recorder = Recorder(Journal(path := str(tmp_path / "journal.db")), lambda: 1)
    recorder.store("ada", lambda _: Memory(declared=True))
    os.unlink(path)
    recorder.sync()
    Journal(path).amend("ada", lambda _: Memory(declared=True, muted_until=99), 2)
    recorder.sync()
    assert recorder.memory("ada").muted_until == 99


def with_a_flipped_bit(path, words, version=1):
    with closing(Journal(str(path))) as journal:
        journal.log("ada", "ada", 1, "before")
        with journal.transaction() as db:
            db.execute(f"PRAGMA user_version = {version}")
    data = bytearray(path.read_bytes())
    data[data.index(words)] ^= 128
    path.write_bytes(data)
    return bytes(data)


@pytest.mark.parametrize("words", [b"ABLE events", b"N events (agent", b"restored INTEGER", b"before"])
def test_a_flipped_bit_sets_the_journal_aside_whole(tmp_path, words):
    damaged = with_a_flipped_bit(path := tmp_path / "journal.db", words)
    with closing(Journal(str(path))) as journal:
        journal.entries(10)
        journal.log("ada", "ada", 2, "after")
        assert [entry.text for entry in journal.entries(10)] == ["after"]
    assert damaged in [each.read_bytes() for each in tmp_path.glob("journal.db.corrupt-*")]


def test_a_newer_journal_with_other_columns_is_not_damaged(tmp_path):
    newer = with_a_flipped_bit(path := tmp_path / "journal.db", b"restored INTEGER", version=2)
    with closing(Journal(str(path))) as journal:
        assert "a newer engram-console" in journal.trouble
    assert path.read_bytes() == newer
