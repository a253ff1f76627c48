"""A watcher in this process, with faults put into its parts."""

import re
import shutil
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from msgspec.structs import replace

from console.alerts.in_force import Flags
from console.alerts.watcher import Watcher
from console.config.settings import settings_path
from console.fleet.fleet import Fleet
from console.host import background
from console.model.settings import AlertSettings
from tests.builders import configure, eventually, fleet_of, rulings

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(background, "_failures", {})
    monkeypatch.setattr("console.alerts.watcher.STEP", 0.05)
    monkeypatch.setattr("console.alerts.vital_signs.PING_EVERY", 0)
    monkeypatch.setattr("console.alerts.vital_signs.METRICS_EVERY", 0)


@contextmanager
def watcher_of(agent, watch, metrics=None):
    flags = Flags((str(watch.script),), 0, metrics and str(metrics))
    with fleet_of(agent) as fleet, closing(Watcher(fleet, flags)) as watcher:
        yield watcher


def step_until(watcher, condition):
    eventually(lambda: watcher.step() or condition())


@pytest.mark.parametrize(
    "part",
    [
        "in_force.channels",
        "alerter.Alerter.collect",
        "alerter.Alerter.review",
        "alerter.alert_document",
        "lease.Lease.renew",
        "outbox.Outbox.send",
    ],
)
def test_a_fault_on_the_way_to_a_channel_stops_the_ping_and_loses_no_alert(ada, watch, server, monkeypatch, part):
    configure(f'[alerts]\nping = "{server.url}/check"')
    ada.forgetful()
    with watcher_of(ada, watch) as watcher:
        with monkeypatch.context() as patch:
            patch.setattr(f"console.alerts.{part}", lambda *_, **__: 1 / 0)
            for _ in range(5):
                watcher.step()
            assert "ZeroDivisionError" in background.failures()[0]
            assert server.heard == []
        watcher.start()
        watch.sends("alert", "ada")
        eventually(lambda: server.heard)


@pytest.mark.parametrize(
    "part",
    [
        "lease.AlertStore.update",
        "mending.Mender.consider",
        "lease.migrate",
        "vital_signs.Ping.step",
        "news.News.tell_changes",
        "watcher.record_pass",
        "backlog._write",
    ],
)
def test_a_lasting_fault_in_any_other_part_stops_no_alert(ada, watch, monkeypatch, part):
    monkeypatch.setattr(f"console.alerts.{part}", lambda *_, **__: 1 / 0)
    ada.forgetful()
    with watcher_of(ada, watch) as watcher:
        watcher.start()
        watch.sends("alert", "ada")
        eventually(background.failures)


def stall(monkeypatch, ada, watch):
    monkeypatch.setattr(Fleet, "stall", "nothing has been judged for a minute")
    return "the watcher has stalled"


def break_the_channel(monkeypatch, ada, watch):
    watch.broken.touch()
    ada.session(-10).looping(-9, due=-5).fired(-5).ended(-4).live()
    return "alerts.exec failed"


def empty_the_settings(monkeypatch, ada, watch):
    configure(Path(settings_path()).read_text().partition("[[agents]]")[0])
    return "no agent is left to watch"


@pytest.mark.parametrize("fault", [stall, break_the_channel, empty_the_settings])
def test_the_ping_and_the_timestamp_stand_still_while_the_watcher_does(
    ada, watch, server, monkeypatch, tmp_path, fault
):
    configure(f'[alerts]\nping = "{server.url}/check"\n[[agents]]\nhome = "{ada.home}"')
    ada.healthy()
    path = tmp_path / "loops.prom"
    said = []
    monkeypatch.setattr("console.alerts.backlog._write", said.append)

    def timestamp():
        return int(re.findall(r"^engram_console_updated_timestamp_seconds (\d+)", path.read_text(), re.M)[0])

    with fleet_of() as fleet, closing(Watcher(fleet, Flags((str(watch.script),), 0, str(path)))) as watcher:
        step_until(watcher, lambda: path.exists() and server.heard)
        first = timestamp()
        step_until(watcher, lambda: timestamp() > first)
        words = fault(monkeypatch, ada, watch)
        step_until(watcher, lambda: words in "".join(said))
        noticed = path.stat().st_mtime
        step_until(watcher, lambda: path.stat().st_mtime > noticed + 1)
        pings, stood = len(server.heard), timestamp()
        step_until(watcher, lambda: path.stat().st_mtime > noticed + 2.2)
        assert timestamp() == stood
        assert len(server.heard) == pings


def test_a_metrics_file_that_hangs_stops_no_alert(ada, watch, monkeypatch, tmp_path):
    hanging, release = threading.Event(), threading.Event()
    monkeypatch.setattr("console.alerts.vital_signs.Metrics._write", lambda *_: hanging.set() or release.wait())
    session = ada.healthy()
    with watcher_of(ada, watch, tmp_path / "loops.prom") as watcher:
        watcher.start()
        assert hanging.wait(30)
        session.fired(-5).ended(-4)
        watch.sends("alert", "ada")
        release.set()


def test_a_disk_that_hangs_stops_no_alert(ada, watch, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr("console.journal.alert_store._write", lambda *_: release.wait())
    monkeypatch.setattr("console.alerts.lease.HANGS_AFTER", 0)
    ada.forgetful()
    with watcher_of(ada, watch) as watcher:
        watcher.start()
        watch.sends("alert", "ada")
        release.set()


def test_a_stalled_watcher_gives_way_to_one_that_works(ada, watch, monkeypatch):
    ada.healthy()
    with watcher_of(ada, watch) as watcher:
        watcher.step()
        watcher.start()
        watch.of(ada)
        watch.says("standing by")
        stall(monkeypatch, ada, watch)
        watch.says("sending alerts for 1 of 1 agent")


def test_changed_settings_are_used_and_a_flag_still_wins(ada, watch):
    session = ada.healthy()
    with fleet_of(ada) as fleet, closing(Watcher(fleet, Flags(hold=0))) as watcher:
        watcher.step()
        fleet.settings = replace(fleet.settings, alerts=AlertSettings(exec=(str(watch.script),), hold=3600))
        session.fired(-5).ended(-4)
        step_until(watcher, watch.sent)


def test_an_agent_in_trouble_whose_home_is_removed_is_still_alerted(ada, watch, monkeypatch):
    monkeypatch.setattr("console.alerts.alerter.GONE_AFTER", 0)
    ada.forgetful()
    with fleet_of(ada) as fleet, closing(Watcher(fleet, Flags((str(watch.script),)))) as watcher:
        fleet.settings = replace(fleet.settings, alerts=AlertSettings(hold=3600))
        watcher.step()
        shutil.rmtree(ada.home)
        step_until(watcher, lambda: "dead/no-rearm" not in rulings(fleet).values())
        fleet.settings = replace(fleet.settings, alerts=AlertSettings(hold=600))
        step_until(watcher, watch.sent)
