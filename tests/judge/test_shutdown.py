"""Which clients a watcher takes to have gone down with their host."""

import os
import signal

import pytest
from msgspec.structs import replace

from console.alerts.shutting_down import note_shutdown
from console.judge.remember import remember
from console.judge.shutdown import with_sign_of_shutdown
from console.kinds.registry import judge, next_try
from console.model.memory import Memory
from console.model.observation import Blindness
from console.model.settings import AgentSettings, Limits
from console.probe.reader import blinded
from tests.builders import configure, fleet_of

MENDED = AgentSettings(auto_revive=1)


@pytest.fixture
def session(ada):
    return ada.healthy()


@pytest.fixture
def running(ada, session):
    return ada.judged().seen


def is_resumed(ada, memory, boot="the next one"):
    seen = replace(ada.judged().seen, boot=boot)
    later = ada.now + 600
    return next_try(judge(seen, memory, MENDED, Limits(), later), MENDED, later).at is not None


def cut_off(seen):
    return blinded(seen.home, (seen,), Blindness("Its probe has gone", unreachable=True))[0]


@pytest.mark.parametrize(("left_at", "resumed"), [(1, True), (120, False)])
def test_a_client_that_ran_at_the_sign_must_have_left_soon_after(ada, session, running, left_at, resumed):
    memory = with_sign_of_shutdown(Memory(), running, ada.now)
    session.exit(left_at)
    assert is_resumed(ada, memory) == resumed


@pytest.mark.parametrize(("sign_at", "resumed"), [(3, True), (60, False)])
def test_a_client_that_left_before_the_sign_must_have_only_just_left(ada, session, running, sign_at, resumed):
    session.exit(0)
    gone = ada.judged().seen
    memory = remember(Memory(), gone, running, ada.now)
    assert is_resumed(ada, with_sign_of_shutdown(memory, gone, ada.now + sign_at)) == resumed


def test_neither_a_sign_nor_a_new_boot_is_enough_alone(ada, session, running):
    session.exit(0)
    assert not is_resumed(ada, with_sign_of_shutdown(Memory(), running, ada.now), boot=running.boot)
    assert not is_resumed(ada, Memory())


def test_an_exit_or_a_cancelled_wake_outlasts_a_shutdown(ada, session, running):
    session.carried(0).exit(0)
    assert not is_resumed(ada, with_sign_of_shutdown(Memory(), running, ada.now))


def test_in_a_slow_shutdown_the_system_is_asked_as_the_client_goes(ada, session, tmp_path, monkeypatch):
    systemctl = tmp_path / "bin/systemctl"
    systemctl.parent.mkdir(exist_ok=True)
    systemctl.write_text("#!/bin/sh\necho stopping\n")
    systemctl.chmod(0o755)
    monkeypatch.setenv("PATH", f"{systemctl.parent}:{os.environ['PATH']}")
    monkeypatch.setattr("console.host.boots._SYSTEMD_RUNS", str(tmp_path))
    with fleet_of(ada) as fleet:
        fleet.step()
        session.exit(0)
        fleet.step()
        assert is_resumed(ada, fleet.statuses()[0].memory)


@pytest.mark.parametrize(("stop", "resumed"), [(signal.SIGTERM, True), (signal.SIGINT, False), (signal.SIGHUP, False)])
def test_with_no_systemd_only_sigterm_to_the_watcher_is_a_sign(ada, session, monkeypatch, stop, resumed):
    monkeypatch.setattr("console.host.boots._SYSTEMD_RUNS", "/nonexistent")
    configure("auto_revive = 1")
    with fleet_of(ada) as fleet:
        fleet.step()
        note_shutdown(fleet, [stop])
        session.exit(0)
        assert is_resumed(ada, fleet.statuses()[0].memory) == resumed


def test_a_probe_that_is_cut_off_is_a_sign_unless_it_comes_back_in_the_same_boot(ada, session, running):
    memory = remember(Memory(), cut_off(running), running, ada.now)
    session.exit(0)
    assert is_resumed(ada, memory)
    assert not is_resumed(ada, remember(memory, ada.judged().seen, cut_off(running), ada.now + 20))
