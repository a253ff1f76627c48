"""A real `codex app-server`, spoken to in JSON-RPC lines."""

import itertools
import json
import subprocess
import threading

from tests.live.harness.waiting import eventually


class AppServer:
    def __init__(self, account, program):
        self.messages = []  # all that it has sent
        self._ids = itertools.count(1)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = account.start(program, "app-server", **pipes)
        threading.Thread(target=self._listen, daemon=True).start()
        self.request("initialize", clientInfo={"name": "live-tests", "version": "1"})
        self.send(method="initialized")

    def _listen(self):
        for line in self.process.stdout:
            self.messages.append(json.loads(line))

    def send(self, **message):
        self.process.stdin.write(json.dumps(message) + "\n")
        self.process.stdin.flush()

    def request(self, method, **params):
        number = next(self._ids)
        self.send(id=number, method=method, params=params)

        def answers():
            return [each for each in self.messages if each.get("id") == number and "method" not in each]

        (answer,) = eventually(answers, f"the answer to {method}")
        assert "result" in answer, answer
        return answer["result"]

    def received(self, method):
        """Its notifications and requests whose method ends so."""
        return [each for each in self.messages if each.get("method", "").endswith(method)]
