"""A running `watch`, with an alert channel of our own."""

import json
import subprocess

from tests.live.harness.programs import PRODUCT
from tests.live.harness.waiting import PATIENCE, eventually


class Watcher:
    def __init__(self, account, folder, arguments):
        self._inbox = account.write(folder / "alerts.jsonl", "")
        self._log = folder / "log"
        self._metrics = folder / "metrics.prom"
        channel = account.write(folder / "channel", f"#!/bin/sh\nprintf '%s\\n' \"$(cat)\" >> {self._inbox}\n", 0o755)
        with self._log.open("w") as log:
            options = ["--exec", channel, "--metrics-file", self._metrics, *arguments]
            self.process = account.start(PRODUCT, "watch", *options, stdout=log, stderr=subprocess.STDOUT)

    def wait_until_ready(self):
        eventually(lambda: self._metrics.exists() or self.process.poll() is not None, "the watcher's first look")
        assert self.process.poll() is None, self.log()

    def alerts(self):
        """The JSON documents that the channel has received."""
        return [json.loads(line) for line in self._inbox.read_text().split("\n")[:-1]]

    def wait_for_alert(self, event="alert", cause=None, seconds=PATIENCE):
        def arrived():
            for alert in self.alerts():
                causes = [agent["verdict"]["cause"] for agent in alert["agents"]]
                if alert["event"] == event and (cause is None or cause in causes):
                    return alert
            return None

        return eventually(arrived, f"{event} ({cause or 'any cause'}) from the watcher", seconds)

    def log(self):
        return self._log.read_text()

    def metrics(self):
        return self._metrics.read_text()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)
