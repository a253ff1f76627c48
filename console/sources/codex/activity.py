"""The calls and words of each turn in a Codex rollout."""

from console.host.files import Document, as_dict, as_list
from console.model.activity import Step
from console.model.text import excerpt, paragraphs, safe_line
from console.sources.codex.rollout import CALLS, RESULTS, Turns, call_argument, parsed, usage_in
from console.sources.turn_log import LoggedTurn


class RolloutTurns:
    def __init__(self) -> None:
        self._turns = Turns(from_the_start=False)
        self._newest: LoggedTurn | None = None
        self._counted = 0  # the thread's running total: a count can be written again with nothing added

    def opens_a_turn(self, data: bytes) -> bool:
        return b'"task_started"' in data and as_dict(parsed(data).get("payload")).get("type") == "task_started"

    def add(self, offset: int, data: bytes) -> LoggedTurn | None:
        record = parsed(data)
        payload = as_dict(record.get("payload"))
        is_opening = payload.get("type") == "task_started"
        if self._newest is None and not is_opening and payload.get("type") not in (*CALLS, "task_complete"):
            return None
        self._turns.add(offset, record)
        if (turn := self._turns.turn) is None:
            return None
        if self._newest is None or is_opening:
            self._newest = LoggedTurn(turn)
        self._newest.turn = turn
        if record.get("type") == "response_item":
            _take_item(payload, self._newest)
        elif payload.get("type") == "token_count":
            total = usage_in(payload, "total_token_usage")
            if total and total != self._counted:
                self._newest.tokens += usage_in(payload, "last_token_usage")
                self._counted = total
        return self._newest


def _take_item(item: Document, newest: LoggedTurn) -> None:
    kind = item.get("type")
    call_id = safe_line(item.get("call_id"))
    if kind in CALLS:
        newest.called(Step(call_argument(item), safe_line(item.get("name"), 60) or "?", open=True), call_id)
    elif kind in RESULTS:
        newest.answered(call_id)
    elif kind == "message":
        words = "\n".join(paragraphs(as_dict(part).get("text")) for part in as_list(item.get("content"))).strip()
        if item.get("role") == "user" and not newest.steps:  # the prompt follows any notes that the client adds
            newest.prompt = excerpt(words)
        elif item.get("role") == "assistant" and words:
            newest.said(words)
