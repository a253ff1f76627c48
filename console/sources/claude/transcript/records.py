"""One line of a Claude Code transcript, decoded no further than we need. Unknown types and keys are ignored."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from console.host.files import Document, as_dict, as_int
from console.model.events import TaskNews, Tokens, TokensUsed
from console.model.mail import is_from_the_operator, unwrapped
from console.model.session import Origin
from console.model.text import leads_with_tag, safe_line, unescaped
from console.model.times import as_time, parse_iso

NOTHING = Raw(b"null")
NOTICE = "<task-notification>"
INTERRUPT = "[Request interrupted by user"
HOOK_FEEDBACK = "Stop hook feedback"
COMMAND_CAVEAT = "<local-command-caveat>"
CLEAR = "<command-name>/clear<"
_GOAL_SET = "<local-command-stdout>Goal set: "
_NO_TURN = (
    INTERRUPT,
    HOOK_FEEDBACK,
    "This session is being continued",
    "<command-name>",
    "<local-command-",
    "<bash-",
    "/compact",  # as older clients record it
)
_CONVERSATION = frozenset(("user", "assistant", "system", "attachment"))


@lru_cache(maxsize=16)
def _release(version: str) -> tuple[int, ...]:
    found = re.match(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", version)
    return tuple(map(int, found.groups())) if found else ()


class Block(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Raw = NOTHING
    tool_use_id: str | None = None
    is_error: Any = False


class Usage(Struct, gc=False):
    input_tokens: Any = 0
    cache_creation_input_tokens: Any = 0
    cache_read_input_tokens: Any = 0
    output_tokens: Any = 0
    iterations: Any = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block | str] | None = None
    stop_reason: str | None = None
    usage: Usage | None = None


class Record(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    timestamp: Any = None
    cwd: Any = None
    message: Message | None = None
    content: Raw = NOTHING
    attachment: Raw = NOTHING
    tool_use_result: Raw = NOTHING
    operation: Any = None
    origin: Any = None
    turn_origin: Any = None
    wakeup_source: Any = None
    task_kind: Any = None
    task_id: Any = None
    scheduled_task_id: Any = None
    no_op_streak: Any = None
    is_sidechain: Any = False
    is_meta: Any = False
    is_compact_summary: Any = False
    turn_companion: Any = False
    queue_transcript_only: Any = False
    is_api_error_message: Any = False
    error: Any = None
    api_error: Any = None
    api_error_status: Any = None
    entrypoint: Any = None
    tool_denial_kind: Any = None
    quota_limits: Any = None
    api_error_params: Any = None
    version: Any = None
    is_aborted_mid_stream: Any = False
    interrupted_message_id: Any = None  # absent when a person refused a call
    prevent_continuation: Any = False
    hook_errors: Any = None
    pending_background_agent_count: Any = None
    pending_workflow_count: Any = None
    forked_from: Any = None
    session_id: Any = None
    made_in: Any = msgspec.field(default=None, name="session_id")  # a copy keeps this, and gets a new `sessionId`
    session_kind: Any = None
    continued_in_session_id: Any = None
    start_time: Any = None
    total_duration: Any = None
    custom_title: Any = None
    query_source: Any = None
    tail: Raw = NOTHING
    retry_attempt: Any = None
    max_retries: Any = None

    @property
    def is_real_reply(self) -> bool:
        synthetic = self.is_api_error_message is True or (self.message and self.message.model == "<synthetic>")
        return self.type == "assistant" and not synthetic

    @property
    def successor(self) -> str:
        return safe_line(self.continued_in_session_id, 128) if self.type == "continued-in" else ""

    @property
    def persons_title(self) -> str:
        is_title = self.type == "custom-title" and isinstance(self.custom_title, str)
        return self.custom_title if is_title and not is_branch_title(self.custom_title) else ""

    @property
    def left_at(self) -> float | None:
        """A client writes its costs as it lets go of a session: at an exit, /clear, /branch or /background."""
        began = as_time(self.start_time, 1000) if self.type == "cost-state" else None
        return began and began + (as_time(self.total_duration, 1000) or 0)

    @property
    def repeats_a_request(self) -> bool:
        """An `api-request` lists the messages that it adds to the one before, and a retry adds none."""
        return self.type == "api-request" and unpack(self.tail) == []

    def is_before(self, *release: int) -> bool:
        """Whether a client older than this release wrote it."""
        return () < _release(str(self.version)) < release

    @property
    def conversational(self) -> bool:
        return self.type in _CONVERSATION

    @property
    def blocks(self) -> list[Block]:
        if self.message is None or not isinstance(self.message.content, list):
            return []
        return [block for block in self.message.content if isinstance(block, Block)]

    @property
    def text(self) -> str:
        if self.message and isinstance(self.message.content, str):
            return self.message.content
        return text_of(self.blocks)


def text_of(blocks: list[Block]) -> str:
    return "\n".join([block.text for block in blocks if block.text and block.type == "text"])


_decode = msgspec.json.Decoder(Record).decode


def decode(data: bytes) -> Record | None:
    """The record on a line, or None if it holds none."""
    try:
        return _decode(data)
    except (msgspec.ValidationError, RecursionError):
        return None
    except ValueError:
        pass
    try:  # the client can cut a string in the middle of a surrogate pair, which only `json` puts up with
        return _decode(
            json.dumps(json.loads(data.decode(errors="replace")), ensure_ascii=False).encode(errors="replace")
        )
    except (ValueError, RecursionError):
        return None


def unpack(raw: Raw) -> Any:
    try:
        return msgspec.json.decode(raw)
    except (ValueError, RecursionError):
        return None


def fields(raw: Raw) -> Document:
    return as_dict(unpack(raw))


def fire_origin(record: Record) -> Origin | None:
    """Whether a `scheduled_task_fire` is the wake or a cron job. With older clients, only the prompt may tell."""
    if record.task_kind == "loop" or str(unpack(record.content)).startswith("Claude resum"):
        return Origin.WAKE
    return Origin.CRON if record.task_id else None


def _origin_of_notice(text: str) -> Origin:
    """The client records a message from the mailbox as a notice too."""
    if is_from_the_operator(text):
        return Origin.OPERATOR
    return Origin.REVIVE if leads_with_tag(unwrapped(text)) else Origin.NOTICE


def _may_be_a_prompt(record: Record) -> bool:
    if record.type != "user" or record.turn_companion or record.queue_transcript_only or record.is_compact_summary:
        return False
    return record.message is not None and all(block.type != "tool_result" for block in record.blocks)


def _origin_by_sender(record: Record) -> Origin | None:
    if record.turn_origin == "scheduled":
        return Origin.CRON
    sender = record.turn_origin or as_dict(record.origin).get("kind")
    if record.is_meta:  # a goal, a channel or a peer; with no sender named, it may be only a note to the model
        return Origin.UNKNOWN if sender else None
    if sender == "sdk" or (sender is None and str(record.entrypoint).startswith("sdk")):
        return Origin.SCRIPT
    return Origin.HUMAN if sender in (None, "human") else Origin.UNKNOWN


def opener(record: Record) -> Origin | None:
    """What a user record opens a turn for, or None if it opens none."""
    if not _may_be_a_prompt(record):
        return None
    if record.wakeup_source:  # despite its name, `schedule_wakeup` is a cron job
        return Origin.WAKE if record.wakeup_source == "loop_wakeup" else Origin.CRON
    text = record.text.lstrip()
    if not record.turn_origin and text.startswith(_NO_TURN) and not text.startswith("<command-name>/loop<"):
        return None
    if is_notice(record):
        return _origin_of_notice(text)
    if leads_with_tag(text):
        return Origin.WAKE if record.is_meta or record.turn_origin == "scheduled" else Origin.REVIVE
    return _origin_by_sender(record)


def as_typed(text: str) -> str:
    """A prompt as it was typed or scheduled. The client records a slash command in tags."""
    if text.startswith(_GOAL_SET):  # its turn is opened by what the command printed
        return f"/goal {text.removeprefix(_GOAL_SET).removesuffix('</local-command-stdout>')}"
    if not text.startswith("<command-") or not (name := re.search("<command-name>([^<]*)</command-name>", text)):
        return text
    arguments = re.search("<command-args>(.*)</command-args>", text, re.DOTALL)
    return f"{name[1]} {arguments[1] if arguments else ''}".strip()


def is_branch_title(title: str) -> bool:
    """/branch makes up a title, and records it as if a person had given it."""
    return bool(re.search(r" \(Branch(?: \d+)?\)\Z", title))


def _tokens(usage: Usage) -> Tokens:
    cache_read = as_int(usage.cache_read_input_tokens) or 0
    context = (as_int(usage.input_tokens) or 0) + (as_int(usage.cache_creation_input_tokens) or 0) + cache_read
    output = as_int(usage.output_tokens) or 0
    return Tokens(context + output, output, cache_read, context)


def _with_iterations(tokens: Tokens, iterations: list[object]) -> Tokens:
    """A reply's usage sums its iterations of type `message`, and leaves out any other, such as an advisor's."""
    for iteration in map(as_dict, iterations):
        used = _tokens(msgspec.convert(iteration, Usage))
        if iteration.get("type", "message") == "message":
            tokens = replace(tokens, context=used.context or tokens.context)
        else:
            total = tokens.total + used.total
            tokens = Tokens(total, tokens.output + used.output, tokens.cache_read + used.cache_read, tokens.context)
    return tokens


def tokens_of(message: Message) -> Tokens | None:
    usage = message.usage
    if usage is None:
        return None
    if isinstance(usage.iterations, list) and len(usage.iterations) > 1:
        return _with_iterations(_tokens(usage), usage.iterations)
    return _tokens(usage)


def subagents_tokens(data: bytes, offset: int) -> TokensUsed | None:
    """What the reply on this line of a subagent's transcript used, if it holds one."""
    record = decode(data) if b'"usage"' in data else None
    return tokens_used(record, offset) if record else None


