"""A scripted Messages API for one Claude Code client. It records what it is asked."""

import json
import re
import time
import uuid
from collections import deque

from tests.live.harness.replies import Failure, arm, call, say
from tests.live.harness.server import ScriptedApi

_LOADED_ON_DEMAND = {"CronList", "CronCreate", "CronDelete", "Monitor", "TaskStop", "SendMessage"}
_FROM_A_HOOK = re.compile(r'from command "FileChanged": (.*?)\n(?:<|&lt;)/system-reminder', re.DOTALL)
_USAGE = {"input_tokens": 1000, "output_tokens": 50, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _texts(messages):
    """What the user's side said, and what came through the mailbox, without the client's own reminders."""
    texts = []
    for message in messages:
        for text in (block["text"] for block in _blocks(message) if block["type"] == "text"):
            if message["role"] != "assistant" and _FROM_A_HOOK.search(text):
                texts += _FROM_A_HOOK.findall(text)
            elif message["role"] == "user" and not text.startswith("<system-reminder>"):
                texts.append(text)
    return texts


class Request:
    def __init__(self, body):
        self.body, self.at = body, time.time()
        self.reply = None
        self.tools = {tool["name"] for tool in body.get("tools", ())}
        messages = body["messages"]
        replied = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
        unanswered = messages[replied[-1] + 1 :] if replied else messages
        self.texts = _texts(messages)
        self.results = [block for message in unanswered for block in _blocks(message) if block["type"] == "tool_result"]
        self.prompt = "".join(_texts(unanswered)[-1:])  # empty when it only returns results
        self.position = (len(replied), self.texts)  # the same in a retry

    def has_loaded(self, tool):
        calls = [block for message in self.body["messages"] for block in _blocks(message)]
        return any(block.get("name") == "ToolSearch" and tool in block["input"]["query"] for block in calls)


class MessagesApi(ScriptedApi):
    """With nothing queued it plays a healthy loop: `default` answers a prompt, and "Done." answers a tool's result.

    `requests` holds those of the main conversation; titles, suggestions, summaries and subagents' are in `side_requests`.
    """

    def __init__(self, wake_prompt, title):
        super().__init__()
        self.wake_prompt = wake_prompt
        self.default = arm()
        self.title = title
        self.suggestion = "run the tests"
        self.side_requests = []
        self.checks = deque()  # answers to the client's checks of a goal; after them comes `check`
        self.check = say('{"ok": false, "reason": "Two shards are left."}')
        self.subagents = {}  # by prompt, the replies still to give

    @property
    def prompts(self):
        """Each prompt that reached the model, in order, as the client sent it. A retry does not count."""
        prompts, previous = [], None
        for request in list(self.requests):
            if request.prompt and request.position != previous:
                prompts.append(request.prompt)
            previous = request.position
        return prompts

    def answer(self, http, body):
        path = http.path.partition("?")[0]
        if path.endswith("/count_tokens"):
            return http.send_json(200, {"input_tokens": 1000})
        if not path.endswith("/v1/messages"):
            return http.send_json(404, {})
        request = Request(body)
        side_reply = self._side_reply(request)
        reply = request.reply = self._outage or side_reply or self._main_reply(request)
        (self.side_requests if side_reply else self.requests).append(request)
        if isinstance(reply, Failure):
            error = {"type": "error", "error": {"type": reply.kind, "message": reply.message} | reply.more}
            return http.send_json(reply.status, error, reply.headers)
        self.subagents |= {prompt: deque(replies) for prompt, replies in reply.subagents.items()}
        if reply.released:
            reply.released.wait()
        return self._send(http, request, reply)

    def _side_reply(self, request):
        if "SUGGESTION MODE" in request.prompt:
            return say(self.suggestion)
        if "<summary>" in request.prompt and "summary of the conversation" in request.prompt:
            return say("<summary>The loop goes on.</summary>")
        if not request.tools and "stop-condition" in str(request.body.get("system")):
            return self.checks.popleft() if self.checks else self.check
        if not request.tools:
            return say(json.dumps({"title": self.title}))
        for prompt, script in self.subagents.items():
            if any(prompt in text for text in request.texts[:2]):  # a workflow's agent is first told whom it serves
                return self._outage or self._next(request, script, self.side_requests, say("All good."))
        return None

    def _main_reply(self, request):
        is_new_turn = request.prompt or not request.results
        return self._next(request, self.script, self.requests, self.default if is_new_turn else say("Done."))

    def _next(self, request, script, earlier, otherwise):
        if earlier and isinstance(earlier[-1].reply, Failure) and earlier[-1].position == request.position:
            return earlier[-1].reply  # a failure holds through the client's retries
        reply = script.popleft() if script else otherwise
        if callable(reply):
            reply = reply(request)
        if isinstance(reply, Failure):
            return reply
        wanted = _LOADED_ON_DEMAND.intersection(block.get("name") for block in reply.blocks)
        if "ToolSearch" in request.tools and not all(map(request.has_loaded, wanted)):
            script.appendleft(reply)
            return call("ToolSearch", query=f"select:{','.join(sorted(wanted))}")
        return reply

    def _send(self, http, request, reply):
        blocks = [self._completed(block) for block in reply.blocks]
        usage = _USAGE | reply.usage
        usual_reason = "tool_use" if any(block["type"] == "tool_use" for block in blocks) else "end_turn"
        stop_reason = reply.stop_reason or usual_reason
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
        message |= {"model": request.body["model"], "usage": usage, "stop_sequence": None}
        if not request.body.get("stream"):
            return http.send_json(200, message | {"content": blocks, "stop_reason": stop_reason}, reply.headers)
        http.begin_events(reply.headers)
        http.send_event("message_start", message=message | {"content": [], "stop_reason": None})
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            http.send_event("content_block_start", index=index, content_block=block | empty)
            http.send_event("content_block_delta", index=index, delta=delta)
            http.send_event("content_block_stop", index=index)
        http.send_event("message_delta", delta={"stop_reason": stop_reason, "stop_sequence": None}, usage=usage)
        return http.send_event("message_stop")

    def _completed(self, block):
        if block["type"] != "tool_use":
            return block
        arguments = block["input"]
        if arguments.get("prompt", "") is None:
            arguments = arguments | {"prompt": self.wake_prompt}
        return block | {"id": f"toolu_{uuid.uuid4().hex}", "input": arguments}
