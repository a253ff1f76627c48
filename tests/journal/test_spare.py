"""A loop outlives the journal that remembered it."""

import json
import os
from pathlib import Path

import pytest

from console.config.settings import state_folder


@pytest.fixture
def dead_loop(ada):
    """A /loop that was seen to run, and that only our memory can still name."""
    ada.target = ada.client
    session = ada.session(-200_000, in_engram=False).looping(-190_000, due=840, prompt="/loop check the queue").live()
    assert ada.status()["verdict"]["state"] == "sleeping"
    session.kill().entry.unlink()
    os.utime(session.path, (ada.now - 190_000,) * 2)
    return ada


@pytest.mark.parametrize("content", [b"not a database" * 600, b""], ids=["overwritten", "emptied"])
def test_a_corrupt_journal_does_not_erase_a_dead_loop(dead_loop, content):
    Path(state_folder(), "journal.db").write_bytes(content)
    assert dead_loop.status()["verdict"]["state"] == "dead"
    assert dead_loop.status()["verdict"]["state"] == "dead"


def test_a_corrupt_journal_does_not_bring_back_a_loop_that_was_dismissed(dead_loop):
    assert dead_loop.run("end", "--yes").returncode == 0
    Path(state_folder(), "journal.db").write_bytes(b"not a database" * 600)
    assert json.loads(dead_loop.run("status", "--json").stdout)["agents"] == []


def test_a_corrupt_spare_copy_is_written_anew(dead_loop):
    spare = Path(state_folder(), "journal.db.spare")
    spare.write_text("{")
    assert dead_loop.status()["verdict"]["state"] == "dead"
    assert len(json.loads(spare.read_text())) == 1
