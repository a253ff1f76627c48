import time

from console.alerts import lease as module
from console.alerts.alerter import Alerter
from console.alerts.lease import Lease
from console.alerts.outbox import Outbox
from console.fleet import watcher_notes
from console.host.background import run_once
from console.host.host import this_host
from console.model.alerts import Episode, Fitness


class Clock:
    now = 1000.0

    def monotonic(self):
        return self.now


def test_a_watcher_that_was_stopped_just_after_its_claim_goes_on_from_its_successor(tmp_path, monkeypatch):
    clock = Clock()
    monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(watcher_notes, "time", clock)
    monkeypatch.setattr(module, "DISK_WAIT", 30)
    first, second = (Alerter(Outbox(run_once, time.monotonic), print) for _ in range(2))
    stopped, successor = (Lease(str(tmp_path), this_host(), alerter) for alerter in (first, second))
    stopped.claim({"ada"}, Fitness.FIT)

    clock.now += 60
    successor.claim({"ada"}, Fitness.FIT)
    assert successor.held == {"ada"}
    second.episodes["ada"] = Episode("dead/no-rearm", 1, told=("dead/no-rearm",))
    successor.publish("")

    clock.now += 60
    stopped.claim({"ada"}, Fitness.FIT)
    assert stopped.held == {"ada"}
    assert first.episodes == second.episodes
