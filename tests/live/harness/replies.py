"""What a scripted model can answer. `a + b` puts the text and calls of both in one reply."""

import threading
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Reply:
    blocks: tuple = ()
    usage: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    subagents: dict = field(default_factory=dict)  # the prompt of each, and its replies
    released: threading.Event | None = None
    stop_reason: str = ""

    def __add__(self, other):
        return replace(self, blocks=self.blocks + other.blocks, subagents=self.subagents | other.subagents)

    def using(self, **tokens):
        """Sets the usage that the API states, by the API's names: `input_tokens=150_000`."""
        return replace(self, usage=tokens)

    def with_headers(self, headers):
        return replace(self, headers=headers)

    def release(self):
        """Lets a reply made by `hang` go out."""
        self.released.set()


@dataclass(frozen=True)
class Failure:
    status: int
    kind: str
    message: str
    headers: dict = field(default_factory=dict)
    more: dict = field(default_factory=dict)  # further keys of the error


OVERLOADED = Failure(529, "overloaded_error", "Overloaded")
SERVER_ERROR = Failure(500, "api_error", "Internal server error")
RATE_LIMITED = Failure(429, "rate_limit_error", "Too many requests")
BAD_KEY = Failure(401, "authentication_error", "invalid x-api-key")
NO_CREDIT = Failure(400, "invalid_request_error", "Your credit balance is too low to access the API.")
TOO_LONG = Failure(400, "invalid_request_error", "prompt is too long: 1200000 tokens > 1000000 maximum")


def say(text):
    return Reply(({"type": "text", "text": text},))


MET = say('{"ok": true, "reason": "All nine are there."}')  # the answer to a check of a goal


def refuse():
    """The model declines, as it does a request against its usage policy."""
    return replace(say("I cannot help with that."), stop_reason="refusal")


def call(tool, /, **arguments):
    return Reply(({"type": "tool_use", "name": tool, "input": arguments},))


def hang(then=None):
    """Keeps the request open until `release`, and then gives this reply."""
    return replace(then or say("Back again."), released=threading.Event())


def arm(seconds=900, prompt=None, reason="heartbeat", noop=False):
    """Arms a wake; by default with the loop's own prompt."""
    return call("ScheduleWakeup", delaySeconds=seconds, reason=reason, prompt=prompt, noop=noop)


def stop_loop():
    return call("ScheduleWakeup", stop=True)


def bash(command, **more):
    return call("Bash", command=command, **{"description": "Run a command"} | more)


def cron(schedule="* * * * *", prompt="Poll the queue.", recurring=True, **more):
    return call("CronCreate", cron=schedule, prompt=prompt, recurring=recurring, **more)


def monitor(command, description="bell", **more):
    return call("Monitor", command=command, description=description, **{"timeout_ms": 1_800_000} | more)


def subagent(*replies, prompt="Audit the logs.", description="fairy", **more):
    """Launches a subagent, whose own requests get `replies`. Each subagent needs a prompt of its own."""
    launch = call("Agent", prompt=prompt, description=description, subagent_type="general-purpose", **more)
    return replace(launch, subagents={prompt: replies})
