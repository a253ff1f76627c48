"""Generated fleets: a wake every 15 minutes, each with 8 tool calls and about 30 kB of transcript."""

import json
import os
import time

from console.demo.scribe import stamp
from tests.builders import PROMPT, Agent

CALLS = 8
OUTPUT = "tests/test_queue.py::test_orders_by_age PASSED                      [ 42%]\n" * 18


def _wake_turn():
    """One turn's lines, with @AT@, @DUE@ and @ID@ to fill in."""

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
    common = {"timestamp": "@AT@", "cwd": "/work", "isSidechain": False, "version": "2.1.358"}
    return "".join(json.dumps(each | common, separators=(",", ":")) + "\n" for each in records).replace(
        '"@DUE@"', "@DUE@"
    )


TURN = _wake_turn()


def fleet(folder, sizes, spawn):
    """An agent for each size in bytes. In each ten, one is dead, one is in a turn, and three have a monitor."""
    sessions, shared = [], spawn() if len(sizes) > 20 else None
    for number, size in enumerate(sizes):
        agent, turns = Agent(folder / f"agent{number:04}", spawn), max(size // len(TURN), 1)
        last = -700 - number % 100
        session = agent.session(began=last - 900 * turns)
        with session.path.open("w") as file:
            for turn in range(turns):
                at = agent.now + last - 900 * (turns - 1 - turn)
                file.write(
                    TURN.replace("@AT@", stamp(at))
                    .replace("@DUE@", str((at + 900) * 1000))
                    .replace("@ID@", f"{number}_{turn}")
                )
        agent.marker(at=-30, cadence_seconds=1800)
        session.fired(-60)
        status = {1: "busy", 2: "shell", 3: "shell", 4: "shell"}.get(number % 10, "idle")
        if status == "shell":
            session.monitor(-55, "b1", "bell", "./bell")
        if number % 10 > 1:
            session.arm(-50, 1700 + number % 50)
        if status != "busy":
            session.ended(-50)
        sessions.append(session.live(status, pid=shared and shared.pid))
    return sessions


def settings(folder, sessions):
    """The environment of an operator whose settings name these agents, and whose ~/.claude has their transcripts."""
    home = folder / "operator"
    (home / ".config/engram-console").mkdir(parents=True)
    (home / ".config/engram-console/config.toml").write_text(
        "".join(f'[[agents]]\nhome = "{each.agent.home}"\n' for each in sessions)
    )
    (home / ".claude/projects/-work").mkdir(parents=True)
    for each in sessions:
        os.link(each.path, home / ".claude/projects/-work" / each.path.name)
    return {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "xterm-256color"}


def request_repaint(session):
    """Appends one ordinary record, dated now."""
    session.last = time.time() - session.agent.now
    session.scribe.reply({"type": "text", "text": OUTPUT}, "tool_use")
