"""The `watch` command as a real process: its channels, its output and its signs of life."""

import json
import os
import sqlite3
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from console.alerts.commands import run_command
from console.config.settings import load_settings, state_folder
from console.fleet.tested_channels import last_passed, note_names
from console.host.processes import Processes
from console.journal.journal import Journal
from console.model.base import Refusal
from tests.builders import HOSTILE, configure, eventually, run

pytestmark = pytest.mark.slow

KEY = "sk-ant-api03-abcdefghijklmnop"


def passed():
    with closing(Journal(f"{state_folder()}/journal.db")) as journal:
        return last_passed(journal, note_names(load_settings().alerts))


def test_apprise_and_the_ping_are_reached_and_their_addresses_never_shown(ada, server, watch):
    address = server.url.removeprefix("http://")
    configure(f'[alerts]\nnotify = ["json://{address}/s3cret-hook"]\nping = "{server.url}/s3cret-ping"')
    ada.forgetful()
    watcher = watch.of(ada)
    eventually(lambda: all(passed().values()))
    watch.stop(watcher)
    assert "ada: dead (no-rearm)" in [json.loads(each["body"])["title"] for each in server.heard if each["body"]]
    server.replies = dict.fromkeys(("/s3cret-hook", "/s3cret-ping"), (500, ""))
    failed = run("watch", "--test")
    assert failed.returncode == 1
    assert failed.stderr.count("failed") == 2
    said = watch.log() + failed.stdout + failed.stderr
    assert "s3cret" not in said
    assert address not in said


@pytest.mark.parametrize("answer", ["OK (not found)", "OK (rate limited)\n"])
def test_a_ping_that_healthchecks_drops_fails_the_test(server, answer):
    configure(f'[alerts]\nping = "{server.url}/check"')
    server.replies["/check"] = (200, answer)
    done = run("watch", "--test")
    assert done.returncode == 1
    assert answer.strip() in done.stderr
    assert passed() == {"alerts.ping": None}


def test_a_passed_test_is_recorded_until_the_channel_changes(server):
    configure(f'[alerts]\nping = "{server.url}/check"')
    server.replies["/check"] = (200, "OK")
    assert run("watch", "--test").returncode == 0
    assert passed()["alerts.ping"] == pytest.approx(time.time(), abs=600)
    configure(f'[alerts]\nping = "{server.url}/another"')
    assert passed() == {"alerts.ping": None}


def test_on_a_bare_host_it_waits_for_a_first_loop(ada, watch):
    watch.start()
    watch.says("no agent is left to watch")
    ada.forgetful()
    Path("~/.engram-home.json").expanduser().write_text(json.dumps({"schema": 1, "engram_home": str(ada.home)}))
    watch.sends("alert", "ada")


def test_a_command_that_times_out_leaves_no_children(tmp_path):
    pids = tmp_path / "pids"
    script = f"set -m; sleep 600 & echo $! >> {pids}; set +m; (sleep 600 & echo $! >> {pids}); wait"
    with pytest.raises(Refusal, match="did not finish"):
        run_command(("bash", "-c", script), "{}", threading.Event(), timeout=2)
    in_its_own_group, orphan = map(int, pids.read_text().split())
    eventually(lambda: Processes().start(in_its_own_group) is None)
    eventually(lambda: Processes().start(orphan) is None)


def test_output_that_nobody_reads_stops_neither_an_alert_nor_the_exit(ada, watch):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writer, b"x")
    os.set_blocking(writer, True)
    ada.forgetful()
    watcher = watch.of(ada, stdout=writer, stderr=writer)
    watch.sends("alert", "ada")
    watch.stop(watcher)
    os.close(reader)
    os.close(writer)


def test_a_locked_journal_neither_stops_an_alert_nor_repeats_it_after_a_restart(ada, watch):
    session = ada.healthy()
    first = watch.of(ada)
    watch.says("sending alerts")
    with closing(sqlite3.connect(f"{state_folder()}/journal.db", timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        session.fired(-5).ended(-4)
        watch.sends("alert", "ada")
        watch.stop(first)
    watch.of(ada)
    watch.says("sending alerts", 2)
    session.cycle(-3)
    watch.sends("recovered", "ada")
    assert watch.sent() == [("alert", "ada"), ("recovered", "ada")]


def test_a_state_folder_that_cannot_be_used_stops_no_alert(ada, watch, tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "a file"))
    ada.forgetful()
    watch.of(ada)
    watch.sends("alert", "ada")
    watch.says("may be sent twice")


def test_an_alert_carries_the_last_words_and_no_credential(ada, watch):
    ada.marker(topic=f"rotate {KEY}")
    ada.session().looping(-1000, due=-100).fired(-100).ended(-90, f"Shall I use {KEY} on prod?").live()
    watch.of(ada)
    watch.sends("alert", "ada")
    (alert,) = watch.documents()
    assert "Shall I use [masked] on prod?" in alert["text"]
    assert alert["agents"][0]["last_words"] == "Shall I use [masked] on prod?"
    assert KEY not in json.dumps(alert)


def test_metrics_parse_and_follow_the_verdict_whatever_an_agent_is_called(agents, watch, tmp_path):
    ada = agents("ada", name=f'a"}} 1\nup{{x="\\{HOSTILE}')
    session = ada.healthy()
    path = tmp_path / "loops.prom"
    watch.of(ada, "--metrics-file", path)

    def states():
        families = {each.name: each for each in text_string_to_metric_families(path.read_text())}
        assert all(name.startswith("engram_console_") for name in families)
        return [each.labels["state"] for each in families["engram_console_agent_state"].samples if each.value]

    eventually(path.exists)
    assert states() == ["sleeping"]
    session.kill()
    eventually(lambda: states() == ["dead"])


def test_an_agent_that_leaves_the_settings_in_trouble_is_printed_and_journalled(ada, agents, watch):
    ada.forgetful()
    configure(f'[[agents]]\nhome = "{ada.home}"')
    watch.start(hold=3600)
    watch.says("held: ada")
    configure(f'[[agents]]\nhome = "{agents("wren").home}"')
    line = "ada is no longer watched, since the settings do not name its home; it was in trouble (dead/no-rearm)"
    watch.says(line)
    with closing(Journal(f"{state_folder()}/journal.db")) as journal:
        eventually(lambda: line in [entry.text for entry in journal.entries(10)])


def test_a_watcher_with_closed_output_alerts_and_exits_0(ada, watch):
    ada.forgetful()
    watcher = watch.of(ada, preexec_fn=lambda: os.close(1))
    watch.sends("alert", "ada")
    watch.stop(watcher)


def test_a_corrupt_alert_store_stops_no_alert(ada, watch):
    os.makedirs(state_folder())
    with open(f"{state_folder()}/alerts.db", "wb") as file:
        file.write(b"not a database" * 600)
    ada.forgetful()
    watch.of(ada)
    watch.sends("alert", "ada")
    eventually(lambda: ada.status()["alert"]["state"] == "sent")
