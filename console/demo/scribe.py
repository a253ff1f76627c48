"""Writes a transcript in the shapes that Claude Code writes."""

import json
import os
import zlib
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

Fields = dict[str, Any]


def stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def put(path: str, content: str | Fields, at: float, *, append: bool = False) -> None:
    """Writes a file, or adds a line to it, dated at that time."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, separators=(",", ":"))
    with open(written := path if append else f"{path}.new", "a" if append else "w", encoding="utf-8") as file:
        file.write(f"{text}\n" if append else text)
    os.utime(written, (at, at))
    if not append:
        os.replace(written, path)


def _as_drawn(call: Fields) -> str:
    given = call.get("input")
    return f"{call.get('name')}({next(iter(given.values()), '') if isinstance(given, dict) else ''})"


class Scribe:
    def __init__(self, path: str, now: Callable[[], float], cwd: str = "/work") -> None:
        self.path = path
        self._now = now
        self._cwd = cwd
        self.id = os.path.basename(path).removesuffix(".jsonl")
        self.context = 21_000
        self.model = self._last_call = ""
        self.drawn: deque[str] = deque(maxlen=6)  # what its terminal shows of the last replies
        self._count = 0

    def add(self, kind: str, **fields: Any) -> None:
        common = {"timestamp": stamp(self._now()), "sessionId": self.id, "cwd": self._cwd, "isSidechain": False}
        put(self.path, {"type": kind, **common, **fields}, self._now(), append=True)

    def fresh(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count:06x}"

    def user(self, content: object, **fields: Any) -> None:
        self.add("user", message={"role": "user", "content": content}, **fields)

    def typed(self, text: str) -> None:
        self.user(text, origin={"kind": "human"}, promptSource="typed", turnOrigin="human")

    def fired(self, prompt: str, job: str | None = None) -> None:
        """The wake, or that cron job."""
        self.add("system", subtype="scheduled_task_fire", **({"taskId": job} if job else {"taskKind": "loop"}))
        self.user(prompt, isMeta=True, wakeupSource="schedule_wakeup" if job else "loop_wakeup", turnOrigin="scheduled")

    def notified(self, task: str, status: str = "", event: str = "") -> None:
        body = f"<status>{status}</status>" if status else f"<summary>Monitor event</summary>\n<event>{event}</event>"
        text = f"<task-notification>\n<task-id>{task}</task-id>\n{body}\n</task-notification>"
        self.add("queue-operation", operation="enqueue", content=text)

    def noticed(self) -> None:
        """A queued notice opens a turn."""
        self.user("<task-notification>", origin={"kind": "task-notification"}, turnOrigin="task_notification")

    def reply(self, block: Fields, stop: str, message: str | None = None, **fields: Any) -> None:
        usage = {"input_tokens": 9, "cache_read_input_tokens": self.context, "output_tokens": 240}
        body = {
            "id": message or self.fresh(f"msg_{self.id}_"),
            "role": "assistant",
            "content": [block],
            "stop_reason": stop,
        }
        self.drawn.append(f"● {block.get('text') or _as_drawn(block)}")
        body |= {"model": self.model} if self.model else {}
        self.add("assistant", message=body | {"usage": usage}, **fields)

    def says(self, words: str) -> None:
        """In the middle of a turn."""
        self.reply({"type": "text", "text": words}, "tool_use")

    def requested(self, *, again: bool = False) -> None:
        self.add("api-request", querySource="repl_main_thread", tail=[] if again else [self.fresh("")])

    def named(self, name: str) -> None:
        put(self.path, {"type": "custom-title", "customTitle": name, "sessionId": self.id}, self._now(), append=True)

    def call(self, name: str, given: Fields, result: Fields | str | None = None, message: str | None = None) -> None:
        """With no result the call is still running; a string is an error."""
        call = self._last_call = self.fresh("toolu_")
        self.reply({"type": "tool_use", "id": call, "name": name, "input": given}, "tool_use", message)
        if result is not None:
            self.answered(result)

    def answered(self, result: Fields | str) -> None:
        """The result of the last call."""
        failed = isinstance(result, str)
        block = {"type": "tool_result", "tool_use_id": self._last_call, "content": "", "is_error": failed}
        self.user([block], toolUseResult=result)

    def armed(self, due: float, prompt: str, delay: float, reason: str = "heartbeat", **more: Any) -> None:
        given = {"delaySeconds": delay, "prompt": prompt, "reason": reason, **more}
        self.call("ScheduleWakeup", given, {"scheduledFor": int(due * 1000), "clampedDelaySeconds": delay})

    def committed(self, subject: str) -> None:
        sha = f"{zlib.crc32(self.fresh(subject).encode()):08x}"[:7]
        operation = {"commit": {"sha": sha, "kind": "committed", "branch": "main"}}
        result = {"stdout": f"[main {sha}] {subject}", "gitOperation": operation}
        self.call("Bash", {"command": f"git commit -am '{subject}'"}, result)

    def fairy(self, task: str, name: str) -> None:
        self.call("Agent", {"description": name}, {"status": "async_launched", "agentId": task, "description": name})

    def monitor(self, task: str, name: str, command: str) -> None:
        self.call("Monitor", {"description": name, "command": command}, {"taskId": task, "timeoutMs": 1_800_000})

    def carried(self, **carry: Any) -> None:
        self.add("attachment", attachment={"type": "session_cron_carry", "tasks": [], **carry})

    def ended(self, words: str = "Done.") -> None:
        self.reply({"type": "text", "text": words}, "end_turn")
        self.add("system", subtype="turn_duration", durationMs=1000)

    def failed(self, error: str, words: str, **fields: Any) -> None:
        self.reply({"type": "text", "text": words}, "stop_sequence", isApiErrorMessage=True, error=error, **fields)
