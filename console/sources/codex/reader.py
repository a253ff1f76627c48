"""A Codex rollout's records as events."""

import re
from collections.abc import Callable

from console.host.files import Document, as_dict, as_int, as_list, strict_json
from console.model import events
from console.model.codex import Approval
from console.model.events import Effort, Event, Tokens
from console.model.session import Ending, Origin
from console.model.text import paragraphs, safe_line
from console.model.times import parse_iso
from console.sources.arguments import argument_of
from console.sources.claude.transcript.effort import command_only_looks
from console.sources.codex.errors import api_error
from console.sources.turn_log import RecordFormat

_ENDS = ("task_complete", "turn_aborted")
_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_FIRST_RESULT_MS = 10_000  # a command that still runs reports back after this long, unless its call says otherwise
_WRITING_TIME = 2
_BENEFIT_OF_DOUBT = 20


def parsed(data: bytes) -> Document:
    try:
        return strict_json(data)
    except (ValueError, RecursionError):
        return {}


def opens_a_turn(data: bytes) -> bool:
    return b'"task_started"' in data and as_dict(parsed(data).get("payload")).get("type") == "task_started"


def _arguments(call: Document) -> Document:
    """A function's arguments are JSON in a string. A custom tool's input, such as a patch, is free text."""
    text = call.get("arguments")
    if isinstance(text, str):
        return parsed(text.encode(errors="replace"))
    text = paragraphs(call.get("input"))
    return {"input": re.findall(r"^\*\*\* \w+ File: (.+)", text, re.MULTILINE) or text}


def _approval(tool: str, arguments: Document, at: float, offset: int) -> Approval | None:
    """None for a call that may rightly take long."""
    escalated = arguments.get("sandbox_permissions") == "require_escalated"
    if not escalated and tool != "exec_command":
        return None
    command = arguments.get("cmd") or arguments.get("command")
    if isinstance(command, list):
        command = " ".join(map(str, command))
    running_time = min(as_int(arguments.get("yield_time_ms")) or _FIRST_RESULT_MS, 3 * _FIRST_RESULT_MS) / 1000
    answer_due = at + running_time + _WRITING_TIME
    if not escalated:
        answer_due += _BENEFIT_OF_DOUBT
    return Approval(at, safe_line(command, 200), answer_due, offset, escalated)


def _tokens(usage: Document) -> Tokens:
    output = as_int(usage.get("output_tokens")) or 0
    total = as_int(usage.get("total_tokens")) or (as_int(usage.get("input_tokens")) or 0) + output
    return Tokens(total, output, as_int(usage.get("cached_input_tokens")) or 0, context=total)


