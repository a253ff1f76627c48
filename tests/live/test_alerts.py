"""Watchers and a real client."""

import signal

from tests.live.harness.replies import say


def test_a_death_is_alerted_once_with_its_last_words_though_the_first_watcher_is_stopped(world):
    ada = world.claude(first=[say("Shall I use sk-ant-api03-abcdefghijklmnop on prod?")])
    ada.wait_for("dead")
    assert ada.status()["alert"]["state"] == "uncovered"
    stopped = world.watch(hold="1h")
    ada.wait_until(lambda status: status["alert"]["state"] == "held")
    stopped.process.send_signal(signal.SIGSTOP)
    try:
        ada.wait_until(lambda status: status["alert"]["state"] == "uncovered")
        live = world.watch()
        alert = live.wait_for_alert()
        ada.wait_until(lambda status: status["alert"]["state"] == "sent")
    finally:
        stopped.process.send_signal(signal.SIGCONT)
    assert "Shall I use [masked] on prod?" in alert["text"]
    ada.wait_until(lambda _: "standing by" in stopped.log())
    assert stopped.alerts() == []
    assert len(live.alerts()) == 1
