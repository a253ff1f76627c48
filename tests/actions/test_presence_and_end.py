import json
import shutil
import time
from datetime import datetime
from pathlib import Path

import pytest

from console.config.settings import state_folder
from tests.builders import Aspirations, run, tree

pytestmark = pytest.mark.slow


def state(agent):
    verdict = agent.status()["verdict"]
    return verdict["cause"] or verdict["state"]


def test_an_override_is_written_as_engram_mode_writes_it(ada):
    ada.healthy()
    assert ada.run("mode", "user", "--ttl", "5m").returncode == 0
    written = ada.read("presence-mode.json")
    assert list(written) == ["mode", "since", "expires_at"]
    assert written["expires_at"][-6:] == "+00:00"
    assert (
        datetime.fromisoformat(written["expires_at"]) - datetime.fromisoformat(written["since"])
    ).total_seconds() == 300
    assert state(ada) == "suspended"
    assert json.loads(ada.run("mode", "show", "--json").stdout)["bundle"]["loop_suspended"] is True
    assert [ada.run("mode", "clear").returncode for _ in "ab"] == [0, 0]
    assert ada.run("mode", "user", "--ttl", "-5").returncode == 0
    assert state(ada) == "sleeping"


def test_an_override_never_makes_the_home(ada):
    shutil.rmtree(ada.home)
    assert ada.run("mode", "auto").returncode == 1
    assert not ada.home.exists()


def test_a_command_that_writes_never_guesses_the_agent(ada, agents):
    homes = ("--home", ada.home, "--home", (wren := agents("wren")).home)
    overridden = lambda: [(each.home / "presence-mode.json").exists() for each in (ada, wren)]  # noqa: E731
    assert run("mode", "auto", *homes).returncode == 2
    assert overridden() == [False, False]
    assert run("mode", "auto", "--agent", "nobody", *homes).returncode == 1
    assert overridden() == [False, False]
    assert run("mode", "auto", "--agent", "wren", *homes).returncode == 0
    assert overridden() == [False, True]
    assert run("mode", "auto", "--all", *homes).returncode == 0
    assert overridden() == [True, True]


def test_read_only_refuses_every_action(ada):
    ada.forgetful()
    before = tree(ada.login)
    for command in ("mode user", "end --yes", "end --undo", "revive --yes", "attach", "steward clear"):
        done = ada.run("--read-only", *command.split())
        assert done.returncode == 1
        assert "read-only" in done.stderr
        assert tree(ada.login) == before


def test_an_end_asks_says_what_lives_on_and_can_be_undone_once(ada):
    ada.healthy().typed(-50, "Go.").fairy(-49, "a1", "reviewer").ended(-48).live("busy")
    ada.write("loop-mode.json.pending", "{}")
    (marker := ada.home / "loop-mode.json").chmod(0o640)
    before, written = tree(ada.home), marker.stat().st_mtime
    assert ada.run("end").returncode == 1
    assert tree(ada.home) == before
    said = ada.run("end", "--yes").stdout
    assert all(words in said for words in ("now stopping", "fires once more", "1 fairy will run on"))
    assert list(ada.home.glob("loop-mode*")) == []
    assert ada.run("end", "--undo").returncode == 0
    assert tree(ada.home) == before
    assert state(ada) == "sleeping"
    assert marker.stat().st_mtime == written
    assert marker.stat().st_mode & 0o777 == 0o640
    marker.unlink()
    assert ada.run("end", "--undo").returncode == 1


def test_undo_never_overwrites_a_new_marker(ada):
    ada.healthy()
    ada.run("end", "--yes")
    ada.marker(topic="newer", activated=ada.iso(0))
    assert ada.run("end", "--undo").returncode == 1
    assert ada.read("loop-mode.json")["topic"] == "newer"
    assert state(ada) == "sleeping"


def test_the_same_marker_coming_back_is_a_zombie(ada):
    ada.healthy()
    ada.run("end", "--yes")
    time.sleep(0.02)
    ada.marker()
    assert state(ada) == "zombie"


def test_a_marker_seen_to_go_is_an_end(ada):
    ada.healthy()
    ada.status()
    (ada.home / "loop-mode.json").unlink()
    assert state(ada) == "stopping"


def test_with_no_journal_we_still_look_but_will_not_end(ada):
    ada.healthy()
    Path(state_folder(), "journal.db").mkdir(parents=True)
    looked, ended = ada.run("status"), ada.run("end", "--yes")
    assert looked.returncode == 0
    assert "journal" in looked.stderr
    assert ended.returncode == 1
    assert "could not be undone" in ended.stderr
    assert (ada.home / "loop-mode.json").exists()


def test_a_graceful_stop_writes_two_files_and_is_followed_through_its_stages(ada):
    aspirations = Aspirations(ada).active(-30, -30)
    before = tree(ada.login)
    assert ada.run("end", "--yes").returncode == 0
    assert tree(ada.login) == before | {
        aspirations.folder / "stop-target-mode": b"assistant\n",
        aspirations.folder / "stop-requested": b"",
    }
    stages = [ada.status()["verdict"]]
    stages.append(aspirations.write("stop-checkpoint.json", {}) and ada.status()["verdict"])
    (aspirations.write("agent-state", "IDLE").folder / "stop-requested").unlink()
    stages.append(ada.status()["verdict"])
    assert {each["state"] for each in stages} == {"stopping"}
    assert len({each["summary"] for each in stages}) == 3
    for name in ("stop-target-mode", "stop-checkpoint.json"):
        (aspirations.write("agent-mode", "assistant").folder / name).unlink()
    assert state(ada) == "off"


def test_a_dead_runner_is_not_asked_to_stop(ada):
    aspirations = Aspirations(ada).active(-9000, -9000)
    done = ada.run("end", "--yes")
    assert done.returncode == 1
    assert "--recover" in done.stderr
    assert list(aspirations.folder.glob("stop-*")) == []
