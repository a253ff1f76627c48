"""A Codex rollout's records as events."""

import zlib
from collections.abc import Callable
from functools import partial

from console.host.files import Document, as_dict, as_int, as_list
from console.model import events
from console.model.codex import Approval
from console.model.events import Effort, Event, Tokens
from console.model.session import Ending, Origin
from console.model.text import paragraphs, safe_line
from console.model.times import parse_iso
from console.model.work import Deed
from console.sources.arguments import argument_of
from console.sources.codex.calls import arguments_of, effort_of, has_failed, parsed, possible_approval
from console.sources.codex.deeds import deeds_of
from console.sources.codex.errors import api_error
from console.sources.codex.places import opens_a_turn, running_total
from console.sources.turn_log import RecordFormat

_ENDS = ("task_complete", "turn_aborted")
_CALLS = ("function_call", "custom_tool_call")
_HOSTED_CALLS = ("web_search_call", "image_generation_call")  # the API runs these, and records them when they are over
_RESULTS = ("function_call_output", "custom_tool_call_output")
_CLIENTS_OWN_NOTES = ("<codex_internal_context", "<environment_context", "<turn_aborted")


def _tokens(usage: Document) -> Tokens:
    output = as_int(usage.get("output_tokens")) or 0
    total = as_int(usage.get("total_tokens")) or (as_int(usage.get("input_tokens")) or 0) + output
    return Tokens(total, output, as_int(usage.get("cached_input_tokens")) or 0, context=total)


class RolloutReader:
    def __init__(
        self,
        tell: Callable[[Event], None],
        *,
        has_a_goal: bool = False,
        may_begin_in_a_turn: bool = False,
        tokens_before: int | None = None,
        tell_of_a_deed: Callable[[Deed], None] | None = None,
    ) -> None:
        self._tell = tell
        self._tell_of_a_deed = tell_of_a_deed
        self._has_a_goal = has_a_goal
        self._may_begin_in_a_turn = may_begin_in_a_turn
        self._at = 0.0
        self._offset = 0
        self._has_begun = False
        self._is_in_a_turn = False
        self._open_calls: dict[str, Approval | None] = {}
        self._limits: Document = {}
        self._running_total = tokens_before
        self._last_said = ""
        self._has_worked = False
        self._asks_a_person = True

    @property
    def approval(self) -> Approval | None:
        """Results are written together, so an ordinary command's may only be waiting for a slower call."""
        waits = [each for each in self._open_calls.values() if each]
        escalated = [each for each in waits if each.escalated]
        if escalated:
            return escalated[0]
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
            self._begin(payload)
        if self._is_in_a_turn:
            self._tell(events.Noted(at, offset))
            self._take(kind, payload)
        if self._tell_of_a_deed:
            for deed in deeds_of(payload, at):
                self._tell_of_a_deed(deed)

    def _origin(self, opening: Document) -> Origin:
        """Codex marks a goal's own turns. A bridge's turn looks just like a person's."""
        attribution = as_dict(opening.get("turn_attribution"))
        if self._has_a_goal and attribution and attribution.get("turn_trigger") != "goal":
            return Origin.HUMAN
        return Origin.UNSTATED

    def _begin(self, opening: Document) -> None:
        self._has_begun = True
        self._is_in_a_turn = True
        self._open_calls.clear()
        self._limits = {}
        self._last_said = ""
        self._has_worked = False
        self._tell(events.TurnBegan(self._at, self._offset, self._origin(opening)))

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
        total = running_total(payload)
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
            self._tell(events.CallEnded(self._at, self._offset, call, has_failed(item)))
        elif kind in _CALLS:
            self._said("")
            self._call(call, safe_line(item.get("name"), 60), arguments_of(item))
        elif kind in _HOSTED_CALLS:
            self._said("")
            self._tell(events.CallBegan(self._at, self._offset, "", str(kind).removesuffix("_call"), "", Effort.WORKS))
            self._tell(events.CallEnded(self._at, self._offset, ""))
        elif kind == "reasoning":
            self._said("")
        elif item.get("role") == "assistant":
            self._said(words)
        elif item.get("role") == "user" and not words.startswith(_CLIENTS_OWN_NOTES):
            self._tell(events.PromptShown(self._at, self._offset, words))

    def _call(self, call: str, tool: str, arguments: Document) -> None:
        approval = possible_approval(tool, arguments, self._at, self._offset)
        self._open_calls[call] = approval if self._asks_a_person else None
        effort = effort_of(tool, arguments, has_worked=self._has_worked)
        self._has_worked = self._has_worked or effort in (Effort.WORKS, Effort.CHANGES)
        checksum = zlib.crc32(ascii((tool, arguments)).encode())
        self._tell(events.CallBegan(self._at, self._offset, call, tool, argument_of(arguments), effort, checksum))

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
GOAL_ROLLOUT = RecordFormat(partial(RolloutReader, has_a_goal=True), opens_a_turn)
