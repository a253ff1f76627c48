"""Simulated agents that Claude Code's wake does not pace: one on Codex, and one of the aspirations loop."""

import json
import os
from contextlib import suppress

from console.demo.client import Faults
from console.demo.loops import settings_for
from console.demo.scribe import Fields, Scribe, put, stamp
from console.demo.world import Routine, World
from console.host.units import TIMER_UNIT
from console.loop import marker as loop
from console.model.aspirations import STOP_REQUEST, STOP_TARGET
from console.model.base import Refusal
from console.model.codex import Timer
from console.model.engram import MARKER_FILE
from console.model.settings import AgentSettings
from console.sources.codex.bridge import BRIDGE_SCRIPT
from console.sources.homes import ASPIRATIONS_CONFIG


class CodexAgent:
    def __init__(self, world: World, name: str, topic: str) -> None:
        self.world = world
        self.name = name
        self._topic = topic
        self.home = f"{world.root}/{name}/.engram"
        self.settings = settings_for(name, self.home)
        self._thread = world.uuid()
        self._mode = "idle"
        self._pid = 0
        self._papers = self._tokens = 0
        self._rollout = f"{world.root}/{name}/.codex/sessions/rollout-{self._thread}.jsonl"

    def start(self) -> None:
        now = self.world.time
        put(f"{self.home}/config.json", {"agent_name": self.name}, now)
        put(f"{self.home}/marketplace/plugins/engram/platform.json", {"platform": "codex"}, now)
        put(f"{self.home}/sessions/{self._thread}.json", {"transcript_path": self._rollout}, now)
        loop.start(self.home, now, {"kind": "research", "topic": self._topic}, 1200, now + 6 * 3600)
        loop.set_key(f"{self.home}/{MARKER_FILE}", "pacer", "systemd", now)
        self._restart_bridge()
        self.world.play(self._heartbeat())

    def _restart_bridge(self) -> None:
        self.world.processes.pop(self._pid, None)
        pid = self._pid = self.world.spawn(BRIDGE_SCRIPT)
        self._mode = "idle"
        put(f"{self.home}/codex-wake/watcher.pid", f"{pid}\n", self.world.time)
        self.world.play(self._cycle(), lambda: pid in self.world.processes)

    def _cycle(self) -> Routine:
        while True:
            status = {
                "running": True,
                "mode": self._mode,
                "last_cycle_at": stamp(self.world.time),
                "thread_id": self._thread,
            }
            put(f"{self.home}/codex-wake/status.json", status, self.world.time)
            yield 15

    def _write(self, kind: str, **payload: object) -> None:
        record = {"timestamp": stamp(self.world.time), "type": kind, "payload": payload}
        put(self._rollout, record, self.world.time, append=True)

    def _turn(self) -> Routine:
        self._papers += 3
        self._write("event_msg", type="task_started")
        commands = ("rg -l 'status: unread' papers/", f"pdftotext papers/{self._papers:03}.pdf -")
        for number, command in enumerate(commands):
            call_id = f"call_{self._papers}_{number}"
            given = json.dumps({"cmd": command})
            self._write("response_item", type="function_call", name="exec_command", arguments=given, call_id=call_id)
            yield 5
            self._write("response_item", type="function_call_output", call_id=call_id)
        yield 90
        state = f"{self._papers} papers summarised; two disagree on the baseline"
        with suppress(Refusal):
            loop.set_key(f"{self.home}/{MARKER_FILE}", "state", state, self.world.time)
        used = 30_000 + 2500 * self._papers % 150_000
        self._tokens += used
        last = {"input_tokens": used - 900, "output_tokens": 900, "total_tokens": used}
        usage = {"last_token_usage": last, "total_token_usage": {"total_tokens": self._tokens}}
        self._write("event_msg", type="token_count", info=usage | {"model_context_window": 258_400})
        said = [{"type": "output_text", "text": f"{state}."}]
        self._write("response_item", type="message", role="assistant", content=said)
        self._write("event_msg", type="task_complete", last_agent_message=f"{state}.")

    def _heartbeat(self) -> Routine:
        while True:
            self.world.timer = Timer(TIMER_UNIT, self.world.time + 1200, self.world.time)
            if delivered := self._pid in self.world.processes and self._mode == "idle":
                delivered = loop.enter(self.home, self.world.time).decision != "stop"
            if delivered:
                self.world.play(self._turn())
            yield 1200

    def faults(self) -> Faults:
        return {
            "Crash its bridge": lambda: self.world.processes.pop(self._pid, None),
            "Make its wakes fail": lambda: setattr(self, "_mode", "wake_failed"),
            "Restart its bridge": self._restart_bridge,
        }