def tokens_used(record: Record, offset: int) -> TokensUsed | None:
    if record.message is None or not record.is_real_reply:
        return None
    return TokensUsed(parse_iso(record.timestamp) or 0, offset, record.message.id or "", tokens_of(record.message))


def opens_a_turn(data: bytes) -> bool:
    if b'"user"' not in data or b'"tool_use_id"' in data:
        return False
    record = decode(data)
    return record is not None and not record.is_sidechain and opener(record) is not None


def is_last_reply(record: Record) -> bool:
    """Whether the model has finished. Clients before 2.1.92 do not say so: there, words with no call are the end."""
    reason = record.message and record.message.stop_reason
    if reason is None and not record.is_aborted_mid_stream and record.is_before(2, 1, 92):
        return [block.type for block in record.blocks][-1:] == ["text"]
    return reason in ("end_turn", "stop_sequence", "refusal")


def is_notice(record: Record) -> bool:
    if kind := as_dict(record.origin).get("kind"):
        return bool(kind == "task-notification")
    return record.turn_origin != "human" and record.text.lstrip().startswith(NOTICE)


def _news_in(envelope: str) -> Iterator[TaskNews]:
    head = re.split("<result>|<event>", envelope, maxsplit=1)[0]
    status = re.search("<status>([^<]*)</status>", head)
    outcome = safe_line(status[1], 20) if status else ""
    parked = "is waiting on its own background work</summary>" in head
    if parked or outcome in ("running", "pending"):
        outcome = ""
    elif not outcome and envelope.startswith(("<event>[Monitor expired", "<event>[Monitor timed out"), len(head)):
        outcome = "expired"
    for task in re.findall("<task-id>([^<]*)</task-id>", head):
        yield TaskNews(safe_line(unescaped(task)), outcome, parked)


def task_news(text: object) -> tuple[TaskNews, ...]:
    if not isinstance(text, str) or not text.lstrip().startswith(NOTICE):
        return ()
    return tuple(news for envelope in text.split(NOTICE)[1:] for news in _news_in(envelope))
