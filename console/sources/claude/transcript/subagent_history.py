"""What a subagent's transcript adds to its lead's history: the tokens that it used, and what it got done."""

from collections.abc import Callable

from msgspec import Raw

from console.model.events import TokensUsed
from console.model.times import parse_iso
from console.model.work import Deed
from console.sources.claude.transcript import records
from console.sources.claude.transcript.deeds import GIT_OPERATION, deeds_of, may_get_something_done
from console.sources.claude.transcript.records import Record


class SubagentReader:
    """It decodes no result that cannot tell of a deed, since results are most of a transcript."""

    def __init__(self, tell_of_tokens: Callable[[TokensUsed], None], tell_of_a_deed: Callable[[Deed], None]) -> None:
        self._tell_of_tokens = tell_of_tokens
        self._tell_of_a_deed = tell_of_a_deed
        self._awaited: dict[str, tuple[str, Raw]] = {}  # each call's tool and input, by its id

    def read(self, data: bytes, offset: int) -> None:
        if not (self._awaited or b'"usage"' in data or GIT_OPERATION in data):
            return
        record = records.decode(data)
        if record is None:
            return
        if used := records.tokens_used(record, offset):
            self._tell_of_tokens(used)
            self._calls(record)
        elif record.type == "user":
            self._results(record)

    def _calls(self, record: Record) -> None:
        for block in record.blocks:
            if block.id and block.name and may_get_something_done(block.name, block.input):
                self._awaited[block.id] = (block.name, block.input.copy())

    def _results(self, record: Record) -> None:
        at = parse_iso(record.timestamp) or 0
        for block in record.blocks:
            tool, given = self._awaited.pop(block.tool_use_id or "", ("Bash", records.NOTHING))
            for deed in deeds_of(tool, given, record.tool_use_result, at, has_failed=block.is_error is True):
                self._tell_of_a_deed(deed)
