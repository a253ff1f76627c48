"""A goal on the real Codex, set in its own terminal and run by its shared daemon."""

import json
import os
import signal

from tests.live.harness.agent import Agent
from tests.live.harness.codex import set_up_codex
from tests.live.harness.replies import hang
from tests.live.harness.responses_api import ResponsesApi
from tests.live.harness.waiting import eventually


class CodexGoal(Agent):
    """With nothing queued its model never answers, since a goal would go round as fast as it could."""

    def __init__(self, world, name, account):
        super().__init__(world, name, account, account.home / ".codex")
        self.api = ResponsesApi()
        self.api.default = hang()
        self.cwd = account.make_folder(account.home / name)
        set_up_codex(account, self.api, self.cwd)

    def launch(self, *arguments):
        self.pane = self.account.open_pane(self.name, cwd=self.cwd)
        self.pane.run("codex", *arguments)
        self.pane.wait_for("scripted")

    def set_goal(self, objective, *replies):
        """Codex takes an Enter that comes soon after other keys for part of a paste, and ignores one as it starts."""
        self.api.then(*replies)
        self.pane.type(f"/goal {objective}")
        self.pane.wait_for(objective)
        eventually(lambda: self.api.requests or self.pane.press("Enter"), f"{self.name}'s first request", costly=True)

    def close_terminal(self):
        self.account.tmux("kill-session", "-t", self.name)

    def kill_daemon(self):
        os.kill(json.loads((self.home / "app-server-daemon/daemon.pid").read_text())["pid"], signal.SIGKILL)

    def records(self):
        """The whole lines of its rollouts."""
        paths = sorted(self.home.glob("sessions/*/*/*/rollout-*.jsonl"))
        return [json.loads(line) for path in paths for line in path.read_bytes().split(b"\n")[:-1]]

    def last_turn_settings(self):
        return [each["payload"] for each in self.records() if each["type"] == "turn_context"][-1]

    def describe(self):
        return "the rollout's end:\n" + "\n".join(json.dumps(record)[:300] for record in self.records()[-10:])
