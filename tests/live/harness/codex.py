"""An ENGRAM loop on the real Codex client, paced by a real systemd timer. Only the bridge between them is ours."""

import json
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

from tests.live.harness.agent import Agent
from tests.live.harness.app_server import AppServer
from tests.live.harness.isolation import SCRATCH
from tests.live.harness.programs import codex_program
from tests.live.harness.responses_api import ResponsesApi
from tests.live.harness.waiting import PATIENCE, eventually

BRIDGE = "codex-umwelt-wake.service"
HEARTBEAT = "codex-loop-heartbeat.service"
TIMER = "codex-loop-heartbeat.timer"
WAKE_PROMPT = "Heartbeat: carry on with the loop."

_CONFIG = """\
model = "scripted"
model_provider = "scripted"
approval_policy = "on-request"
check_for_update_on_startup = false
analytics = {{ enabled = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_API_KEY"
request_max_retries = 0
stream_max_retries = 0

[projects."{folder}"]
trust_level = "trusted"
"""


def set_up_codex(account, api, folder):
    account.env["SCRIPTED_API_KEY"] = "made-up"
    account.write(".codex/config.toml", _CONFIG.format(url=api.url, folder=folder))
    if not (SCRATCH / "bin/codex").exists():
        (SCRATCH / "bin/codex").symlink_to(codex_program())


