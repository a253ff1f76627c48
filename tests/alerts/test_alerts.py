import json
import signal
import subprocess

import pytest
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from console.fleet.feed import EventFeed
from console.judge.alerts import review
from console.model.memory import Memory
from console.model.settings import AlertSettings
from tests.builders import HOSTILE, PROGRAM, configure, eventually, fleet_of, run


class Night:
    """Reviews agents at chosen times, as a watcher that has been running all along would."""

    def __init__(self, *agents):
        self.agents, self.episodes = agents, {}

    def at(self, after, **options):
        reports = [
            replace(each.report(after=after, **options), key=str(each.home), name=each.login.name)
            for each in self.agents
        ]
        self.episodes, alerts = review(
            self.episodes, reports, {each.key for each in reports}, AlertSettings(), self.agents[0].now + after
        )
        return [(alert.event, *sorted(report.name for report in alert.agents)) for alert in alerts]


def test_one_alert_after_the_hold_again_at_each_repeat_and_one_on_recovery(ada):
    session, night = ada.forgetful(), Night(ada)
    assert [night.at(t) for t in (0, 119, 120, 121, 1919, 1920)] == [
        [],
        [],
        [("alert", "ada")],
        [],
        [],
        [("alert", "ada")],
    ]
    session.cycle(2000)
    assert [night.at(t) for t in (2010, 2011)] == [[("recovered", "ada")], []]


def test_a_trouble_that_passes_within_the_hold_is_never_sent(ada):
    session, night = ada.forgetful(), Night(ada)
    assert (night.at(0), session.cycle(50) and night.at(60), night.at(300)) == ([], [], [])


def test_a_turn_that_a_notice_gives_a_dead_loop_is_no_recovery(ada):
    session, night = ada.forgetful(), Night(ada)
    night.at(0), night.at(120), session.noticed(200).live("busy")
    assert (night.at(201), session.ended(210).live() and night.at(215), night.at(400)) == ([], [], [])


def test_a_person_at_the_keyboard_and_a_mute_each_hold_it_longer(ada):
    ada.forgetful(), ada.write("last-user-activity", str(ada.now))
    night, muted = Night(ada), Memory(muted_until=ada.now + 900)
    assert [night.at(0), night.at(599), night.at(700, memory=muted), night.at(901, memory=muted)] == [
        [],
        [],
        [],
        [("alert", "ada")],
    ]


def test_unknown_alerts_after_five_minutes(ada):
    (ada.home / "loop-mode.json").mkdir()
    night = Night(ada)
    assert [night.at(t) for t in (0, 299, 300)] == [[], [], [("alert", "ada")]]


def test_agents_that_fall_to_one_cause_together_make_one_alert(ada, agents):
    wren = agents("wren")
    sessions, night = (ada.healthy(), wren.healthy()), Night(ada, wren)
    sessions[0].kill(), night.at(0), sessions[1].kill(), night.at(60)
    assert [night.at(120), night.at(180)] == [[("alert", "ada", "wren")], []]


@pytest.fixture
def watch(spawn, tmp_path):
    """Starts a watcher whose alerts go to a file, unless a file called `broken` exists."""
    script = tmp_path / "page me"
    script.write_text(f"#!/bin/sh\ntest ! -e {tmp_path}/broken && cat >> {tmp_path}/alerts\n")
    script.chmod(0o755)
    (tmp_path / "alerts").touch()

    def start(agent, *more):
        arguments = ("--hold", "0", "--exec", f"'{script}'", "--home", str(agent.home), *map(str, more))
        watcher = spawn(PROGRAM, "watch", *arguments, stdout=subprocess.PIPE, text=True)
        assert "watching" in watcher.stdout.readline()
        return watcher

    start.sent = lambda: [
        (each["event"], each["agents"][0]["name"])
        for each in map(json.loads, (tmp_path / "alerts").read_text().splitlines())
    ]
    return start


def stop(*watchers):
    for watcher in watchers:
        watcher.send_signal(signal.SIGTERM)
    assert [watcher.wait(30) for watcher in watchers] == [0] * len(watchers)


def test_two_watchers_and_one_death_give_one_alert_and_one_recovery(ada, watch):
    session, watchers = ada.healthy(), (watch(ada), watch(ada))
    session.fired(-5).ended(-4), eventually(watch.sent)
    session.cycle(-3), eventually(lambda: len(watch.sent()) > 1)
    stop(*watchers)
    assert watch.sent() == [("alert", "ada"), ("recovered", "ada")]


def test_watchers_of_different_homes_do_not_silence_each_other(ada, agents, watch):
    (wren := agents("wren")).forgetful(), ada.forgetful(), watch(ada), watch(wren)
    assert eventually(lambda: sorted(watch.sent()) == [("alert", "ada"), ("alert", "wren")])


def test_a_failed_send_is_shown_and_a_restart_neither_loses_nor_repeats_it(ada, watch, tmp_path):
    session, _ = ada.forgetful(), (tmp_path / "broken").touch()
    first = watch(ada)
    with fleet_of(ada) as fleet:
        (feed := EventFeed(fleet)).start(lambda: None)
        assert "alerts.exec failed" in eventually(lambda: feed.watcher and feed.watcher.trouble)
        first.kill(), first.wait(), eventually(lambda: feed.watcher is None), feed.close()
    (tmp_path / "broken").unlink()
    second = watch(ada)
    eventually(watch.sent), stop(second), session.cycle(-3)
    watch(ada), eventually(lambda: len(watch.sent()) > 1)
    assert watch.sent() == [("alert", "ada"), ("recovered", "ada")]


def test_apprise_and_the_ping_are_reached_and_their_addresses_never_shown(ada, server, watch):
    address = server.url.removeprefix("http://")
    configure(f'[alerts]\nnotify = ["json://{address}/s3cret-hook"]\nping = "{server.url}/s3cret-ping"')
    ada.forgetful()
    watcher = watch(ada)
    eventually(lambda: {each["path"] for each in server.heard} == {"/s3cret-hook", "/s3cret-ping"}), stop(watcher)
    assert "ada: dead (no-rearm)" in [json.loads(each["body"])["title"] for each in server.heard if each["body"]]
    assert run("watch", "--test").returncode == 0
    server.replies = dict.fromkeys(("/s3cret-hook", "/s3cret-ping"), (500, ""))
    failed = run("watch", "--test")
    assert (failed.returncode, failed.stderr.count("failed")) == (1, 2)
    said = watcher.stdout.read() + failed.stdout + failed.stderr
    assert "s3cret" not in said and address not in said


def test_metrics_parse_and_follow_the_verdict_whatever_an_agent_is_called(agents, watch, tmp_path):
    ada = agents("ada", name=f'a"}} 1\nup{{x="\\{HOSTILE}')
    session, path = ada.healthy(), tmp_path / "loops.prom"
    watch(ada, "--metrics-file", path)

    def states():
        families = {each.name: each for each in text_string_to_metric_families(path.read_text())}
        assert all(name.startswith("engram_console_") for name in families)
        return [each.labels["state"] for each in families["engram_console_agent_state"].samples if each.value]

    eventually(path.exists)
    assert states() == ["sleeping"]
    session.kill(), eventually(lambda: states() == ["dead"])
