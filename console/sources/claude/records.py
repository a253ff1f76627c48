"""One line of a Claude Code transcript, decoded no further than we need. Unknown types and keys are ignored."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from console.host.files import Document, as_dict
from console.model.session import ApiError, Fault, Origin
from console.model.text import leads_with_tag, safe_line, unescaped
from console.model.times import as_time

NOTHING = Raw(b"null")
NOTICE = "<task-notification>"
INTERRUPT = "[Request interrupted by user"
HOOK_FEEDBACK = "Stop hook feedback"
_NO_TURN = (INTERRUPT, HOOK_FEEDBACK, "This session is being continued", "<command-name>", "<local-command-", "<bash-")
_CONVERSATION = frozenset(("user", "assistant", "system", "attachment"))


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
    quota_limits: Any = None
    api_error_params: Any = None

    @property
    def conversational(self) -> bool:
        return self.type in _CONVERSATION

    @property
    def blocks(self) -> list[Block]:
        content = self.message and self.message.content
        return [block for block in content if isinstance(block, Block)] if isinstance(content, list) else []

    @property
    def text(self) -> str:
        if self.message and isinstance(self.message.content, str):
            return self.message.content
        return "\n".join(block.text for block in self.blocks if block.text and block.type == "text")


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


def fire_origin(record: Record) -> Origin:
    """Whether a `scheduled_task_fire` is the wake or a cron job. Older clients say so only in words."""
    words = str(unpack(record.content))
    return Origin.WAKE if record.task_kind == "loop" or words.startswith("Claude resum") else Origin.CRON


def opener(record: Record) -> Origin | None:
    """What a user record opens a turn for, or None if it opens none."""
    if record.type != "user" or record.turn_companion or record.queue_transcript_only or record.is_compact_summary:
        return None
    if record.message is None or any(block.type == "tool_result" for block in record.blocks):
        return None
    if record.wakeup_source:  # despite its name, `schedule_wakeup` is a cron job
        return Origin.WAKE if record.wakeup_source == "loop_wakeup" else Origin.CRON
    text = record.text.lstrip()
    if not record.turn_origin and text.startswith(_NO_TURN):
        return None
    if is_notice(record):
        return Origin.NOTICE
    if leads_with_tag(text):
        return Origin.WAKE if record.is_meta or record.turn_origin == "scheduled" else Origin.REVIVE
    if record.turn_origin == "scheduled":
        return Origin.CRON
    return None if record.is_meta and not record.turn_origin else Origin.HUMAN


def is_notice(record: Record) -> bool:
    if kind := as_dict(record.origin).get("kind"):
        return bool(kind == "task-notification")
    return record.turn_origin != "human" and record.text.lstrip().startswith(NOTICE)


class Notice(NamedTuple):
    task: str
    outcome: str  # empty while the task goes on


def notices(text: object) -> Iterator[Notice]:
    if not isinstance(text, str) or not text.lstrip().startswith(NOTICE):
        return
    for envelope in text.split(NOTICE)[1:]:
        head = re.split("<result>|<event>", envelope, maxsplit=1)[0]
        status = re.search("<status>([^<]*)</status>", head)
        outcome = safe_line(status[1], 20) if status else ""
        if "is waiting on its own background work</summary>" in head or outcome in ("running", "pending"):
            outcome = ""
        elif not outcome and envelope.startswith(("<event>[Monitor expired", "<event>[Monitor timed out"), len(head)):
            outcome = "expired"
        for task in re.findall("<task-id>([^<]*)</task-id>", head):
            yield Notice(safe_line(unescaped(task)), outcome)


def api_error(record: Record) -> ApiError:
    text = safe_line(record.text)
    limits = as_dict(record.quota_limits) or as_dict(as_dict(record.api_error_params).get("rate_limit_info"))
    resets = as_time(limits.get("resetsAt"))
    if record.error == "authentication_failed":
        return ApiError(Fault.AUTH, text)
    if record.error == "billing_error":
        return ApiError(Fault.BILLING, text)
    if record.api_error == "prompt_too_long" or text.startswith("Prompt is too long"):
        return ApiError(Fault.TOO_LONG, text)
    if record.api_error == "usage_limit_reached" or (record.error == "rate_limit" and (resets or "hit your" in text)):
        return ApiError(Fault.QUOTA, text, resets)
    return ApiError(Fault.OTHER, text)
