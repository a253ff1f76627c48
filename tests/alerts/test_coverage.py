"""Real watchers side by side, and what `status` and the header say of each agent."""

import os
import signal
import time

import pytest
from msgspec.structs import replace

from console.config.settings import state_folder
from console.fleet.coverage import read_coverage
from tests.builders import PROGRAM, configure, eventually, fleet_of
from widgets.parts.chrome import header

pytestmark = pytest.mark.slow

ONCE = [("alert", "ada"), ("recovered", "ada")]


@pytest.fixture
def wren(agents):
    return agents("wren")


def alert_becomes(agent, state):
    eventually(lambda: agent.status()["alert"]["state"] == state)
    return agent.status()["alert"]


def header_of(*agents):
    with fleet_of(*agents) as fleet:
        line = header(fleet.statuses(), (), fleet.now(), read_coverage(fleet), "", 120)
    return "".join(words for words, _ in line)


def test_two_watchers_and_one_death_give_one_alert_and_one_recovery(ada, watch):
    session = ada.healthy()
    watchers = [watch.of(ada), watch.of(ada)]
    watch.says("watching", 2)
    session.fired(-5).ended(-4)
    watch.sends("alert", "ada")
    session.cycle(-3)
    watch.sends("recovered", "ada")
    for watcher in watchers:
        watch.stop(watcher)
    assert watch.sent() == ONCE


def test_watchers_of_different_agents_do_not_silence_each_other(ada, wren, watch):
    configure(f'[[agents]]\nhome = "{ada.home}"\n[[agents]]\nhome = "{wren.home}"\n')
    ada.healthy()
    wren.forgetful()
    watch.start("--agent", "ada")
    watch.says("sending alerts")
    assert alert_becomes(wren, "uncovered")["reason"] == "no running watcher watches this agent"
    assert "1 not covered" in header_of(ada, wren)
    assert "watcher on" in header_of(ada)
    watch.start("--agent", "wren")
    watch.sends("alert", "wren")
    assert alert_becomes(wren, "sent")["sent_at"]
    assert ada.status()["alert"]["state"] == "none"
    assert "watcher on" in header_of(ada, wren)


def test_a_stopped_watcher_loses_its_claim_and_sends_nothing_twice_when_it_continues(ada, watch):
    session = ada.healthy()
    stopped = watch.of(ada)
    watch.says("sending alerts")
    stopped.send_signal(signal.SIGSTOP)
    live = watch.of(ada)
    session.fired(-5).ended(-4)
    alert_becomes(ada, "sent")
    stopped.send_signal(signal.SIGCONT)
    watch.stop(live)
    session.cycle(-3)
    watch.sends("recovered", "ada")
    assert watch.sent() == ONCE


def test_a_second_death_while_the_watcher_is_stopped_is_alerted(ada, watch):
    session = ada.forgetful()
    watcher = watch.of(ada)
    alert_becomes(ada, "sent")
    watcher.send_signal(signal.SIGSTOP)
    later = int(time.time()) - ada.now + 1
    session.cycle(later, every=3).fired(later + 3).ended(later + 3)
    eventually(lambda: time.time() > ada.now + later + 4)
    watcher.send_signal(signal.SIGCONT)
    eventually(lambda: watch.sent() == [("alert", "ada")] * 2)


def test_a_watcher_with_a_channel_takes_over_from_one_without(ada, watch):
    ada.forgetful()
    watch.of(ada, channel=False)
    watch.says("alert: ada")
    assert "no alert channel" in alert_becomes(ada, "uncovered")["reason"]
    watch.of(ada)
    watch.sends("alert", "ada")


def test_a_watcher_whose_channel_works_takes_over_an_alert_that_another_cannot_send(ada, watch):
    ada.forgetful()
    watch.of(ada, "--exec", "false")
    watch.says("alerts.exec failed")
    watch.of(ada)
    watch.sends("alert", "ada")


def test_a_mute_is_shown_as_the_reason_for_silence(ada, watch):
    ada.forgetful()
    with fleet_of(ada) as fleet:
        fleet.store(fleet.statuses()[0].key, lambda memory: replace(memory, muted_until=ada.now + 3600))
    watch.of(ada)
    watch.says("held: ada: dead/no-rearm: its alerts are muted")
    alert_becomes(ada, "muted")
    assert watch.sent() == []


def test_a_failed_send_is_shown_and_a_restart_neither_loses_nor_repeats_it(ada, watch):
    session = ada.forgetful()
    watch.broken.touch()
    first = watch.of(ada)
    eventually(lambda: "alerts.exec failed" in ada.status()["alert"]["reason"])
    assert ada.status()["alert"]["state"] == "held"
    assert "alerts failing" in header_of(ada)
    first.kill()
    first.wait()
    assert "no watcher" in header_of(ada)
    watch.broken.unlink()
    second = watch.of(ada)
    watch.sends("alert", "ada")
    watch.stop(second)
    session.cycle(-3)
    watch.of(ada)
    watch.sends("recovered", "ada")
    assert watch.sent() == ONCE


def test_the_screen_says_that_an_alert_is_held_and_then_when_it_was_sent(ada, tmux):
    ada.forgetful(at=-5)
    configure(f'alerts = {{ hold = "1h", exec = ["true"] }}\n[[agents]]\nhome = "{ada.home}"\n')
    pane = tmux.open(PROGRAM, size=(200, 40))
    tmux.open(PROGRAM, "watch")
    tmux.sees(pane, "Alert held: the trouble has not yet lasted 1h.")
    configure(f'alerts = {{ hold = "0s", exec = ["true"] }}\n[[agents]]\nhome = "{ada.home}"\n')
    assert tmux.sees(pane, "Alert sent ")


def test_where_the_store_cannot_be_used_it_cannot_be_told_whether_a_watcher_runs(ada):
    ada.healthy()
    assert ada.status()["alert"]["reason"].startswith("no watcher is running")
    os.mkdir(f"{state_folder()}/alerts.db")
    alert = ada.status()["alert"]
    assert alert["state"] == "uncovered"
    assert alert["reason"].startswith("it cannot be told")
    assert "watcher unknown" in header_of(ada)