class Codex(Agent):
    def __init__(self, world, name, account, home, systemd):
        super().__init__(world, name, account, home)
        self.systemd = systemd
        self.api = ResponsesApi()
        self.cwd = account.make_folder(account.home / name)
        self.thread_id = self._turn_id = None
        self.delivers = True  # whether the timer's messages become turns
        self._inbox = home / "codex-wake/heartbeat"
        set_up_codex(account, self.api, self.cwd)
        account.update_json(home / "marketplace/plugins/engram/platform.json", {"platform": "codex"})

    def launch(self):
        """Starts an app-server on a new thread, or on the one that it had."""
        self.server = AppServer(self.account, codex_program())
        self._turn_id = None
        if self.thread_id:
            self.server.request("thread/resume", threadId=self.thread_id)
        else:
            self.thread_id = self.server.request("thread/start", cwd=str(self.cwd))["thread"]["id"]
        self.bridge_says(thread_id=self.thread_id)

    def install_units(self):
        """The host before any loop: a running bridge, and a timer that is disabled."""
        script = self.account.write("codex-umwelt-wake.py", Path(__file__).with_name("bridge.py").read_text())
        units = {
            BRIDGE: f"[Service]\nExecStart={sys.executable} {script} {self.home}/codex-wake\n",
            HEARTBEAT: f"[Service]\nType=oneshot\nExecStart=touch {self._inbox}\n[Unit]\nStartLimitIntervalSec=0\n",
            TIMER: "[Timer]\nOnActiveSec=1h\nOnUnitActiveSec=1h\nAccuracySec=1s\n[Install]\nWantedBy=timers.target\n",
        }
        for unit, text in units.items():
            self.systemd.write_unit(unit, text)
        self.systemd.systemctl("start", BRIDGE)
        eventually((self.home / "codex-wake/status.json").exists, "the bridge's status")
        threading.Thread(target=self._deliver_heartbeats, daemon=True).start()

    def start_loop(self, *replies, cadence=900):
        """Arms a bounded loop as ENGRAM does, and waits for the turn that its first heartbeat opens."""
        self.declare_loop(cadence)
        self.api.then(*replies)
        asked = len(self.api.requests)
        self.systemd.systemctl("start", HEARTBEAT)
        eventually(lambda: len(self.api.requests) > asked and self._turn_id, f"{self.name}'s first turn")
        self.wait_for_turn_end()

    def declare_loop(self, cadence=900):
        """The saved host state, the drop-ins and the marker. The timer is elapsed until its service has run once."""
        saved = {"wake-unit": f"{BRIDGE}\n", "timer-unit": f"{TIMER}\n"}
        saved |= dict.fromkeys(["thread.absent", "cadence.absent", "timer.disabled", "timer.inactive"], "")
        for name, text in saved.items():
            self.account.write(self.home / "codex-wake/loop-host-state" / name, text)
        self.systemd.write_unit(f"{BRIDGE}.d/thread.conf", f"[Service]\nEnvironment=THREAD={self.thread_id}\n")
        self.systemd.write_unit(f"{TIMER}.d/cadence.conf", f"[Timer]\nOnUnitActiveSec=\nOnUnitActiveSec={cadence}\n")
        self.systemd.systemctl("enable", "--now", TIMER)
        marker = {"activated": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", "kind": "work", "topic": "Watch the build"}
        marker |= {"cadence_seconds": cadence, "pacer": "codex-systemd-umwelt-self-wake"}
        self.account.update_json(self.home / "loop-mode.json", marker)

    def bridge_says(self, **keys):
        """Sets keys of the bridge's status: `mode="wake_failed"`."""
        self.account.update_json(self.home / "codex-wake/wanted.json", keys)

    def wake(self, *replies, prompt=WAKE_PROMPT):
        """Opens a turn now. Returns once the API has the request."""
        self.api.then(*replies)
        asked = len(self.api.requests)
        self._start_turn(prompt)
        eventually(lambda: len(self.api.requests) > asked, f"{self.name}'s request")

    def turn(self, *replies, prompt=WAKE_PROMPT):
        """As `wake`, and waits for the turn to end."""
        self.wake(*replies, prompt=prompt)
        return self.wait_for_turn_end()

    def wait_for_turn_end(self, seconds=PATIENCE):
        """Returns the turn, as the app-server reports it."""
        return eventually(self._ended_turn, f"{self.name}'s turn to end", seconds)

    def interrupt(self):
        self.server.request("turn/interrupt", threadId=self.thread_id, turnId=self._turn_id)
        return self.wait_for_turn_end()

    def wait_for_approval(self):
        """Returns this turn's newest request for approval."""

        def asked():
            return [
                each for each in self.server.received("/requestApproval") if each["params"]["turnId"] == self._turn_id
            ]

        return eventually(asked, f"{self.name} to ask for approval")[-1]

    def answer_approval(self, decision="accept"):
        self.server.send(id=self.wait_for_approval()["id"], result={"decision": decision})

    def exec(self, *replies, prompt=WAKE_PROMPT):
        """Starts `codex exec` on a thread of its own, which the bridge then names. Returns the process."""
        self.api.then(*replies)
        command = [codex_program(), "exec", "--json", "--skip-git-repo-check", "--cd", self.cwd, prompt]
        process = self.account.start(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.thread_id = json.loads(process.stdout.readline())["thread_id"]
        self.bridge_says(thread_id=self.thread_id)
        return process

    def kill(self):
        self.server.process.kill()
        self.server.process.wait()

    def records(self):
        """The whole lines of its rollout."""
        paths = self.account.home.glob(f".codex/sessions/*/*/*/rollout-*{self.thread_id}.jsonl")
        return [json.loads(line) for path in paths for line in path.read_bytes().split(b"\n")[:-1]]

    def describe(self):
        rollout = "\n".join(json.dumps(record)[:300] for record in self.records()[-10:])
        return f"prompts: {self.api.prompts}\nthe rollout's end:\n{rollout}\n{self.systemd.describe()}"

    def _start_turn(self, prompt):
        started = self.server.request("turn/start", threadId=self.thread_id, input=[{"type": "text", "text": prompt}])
        self._turn_id = started["turn"]["id"]

    def _ended_turn(self):
        turns = [each["params"]["turn"] for each in self.server.received("turn/completed")]
        return next((turn for turn in turns if turn["id"] == self._turn_id), None)

    def _deliver_heartbeats(self):
        while True:
            time.sleep(0.25)
            is_idle = self.server.process.poll() is None and (not self._turn_id or self._ended_turn())
            if self.delivers and is_idle and self._inbox.exists():
                self._inbox.unlink()
                self._start_turn(WAKE_PROMPT)
