"""A scripted Responses API for the Codex client. It takes the replies of `replies.py`, and those below."""

import json
import uuid
from collections import deque

from tests.live.harness.replies import Failure, call, say
from tests.live.harness.server import ScriptedApi

# A failure with the status 200 comes inside the event stream.
BAD_KEY = Failure(401, "invalid_api_key", "Incorrect API key provided.")
SERVER_ERROR = Failure(500, "server_error", "The server had an error.")
TOO_LONG = Failure(200, "context_length_exceeded", "Your input exceeds the context window of this model.")
NO_CREDIT = Failure(200, "insufficient_quota", "You exceeded your current quota.")


def usage_limit(resets_at):
    return Failure(429, "usage_limit_reached", "The usage limit has been reached", more={"resets_at": int(resets_at)})


def shell(command, **more):
    return call("exec_command", cmd=command, **more)


def ask_approval(command, why="It writes outside the workspace.", **more):
    return shell(command, sandbox_permissions="require_escalated", justification=why, **more)


def mark_goal(status):
    """The agent's own word on its goal: `complete` or `blocked`."""
    return call("goals.update_goal", status=status)


def spawn_and_wait(task):
    """Two replies: one starts a subagent, whose own replies are in `for_subagents`, and the next waits for it."""

    def wait(body):
        subagent = json.loads(body["input"][-1]["output"])["agent_id"]
        return call("multi_agent_v1.wait_agent", targets=[subagent], timeout_ms=300_000)

    return call("multi_agent_v1.spawn_agent", message=task), wait


def quota_headers(window, used_percent, minutes, resets_at):
    """For `reply.with_headers`. The window is `primary` or `secondary`."""
    values = {"used-percent": used_percent, "window-minutes": minutes, "reset-at": int(resets_at)}
    return {f"x-codex-{window}-{name}": str(value) for name, value in values.items()}


class ResponsesApi(ScriptedApi):
    """`requests` holds the bodies as they came. With nothing queued, it answers with `default`."""

    def __init__(self):
        super().__init__()
        self.default = say("Done.")
        self.for_subagents = deque()

    @property
    def prompts(self):
        last_items = [body["input"][-1] for body in list(self.requests)]
        return [item["content"][-1]["text"] for item in last_items if item.get("role") == "user"]

    def answer(self, http, body):
        if not http.path.endswith("/responses"):
            return http.send_json(404, {})
        if "CONTEXT CHECKPOINT COMPACTION" in json.dumps(body["input"][-1]):
            reply = self._outage or say("The loop goes on.")
        elif http.headers.get("x-openai-subagent"):
            reply = self.for_subagents.popleft() if self.for_subagents else self.default
        else:
            reply = self._outage or (self.script.popleft() if self.script else self.default)
            self.requests.append(body)
        if callable(reply):
            reply = reply(body)
        if isinstance(reply, Failure):
            return _fail(http, reply)
        if reply.released:
            reply.released.wait()
        response = {"id": f"resp_{uuid.uuid4().hex}"}
        http.begin_events(reply.headers)
        http.send_event("response.created", response=response)
        for block in reply.blocks:
            http.send_event("response.output_item.done", item=_item(block))
        usage = {"input_tokens": 1000, "output_tokens": 50} | reply.usage
        usage["total_tokens"] = usage["input_tokens"] + usage["output_tokens"]
        return http.send_event("response.completed", response=response | {"usage": usage})


def _fail(http, failure):
    error = {"type": failure.kind, "code": failure.kind, "message": failure.message} | failure.more
    if failure.status != 200:
        return http.send_json(failure.status, {"error": error}, failure.headers)
    http.begin_events(failure.headers)
    return http.send_event("response.failed", response={"id": "resp_failed", "status": "failed", "error": error})


def _item(block):
    unique = uuid.uuid4().hex
    if block["type"] == "text":
        content = [{"type": "output_text", "text": block["text"]}]
        return {"type": "message", "id": f"msg_{unique}", "role": "assistant", "content": content}
    arguments = json.dumps(block["input"])
    namespace, _, name = block["name"].rpartition(".")
    item = {"type": "function_call", "call_id": f"call_{unique}", "name": name, "arguments": arguments}
    return item | {"namespace": namespace} if namespace else item
