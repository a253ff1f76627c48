"""A builder for a Codex home with a goal in it. Times are seconds from the agent's `now`."""

import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from copy import copy

from tests.builders import STANDINS

THREAD = "0199aaaa-0000-7000-8000-00000000beef"
_TABLE = """CREATE TABLE IF NOT EXISTS thread_goals (thread_id TEXT PRIMARY KEY, goal_id, objective, status,
    token_budget, tokens_used, time_used_seconds, created_at_ms, updated_at_ms)"""
_USUAL_ANSWERS = {
    "initialize": [{"result": {}}],
    "thread/read": [{"result": {"thread": {"status": {"type": "idle"}}}}],
    "thread/goal/get": [{"result": {"goal": {"status": "active"}}}],
}


class CodexHome(ExitStack):
    def __init__(self, agent):
        super().__init__()
        self.agent = agent
        self.path = agent.target = agent.login / ".codex"
        self.database = self.path / "goals_1.sqlite"
        self.rollout = self.path / f"sessions/2026/11/03/rollout-2026-11-03T08-00-00-{THREAD}.jsonl"
        agent.write(self.path / f"thread-writer-locks/{THREAD}.lock", at=-7200)
        agent.write(self.rollout)
        self.record(-3600, "session_meta", id=THREAD, cwd="/srv/shards", cli_version="0.177.3", model_provider="own")

    def goal(self, status="active", at=-3600, objective="Migrate all shards", thread=THREAD, budget=None):
        times = [(self.agent.now + each) * 1000 for each in (min(at, -3600), at)]
        with closing(sqlite3.connect(self.database)) as database, database:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute(_TABLE)
            row = (thread, "g1", objective, status, budget, 5000, 60, *times)
            database.execute("REPLACE INTO thread_goals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        return self

    def subagent(self, thread, parent=THREAD):
        """Its rollout takes the same records as its parent's."""
        child = copy(self)
        child.rollout = self.path / f"sessions/2026/11/04/rollout-2026-11-04T08-00-00-{THREAD[:-4]}{thread}.jsonl"
        self.agent.write(child.rollout)
        return child.record(-3500, "session_meta", parent_thread_id=THREAD[:-4] + parent[-4:])

    def record(self, at, kind, **payload):
        with self.rollout.open("a") as file:
            print(json.dumps({"timestamp": self.agent.iso(at), "type": kind, "payload": payload}), file=file)
        return self

    def began(self, at, trigger="goal"):
        attribution = {"turn_trigger": trigger}
        return self.record(
            at, "event_msg", type="task_started", turn_attribution=attribution, started_at=self.agent.now + at
        )

    def called(self, at, command="make test"):
        arguments = json.dumps({"cmd": command})
        return self.record(
            at, "response_item", type="function_call", name="exec_command", call_id="c1", arguments=arguments
        )

    def used(self, at, tokens, total):
        info = {"last_token_usage": {"total_tokens": tokens}, "total_token_usage": {"total_tokens": total}}
        return self.record(at, "event_msg", type="token_count", info=info)

    def ended(self, at, words="Shard 3 is done."):
        return self.record(at, "event_msg", type="task_complete", last_agent_message=words)

    def failed(self, at, code="internal_server_error", message="It failed."):
        return self.record(at, "event_msg", type="task_complete", error={"message": message, "codex_error_info": code})

    def interrupted(self, at):
        return self.record(at, "event_msg", type="turn_aborted")

    def start_daemon(self):
        """A stand-in that holds the thread."""
        self.answers({})
        (self.path / "app-server-control").mkdir(exist_ok=True)
        socket = f"{self.enter_context(tempfile.TemporaryDirectory(dir='/tmp'))}/s"  # a socket's path must be short
        command = (sys.executable, str(STANDINS / "codex_daemon.py"), str(self.path), THREAD, socket)
        self.daemon = self.agent.spawn(*command, stdout=subprocess.PIPE)
        self.names_as_its_daemon(int(self.daemon.stdout.readline()))
        return self

    def names_as_its_daemon(self, pid, at=-7200):
        self.agent.write(self.path / "app-server-daemon/daemon.pid", {"pid": pid}, at)

    def kill_daemon(self):
        self.daemon.kill()
        self.daemon.wait()

    def answers(self, by_method):
        """Each method has a list of messages. A string is sent as it is, and None closes the connection."""
        self.agent.write(self.path / "answers.json", _USUAL_ANSWERS | by_method)

    def requests(self):
        return [json.loads(line) for line in (self.path / "requests.jsonl").read_text().splitlines()]
