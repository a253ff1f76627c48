"""The live fleet, and the faults that it must ride out."""

import shutil
import subprocess
import threading
import time

import pytest

from console.probe import local
from console.sources.engram import source as engram
from tests.builders import PROGRAM, eventually, fleet_of, not_root, rulings

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_rescans(monkeypatch):
    """So that whatever is noticed was noticed by the means under test."""
    monkeypatch.setattr(local, "RESCAN", 3600)


def becomes(fleet, **wanted):
    eventually(lambda: rulings(fleet).items() >= wanted.items())


def settled(fleet):
    """Waits out the extra looks that follow the first."""
    (probe,) = fleet.probes
    eventually(lambda: probe._file_events._watching and not any(each.needs_reread for each in probe._homes.values()))
    time.sleep(0.5)


def test_turn_ends_kills_and_deadlines_all_change_the_verdict(ada, agents):
    wren, moss = agents("wren"), agents("moss")
    forgets, crashes = ada.healthy(), wren.healthy()
    moss.marker()
    moss.session().looping(-60, due=1).live()
    with fleet_of(ada, wren, moss) as fleet:
        settled(fleet)
        forgets.fired(0).ended(0)
        crashes.kill()
        becomes(fleet, ada="dead/no-rearm", wren="dead/process-gone", moss="late/wake-overdue")
        assert [status.name for status in fleet.statuses()] == ["ada", "wren", "moss"]
        # It was watched going, so it is not dated at its last record.
        assert fleet.statuses()[1].verdict.since >= wren.now


def test_a_watch_outlives_renames_and_finds_folders_that_are_made_later(ada):
    with fleet_of(ada) as fleet:
        settled(fleet)
        for topic in ("one", "two", "three"):
            ada.write("new", {"topic": topic}).replace(ada.home / "loop-mode.json")
            eventually(lambda topic=topic: fleet.statuses()[0].seen.marker.topic == topic)
        ada.healthy().carried(-5)
        becomes(fleet, ada="dead/wake-cancelled")


def test_a_home_that_vanishes_and_returns_costs_nobody_else(ada, agents, tmp_path):
    (wren := agents("wren")).healthy()
    ada.healthy()
    with fleet_of(ada, wren) as fleet:
        settled(fleet)
        shutil.copytree(ada.home, tmp_path / "kept")
        shutil.rmtree(ada.home)
        eventually(lambda: sorted(rulings(fleet).values()) == ["sleeping", "unknown/unreadable"])
        shutil.copytree(tmp_path / "kept", ada.home)
        becomes(fleet, ada="sleeping")
        settled(fleet)
        ada.write("presence-mode.json", {"mode": "user"})
        becomes(fleet, ada="suspended", wren="sleeping")


@not_root
def test_permissions_lost_and_regained(ada):
    ada.healthy()
    with fleet_of(ada) as fleet:
        settled(fleet)
        ada.home.chmod(0)
        becomes(fleet, ada="unknown/unreadable")
        ada.home.chmod(0o700)
        becomes(fleet, ada="sleeping")


def test_with_inotify_used_up_it_polls_and_says_so(ada, spawn, tmp_path):
    """The limit is lowered in a user namespace of our own, so the machine's is not touched."""
    limited = [
        "unshare",
        "--user",
        "--map-root-user",
        "sh",
        "-c",
        'echo 1 >/proc/sys/user/max_inotify_watches && exec "$@"',
        "sh",
    ]
    if not shutil.which("unshare") or subprocess.run([*limited, "true"]).returncode:
        pytest.skip("needs user namespaces")
    session = ada.healthy()
    watcher = spawn(
        *limited, PROGRAM, "watch", "--hold", "0", "--home", ada.home, stdout=(log := tmp_path / "log").open("w")
    )
    eventually(lambda: "polling every 2 s: the inotify limit is used up" in log.read_text())
    session.carried(-5)
    eventually(lambda: "ada: dead (wake-cancelled)" in log.read_text())
    assert watcher.poll() is None


def test_a_read_that_hangs_makes_that_agent_unknown_and_holds_up_no_other(ada, agents, monkeypatch):
    release, real = threading.Event(), engram.read_config
    monkeypatch.setattr(
        engram, "read_config", lambda look, home: (home != str(ada.home) or release.wait()) and real(look, home)
    )
    monkeypatch.setattr(local, "HUNG_LOOK", 1)
    session, _ = (wren := agents("wren")).healthy(), ada.healthy()
    with fleet_of(ada, wren) as fleet:
        assert rulings(fleet) == {"ada": "unknown/unreadable", "wren": "sleeping"}
        session.carried(-5)
        becomes(fleet, wren="dead/wake-cancelled")
        release.set()
        becomes(fleet, ada="sleeping")


@pytest.mark.parametrize(
    "place", ["console.probe.reader.source_that_claims", "console.judge.findings.checks.drowsiness"]
)
def test_a_fault_of_our_own_is_unknown_and_never_well(ada, monkeypatch, place):
    ada.healthy()
    monkeypatch.setattr(place, lambda *_: 1 / 0)
    with fleet_of(ada) as fleet:
        assert list(rulings(fleet).values()) == ["unknown/unreadable"]
        assert "ZeroDivisionError" in fleet.statuses()[0].verdict.summary


def test_a_clock_that_jumps_ahead_as_after_host_sleep_grants_a_grace_and_one_that_steps_back_is_followed(
    ada, monkeypatch
):
    ada.healthy()
    step, real = [0], time.time
    monkeypatch.setattr(time, "time", lambda: real() + step[0])
    with fleet_of(ada, now=time.time) as fleet:
        settled(fleet)
        seen = set()
        fleet.listeners.append(lambda: seen.update(rulings(fleet).values()))
        step[0] = 9000
        becomes(fleet, ada="late/wake-overdue")
        step[0] = 0
        becomes(fleet, ada="sleeping")
        assert "dead/wake-missed" not in seen


def test_an_end_by_another_process_is_learned_from_the_journal(ada):
    ada.healthy()
    with fleet_of(ada) as fleet:
        ada.run("end", "--yes")
        eventually(lambda: fleet.statuses()[0].memory.end and fleet.statuses()[0].memory.end.ours)
        becomes(fleet, ada="stopping")  # the journal's news may come before we see the marker go


def test_namesakes_are_told_apart(agents):
    with fleet_of(agents("one", name="ada"), agents("two", name="ada"), follow=False) as fleet:
        assert sorted(rulings(fleet)) == ["ada@one", "ada@two"]
