"""Generated fleets: a wake every 15 minutes, each with 8 tool calls and about 30 kB of transcript."""

import json
import subprocess
import tempfile
import time
import uuid
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from console.demo.scribe import Scribe, stamp
from console.model.times import DAY
from tests.builders import PROMPT, Agent, Session

MB = 1_000_000
WAKE_EVERY = 900
NO_SUCH_PID = 5_000_000  # above Linux's highest
CALLS = 8
OUTPUT = "tests/test_queue.py::test_orders_by_age PASSED                      [ 42%]\n" * 18


def _wake_turn():
    """One turn's lines, with @MINUTE@, @DUE@ and @ID@ to fill in."""

    def reply(number, block, stop):
        usage = {
            "input_tokens": 12,
            "cache_creation_input_tokens": 300,
            "cache_read_input_tokens": 20000,
            "output_tokens": 60,
        }
        message = {
            "id": f"msg_@ID@_{number}",
            "model": "claude-sonnet-4-5",
            "content": [block],
            "stop_reason": stop,
            "usage": usage,
        }
        return {"type": "assistant", "requestId": f"req_@ID@_{number}", "message": message}

    def call(number, name, given, text, result):
        yield reply(number, {"type": "tool_use", "id": f"t{number}", "name": name, "input": given}, "tool_use")
        block = {"type": "tool_result", "tool_use_id": f"t{number}", "content": text}
        yield {"type": "user", "message": {"role": "user", "content": [block]}, "toolUseResult": result}

    records = [
        {"type": "system", "subtype": "scheduled_task_fire", "taskKind": "loop"},
        {"type": "user", "message": {"content": PROMPT}, "isMeta": True, "wakeupSource": "loop_wakeup"},
        *(each for n in range(CALLS) for each in call(n, "Bash", {"command": "make test"}, OUTPUT, {"stdout": OUTPUT})),
        *call(CALLS, "ScheduleWakeup", {"delaySeconds": 900, "prompt": PROMPT}, "ok", {"scheduledFor": "@DUE@"}),
        reply(CALLS + 1, {"type": "text", "text": "Done."}, "end_turn"),
        {"type": "system", "subtype": "turn_duration"},
    ]
    common = {"cwd": "/work", "isSidechain": False, "version": "2.1.358", "userType": "external"}
    lines = []
    second = 0
    for number, record in enumerate(records):
        if record["type"] == "assistant" or "toolUseResult" in record:  # the model and the tools take time
            second += 2
        place = {"uuid": f"@ID@-{number}", "parentUuid": f"@ID@-{number - 1}"}
        place["timestamp"] = f"@MINUTE@:{second:02}.{number:03}Z"
        lines.append(json.dumps(record | common | place, separators=(",", ":")) + "\n")
    return "".join(lines).replace('"@DUE@"', "@DUE@")


TURN = _wake_turn()
TURN_SIZE = len(TURN.replace("@ID@", "x" * 23).replace("@MINUTE@", "x" * 16))


def write_history(session, turns, last):
    """Wake turns 15 minutes apart, of which the last begins in the minute of this time."""
    with session.path.open("a") as file:
        for turn in range(turns):
            at = int(session.agent.now + last - WAKE_EVERY * (turns - 1 - turn)) // 60 * 60
            text = TURN.replace("@MINUTE@", stamp(at)[:16]).replace("@DUE@", f"{at + WAKE_EVERY}000")
            file.write(text.replace("@ID@", f"{session.path.stem[-12:]}-{at}"))


class Fleet(NamedTuple):
    sessions: list[Session]
    environment: dict[str, str]  # of an operator whose settings name these agents

    @property
    def tally(self):
        """What the header says once every agent has its verdict."""
        return f"{len(self.sessions) - len(self.sessions[::10])} well"


class Fixtures:
    """The files and processes of one run. What is cached is shared by cases, which must then leave it as it is."""

    def __init__(self, folder, cleanup):
        self.folder = folder
        self._cleanup = cleanup

    def spawn(self):
        child = self._cleanup.enter_context(subprocess.Popen(["sleep", "7200"]))
        self._cleanup.callback(child.kill)
        return child

    def agent(self, name):
        return Agent(self.folder / name, self.spawn)

    def operator(self, homes):
        """The environment of an operator whose settings name these homes, with a journal of its own."""
        login = Path(tempfile.mkdtemp(prefix="operator-", dir=self.folder))
        settings = login / ".config/engram-console/config.toml"
        settings.parent.mkdir(parents=True)
        settings.write_text("".join(f'[[agents]]\nhome = "{home}"\n' for home in homes))
        return {"HOME": str(login), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "xterm-256color"}

    def fleet(self, name, sizes):
        """An agent for each size in bytes. In each ten, one is dead, one is in a turn, and three have a monitor."""
        shared_pid = self.spawn().pid if len(sizes) > 20 else None
        sessions = [
            _looping(self.agent(f"{name}/agent{number:04}"), number, size, shared_pid)
            for number, size in enumerate(sizes)
        ]
        return Fleet(sessions, self.operator(each.agent.home for each in sessions))

    @cached_property
    def small(self):
        return self.fleet("small", [56 * MB // 10] * 10)

    @cached_property
    def medium(self):
        return self.fleet("medium", [56 * MB] * 10)

    @cached_property
    def ten_agents(self):
        return {
            "10 agents, 56 MB of transcripts": self.small,
            "10 agents, 560 MB": self.medium,
            "10 agents, one with 2 GB": self.fleet("large", [56 * MB // 10] * 9 + [2000 * MB]),
        }

    @cached_property
    def hundred(self):
        return self.fleet("hundred", [100_000] * 100)

    @cached_property
    def thousand(self):
        return self.fleet("thousand", [100_000] * 1000)

    def long_used_home(self):
        """A plain loop in a turn, among 1,000 other projects and the registry entries of 100 clients that crashed."""
        agent = self.agent("long-used")
        for number in range(1000):
            at, session = -40 * DAY + number * 3000, str(uuid.uuid4())
            scribe = Scribe(f"{agent.client}/projects/-p{number}/{session}.jsonl", lambda at=at: agent.now + at)
            scribe.typed("Hello.")
            scribe.ended()
            if number % 10 == 0:
                pid = NO_SUCH_PID + number
                entry = {"pid": pid, "sessionId": session, "procStart": "1", "startedAt": (agent.now + at) * 1000}
                agent.write(agent.client / f"sessions/{pid}.json", entry | {"cwd": f"/p{number}"}, at)
        session = agent.session(began=-2 * DAY, in_engram=False)
        write_history(session, 100, last=-960)
        return session.fired(-60).live("busy")


def _looping(agent, number, size, pid):
    turns = max(size // TURN_SIZE, 1)
    last = -700 - number % 100
    session = agent.session(began=last - WAKE_EVERY * turns)
    write_history(session, turns, last)
    agent.marker(at=-30, cadence_seconds=1800)
    session.fired(-60)
    status = {1: "busy", 2: "shell", 3: "shell", 4: "shell"}.get(number % 10, "idle")
    if status == "shell":
        session.monitor(-55, "b1", "bell", "./bell")
    if number % 10 > 1:
        session.arm(-50, 1700 + number % 50)
    if status != "busy":
        session.ended(-50)
    return session.live(status, pid=pid)


def append_reply(session):
    """One ordinary record, dated now."""
    session.reply(time.time() - session.agent.now, {"type": "text", "text": OUTPUT}, "tool_use")


def append_call(session):
    """A tool call and its result, dated now."""
    session.call(time.time() - session.agent.now, "Bash", {"command": "make test"}, {"stdout": OUTPUT})
