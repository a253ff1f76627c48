"""The daily report is sent once, and only when it is set."""

import json
import time

from console.alerts.daily import DailyReporter, last_due
from console.alerts.outbox import Outbox
from console.host.background import run_once
from tests.builders import PROGRAM, configure, eventually, fleet_of


def reporter(fleet):
    outbox = Outbox(run_once, time.monotonic)
    outbox.channels = {"exec": print}
    return DailyReporter(fleet, outbox, print), outbox


def step(fleet, time_of_day, *reporters):
    for each in reporters:
        each.consider(time_of_day, fleet.statuses())
    eventually(lambda: not [each for each in reporters if each.collect() or each.busy])


def test_two_watchers_and_a_restart_send_one_a_day(agents):
    eight = last_due("08:00", time.time())
    ada, clock = agents("ada", now=eight), [eight - 60]
    ada.healthy()
    with fleet_of(ada, follow=False, now=lambda: clock[0]) as fleet:
        (first, one), (second, other), (restarted, third) = (reporter(fleet) for _ in range(3))
        step(fleet, "08:00", first, second)
        assert one.pending + other.pending == ()
        clock[0] = eight + 1
        step(fleet, None, first, second)
        assert one.pending + other.pending == ()
        step(fleet, "08:00", first, second)
        step(fleet, "08:00", first, second, restarted)
        assert len(one.pending + other.pending + third.pending) == 1
        clock[0] += 86_400
        step(fleet, "08:00", restarted)
        assert len(third.pending) == 1


def test_a_watcher_sends_it_in_the_shape_of_an_alert(ada, spawn, tmp_path):
    ada.healthy()
    sent, due = tmp_path / "sent", time.strftime("%H:%M", time.gmtime(ada.now - 120))
    configure(f'[alerts]\ndaily_report = "{due}"\nexec = ["sh", "-c", "cat >> {sent}"]\n')
    spawn(PROGRAM, "watch", "--home", ada.home)
    message = json.loads(eventually(lambda: sent.exists() and sent.read_text().endswith("\n") and sent.read_text()))
    assert message["event"] == "report"
    assert message["agents"] == []
    assert "ada (sleeping)" in message["text"]
    assert message["report"]["agents"][0]["name"] == "ada"
