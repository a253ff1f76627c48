"""The calls and words of each turn in a Claude Code transcript."""

from console.model.activity import Step
from console.model.session import Ending, Origin
from console.model.text import excerpt, safe_line
from console.sources.claude import records
from console.sources.claude.records import Record
from console.sources.claude.session import SessionState
from console.sources.claude.tally import Tokens
from console.sources.turn_log import LoggedTurn, argument_of


class TranscriptTurns:
    """Where a turn begins and how it ends is `SessionState`'s to say, so that this agrees with the verdict."""

    def __init__(self) -> None:
        self._state = SessionState()
        self._newest: LoggedTurn | None = None
        self._tokens = Tokens()

    def opens_a_turn(self, data: bytes) -> bool:
        if b'"user"' not in data or b'"tool_use_id"' in data:
            return False
        record = records.decode(data)
        return bool(record and not record.is_sidechain and records.opener(record))

    def add(self, offset: int, data: bytes) -> LoggedTurn | None:
        record = records.decode(data)
        if record is None or record.is_sidechain:
            return self._newest
        self._state.add(record, offset)
        if (turn := self._state.turn) is None:
            return None
        newest = self._newest
        if newest is None or (newest.turn.started, newest.turn.origin) != (turn.started, turn.origin):
            prompt = excerpt(records.as_typed(record.text)) if turn.origin in (Origin.HUMAN, Origin.SCRIPT) else ""
            newest = self._newest = LoggedTurn(turn, prompt)
            self._tokens = Tokens()
        if turn.ending in (Ending.ANSWERED, Ending.CLOSED) and newest.turn.ending is None:
            newest.unarmed = turn.origin is Origin.WAKE and self._state.schedule.pending is None
        newest.turn = turn
        self._take_steps(record, newest)
        return newest

    def _take_steps(self, record: Record, newest: LoggedTurn) -> None:
        if record.is_real_reply:
            self._tokens.add(record.message)
            newest.tokens = self._tokens.total
            if words := record.text.strip():
                newest.said(words)
        for block in record.blocks:
            if block.type == "tool_use":
                argument = argument_of(records.fields(block.input), safe_line(record.cwd, 1000))
                newest.called(Step(argument, safe_line(block.name, 80) or "?", open=True), block.id)
            elif block.type == "tool_result":
                newest.answered(block.tool_use_id, failed=block.is_error is True)
