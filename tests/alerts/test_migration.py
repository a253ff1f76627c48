"""The alerts that each earlier release stored, as that release really wrote them."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from console.alerts.migration import migrate
from console.config.settings import state_folder
from console.journal.alert_store import AlertStore
from tests.builders import STANDINS, eventually

FIRST, SECOND = "9ce814f", "76f20f9"
pytestmark = pytest.mark.slow


@pytest.fixture
def run_release(tmp_path, spawn, watch):
    """Runs that release's watcher until it has said something, and stops it."""

    def run(release, until, *homes):
        archive = subprocess.run(
            ["git", "archive", release, "console", "widgets"], cwd=Path(__file__).parents[2], capture_output=True
        )
        if archive.returncode:
            pytest.skip("needs the git history")
        source = tmp_path / release
        source.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
        flags = ["--hold", "0", "--exec", f"'{watch.script}'", *(f"--home={home}" for home in homes)]
        with (source / "log").open("w") as log:
            watcher = spawn(sys.executable, STANDINS / "released.py", source, "watch", *flags, stdout=log)
        eventually(lambda: until in (source / "log").read_text())
        watcher.send_signal(signal.SIGTERM)
        watcher.wait(60)

    return run


@pytest.mark.parametrize("release", [FIRST, SECOND])
def test_an_unsent_alert_is_sent_once_and_followed_by_its_recovery(ada, watch, run_release, release):
    session = ada.forgetful()
    watch.broken.touch()
    run_release(release, "failed", ada.home)
    watch.broken.unlink()
    first = watch.of(ada)
    watch.sends("alert", "ada")
    watch.stop(first)
    assert "alert: ada" not in watch.log()
    assert not os.path.exists(f"{state_folder()}/watchers")
    session.cycle(-3)
    watch.of(ada)
    watch.sends("recovered", "ada")
    assert watch.sent() == [("alert", "ada"), ("recovered", "ada")]


@pytest.mark.parametrize("release", [FIRST, SECOND])
def test_a_plain_loops_open_alert_is_not_repeated(ada, watch, run_release, release):
    session = ada.session(in_engram=False).looping(-900, due=-800, prompt="/loop check").live()
    session.fired(-800, "/loop check").arm(-799, 600, "/loop check").ended(-799).kill()
    run_release(release, "alert: ", ada.client)
    watch.sends("alert", name := eventually(watch.sent)[0][1])
    ada.target = ada.client
    watch.start("--home", ada.client)
    eventually(lambda: ada.status()["alert"]["state"] == "sent")
    session.entry.unlink()
    session.live(began=-10).cycle(-3, prompt="/loop check")
    watch.sends("recovered", name)
    assert watch.sent() == [("alert", name), ("recovered", name)]


def test_what_the_second_release_has_finished_is_not_taken_from_the_first_again(ada, watch, run_release):
    session = ada.forgetful()
    watch.broken.touch()
    run_release(FIRST, "failed", ada.home)
    watch.broken.unlink()
    session.cycle(-3)
    run_release(SECOND, "recovered: ada", ada.home)
    with closing(AlertStore(state_folder())) as store:
        migrate(state_folder(), store, ada.now)
        migrate(state_folder(), store, ada.now)
        left = store.read().state
    assert left.episodes == {}
    events = [event for event, _ in watch.sent()] + [json.loads(alert.body)["event"] for alert in left.outbox]
    assert events == ["alert", "recovered"]