class RolloutReader:
    def __init__(self, tell: Callable[[Event], None], *, may_begin_in_a_turn: bool = False) -> None:
        self._tell = tell
        self._may_begin_in_a_turn = may_begin_in_a_turn
        self._at = 0.0
        self._offset = 0
        self._has_begun = False
        self._is_in_a_turn = False
        self._open_calls: dict[str, Approval | None] = {}
        self._limits: Document = {}
        self._running_total: int | None = None
        self._last_said = ""
        self._has_worked = False
        self._asks_a_person = True

    @property
    def approval(self) -> Approval | None:
        """Results are written together, so an ordinary command's may only be waiting for a slower call."""
        waits = [each for each in self._open_calls.values() if each]
        if escalated := next((each for each in waits if each.escalated), None):
            return escalated
        return waits[0] if waits and len(waits) == len(self._open_calls) else None

    def read(self, data: bytes, offset: int) -> None:
        record = parsed(data)
        at = parse_iso(record.get("timestamp"))
        if at is None:
            return
        self._at = at
        self._offset = offset
        payload = as_dict(record.get("payload"))
        kind = payload.get("type") if record.get("type") == "event_msg" else record.get("type")
        is_first_of_a_turn = not self._has_begun and (self._may_begin_in_a_turn or kind in _ENDS)
        if kind == "task_started" or is_first_of_a_turn:
            self._begin()
        if self._is_in_a_turn:
            self._tell(events.Noted(at, offset))
            self._take(kind, payload)

    def _begin(self) -> None:
        self._has_begun = True
        self._is_in_a_turn = True
        self._open_calls.clear()
        self._limits = {}
        self._last_said = ""
        self._has_worked = False
        self._tell(events.TurnBegan(self._at, self._offset, Origin.UNSTATED))

    def _take(self, kind: object, payload: Document) -> None:
        if kind in _ENDS:
            self._end(payload)
        elif kind == "token_count":
            self._count(payload)
        elif kind == "turn_context":
            reviewer = payload.get("approvals_reviewer") or "user"
            self._asks_a_person = payload.get("approval_policy") != "never" and reviewer == "user"
            self._tell(events.Described(self._at, self._offset, model=safe_line(payload.get("model"), 80)))
        elif kind == "compacted":
            self._compacted()
        elif kind == "response_item":
            self._item(payload)

    def _compacted(self) -> None:
        """An open call is dropped with the rest of the history."""
        for call in self._open_calls:
            self._tell(events.CallEnded(self._at, self._offset, call))
        self._open_calls.clear()
        self._tell(events.Compacted(self._at, self._offset))

    def _count(self, payload: Document) -> None:
        """The last reply's usage is stated again whenever the limits are. The running total shows a new one."""
        self._limits = as_dict(payload.get("rate_limits")) or self._limits
        info = as_dict(payload.get("info"))
        if window := as_int(info.get("model_context_window")):
            self._tell(events.Described(self._at, self._offset, context_window=window))
        total = as_int(as_dict(info.get("total_token_usage")).get("total_tokens"))
        if total is None or total != self._running_total:
            self._running_total = total
            self._tell(events.TokensUsed(self._at, self._offset, "", _tokens(as_dict(info.get("last_token_usage")))))

    def _said(self, words: str) -> None:
        self._tell(events.Replied(self._at, self._offset, "", None, "" if words == self._last_said else words))
        self._last_said = words or self._last_said

    def _item(self, item: Document) -> None:
        kind = item.get("type")
        call = safe_line(item.get("call_id"))
        words = "\n".join(paragraphs(as_dict(part).get("text")) for part in as_list(item.get("content"))).strip()
        if kind in _RESULTS:
            self._open_calls.pop(call, None)
            self._tell(events.CallEnded(self._at, self._offset, call))
        elif kind in _CALLS:
            self._said("")
            self._call(call, safe_line(item.get("name"), 60), _arguments(item))
        elif kind == "reasoning":
            self._said("")
        elif item.get("role") == "assistant":
            self._said(words)
        elif item.get("role") == "user":  # the prompt follows any notes that the client adds
            self._tell(events.PromptShown(self._at, self._offset, words))

    def _call(self, call: str, tool: str, arguments: Document) -> None:
        self._open_calls[call] = _approval(tool, arguments, self._at, self._offset) if self._asks_a_person else None
        if not self._has_worked:
            self._has_worked = tool != "exec_command" or not command_only_looks(str(arguments.get("cmd")))
        effort = Effort.WORKS if self._has_worked else Effort.LOOKS
        self._tell(events.CallBegan(self._at, self._offset, call, tool, argument_of(arguments), effort))

    def _end(self, payload: Document) -> None:
        self._is_in_a_turn = False
        self._open_calls.clear()
        self._said(paragraphs(payload.get("last_agent_message")))
        if payload["type"] == "turn_aborted":
            self._tell(events.TurnEnded(self._at, self._offset, Ending.INTERRUPTED))
        elif failure := as_dict(payload.get("error")):
            error = api_error(failure, self._limits, self._at)
            self._tell(events.TurnEnded(self._at, self._offset, Ending.ERROR, error))
        else:
            self._tell(events.TurnEnded(self._at, self._offset, Ending.CLOSED))


ROLLOUT = RecordFormat(RolloutReader, opens_a_turn)