class AspirationsAgent:
    def __init__(self, world: World, name: str) -> None:
        self.world = world
        self.name = name
        self._root = f"{world.root}/{name}/mind"
        self._folder = f"{self._root}/agents/{name}/session"
        self._client_folder = f"{world.root}/{name}/.claude"
        self.settings = AgentSettings(home=self._root)
        self._pid = self._goals = 0
        self._wedged = False

    def _put(self, name: str, content: str | Fields = "") -> None:
        put(f"{self._folder}/{name}", content, self.world.time, append=name.endswith(".jsonl"))

    def _drop(self, *names: str) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                os.unlink(f"{self._folder}/{name}")

    def _diary(self, entry: str) -> None:
        self._put("runner-heartbeat")
        self._put(
            "execution-diary.jsonl",
            {"entry_type": entry, "phase": "phase-4-execute", "timestamp": stamp(self.world.time)[:19]},
        )

    def start(self) -> None:
        put(f"{self._root}/{ASPIRATIONS_CONFIG}", "runner_heartbeat:\n  stale_minutes: 60\n", self.world.time)
        put(f"{self._root}/.claude/settings.json", {"env": {"TZ": "UTC"}}, self.world.time)
        self.world.processes.pop(self._pid, None)
        pid = self._pid = self.world.spawn()
        self._wedged = False
        self._drop(STOP_REQUEST, STOP_TARGET, "stop-checkpoint.json")
        scribe = Scribe(f"{self._client_folder}/projects/-mind/{self.world.uuid()}.jsonl", self.world.now, self._root)
        scribe.typed(f"/start {self.name}")
        files = {"agent-mode": "autonomous", "running-session-id": scribe.id, "runner-token": self.world.uuid()}
        for name, content in (files | {"runner-proc": f"{pid}:1", "loop-active": "", "agent-state": "RUNNING"}).items():
            self._put(name, content)
        self.world.play(self._run(scribe), lambda: pid in self.world.processes)

    def _run(self, scribe: Scribe) -> Routine:
        while not os.path.exists(f"{self._folder}/{STOP_REQUEST}"):
            self._goals += 1
            goal = {"goal_id": f"g-012-{self._goals:02}", "aspiration_id": "asp-012", "phase": "executing"}
            self._put("iteration-checkpoint.json", goal)
            self._diary("phase_start")
            scribe.says(f"Goal {goal['goal_id']} is next: it updates the notes on storage costs.")
            scribe.call("Edit", {"file_path": f"{self._root}/knowledge/storage-{self._goals % 3 + 1}.md"}, {})
            yield 240
            while self._wedged:
                self._put("runner-heartbeat")
                yield 60
            self._diary("phase_end")
            counters = f"goals_completed: {self._goals}, productive_goals: {self._goals * 3 // 4}"
            self._put("working-memory.yaml", f"slots:\n  loop_state: {{{counters}}}\n")
        yield from self._stop()
        scribe.ended("The loop has stopped, and its handoff is written.")

    def _stop(self) -> Routine:
        self._put("stop-checkpoint.json", {"target_mode": "assistant"})
        yield 150
        self._put("agent-state", "IDLE")
        self._drop(STOP_REQUEST)
        yield 200
        self._drop("running-session-id", "loop-active", "iteration-checkpoint.json")
        self._put("agent-mode", "assistant")
        yield 40
        self._drop(STOP_TARGET, "stop-checkpoint.json")

    def ask(self) -> None:
        self._put(
            "pending-questions.yaml", "questions:\n- {id: pq-004, question: Keep the old bucket, status: pending}\n"
        )

    def faults(self) -> Faults:
        return {
            "Crash its runner": lambda: self.world.processes.pop(self._pid, None),
            "Wedge it, heartbeat and all (shows in 65 minutes)": lambda: setattr(self, "_wedged", True),
            "Have it ask a question": self.ask,
            "Start it again": self.start,
        }
