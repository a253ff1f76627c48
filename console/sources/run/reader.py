"""A wrapper's log as events. A round is one turn, however many clients it starts."""

from collections.abc import Callable

from msgspec.structs import replace

from console.model import events
from console.model.events import Event
from console.model.run import RunEnd, RunProgress
from console.model.session import Ending, Origin
from console.model.text import safe_line
from console.model.work import Deed
from console.sources.run import records
from console.sources.turn_log import RecordFormat


class LogReader:
    def __init__(
        self,
        tell: Callable[[Event], None],
        tell_of_a_subagent: Callable[[events.TokensUsed], None] | None = None,
        tell_of_a_deed: Callable[[Deed], None] = lambda _: None,
    ) -> None:
        """Without `tell_of_a_subagent`, their tokens are told with the rest."""
        self.progress = RunProgress()
        self.damaged_lines = 0
        self._tell = tell
        self._tell_of_a_subagent = tell_of_a_subagent or tell
        self._tell_of_a_deed = tell_of_a_deed
        self._round_began = 0.0

    def read(self, data: bytes, offset: int) -> None:
        record = records.decode(data)
        match record:
            case records.Started():
                self._started(record, offset)
            case records.Planned():
                self._tell(events.RoundPlanned(record.at, offset, record.due, safe_line(record.reason)))
            case records.Began():
                self._began(record, offset)
            case records.Joined():
                self.progress = replace(self.progress, client_session=safe_line(record.session))
            case records.Told():
                self._told(record, offset)
            case records.Did():
                self._tell_of_a_deed(replace(record.deed, at=record.at))
            case records.Heard():
                self._tell(events.Noted(record.at, offset))
            case records.Ended():
                self._ended(record, offset)
            case records.Left():
                self._left(record, offset)
            case None if data.strip():
                self.damaged_lines += 1

    def _started(self, record: records.Started, offset: int) -> None:
        self.progress = RunProgress(record.rounds_done, record.rounds_done)
        self._tell(events.ClientCame(record.at, offset))
        self._tell(events.LoopDeclared(record.at, offset))
        self._tell(events.WrapperStarted(record.at, offset))

    def _began(self, record: records.Began, offset: int) -> None:
        self._round_began = record.at
        self.progress = replace(self.progress, round=record.round, client_session="")
        self._tell(events.TurnBegan(record.at, offset, Origin.ROUND))

    def _told(self, record: records.Told, offset: int) -> None:
        event = records.event_in(record, offset)
        if record.by_subagent and isinstance(event, events.TokensUsed):
            self._tell_of_a_subagent(event)
        elif event:
            self._tell(event)

    def _ended(self, record: records.Ended, offset: int) -> None:
        error = record.error
        if error:
            error = replace(error, text=safe_line(error.text))
        took = record.at - self._round_began if self._round_began else None
        self.progress = replace(self.progress, last_took=took)
        if record.ending is not Ending.INTERRUPTED:
            self.progress = replace(self.progress, rounds_done=record.round)
        self._tell(events.TurnEnded(record.at, offset, record.ending, error))

    def _left(self, record: records.Left, offset: int) -> None:
        end = RunEnd(record.at, record.how, safe_line(record.why), offset)
        self.progress = replace(self.progress, end=end)
        if end.is_over:
            self._tell(events.LoopEnded(record.at, 0))
        self._tell(events.LetGo(record.at, offset))


def opens_a_round(data: bytes) -> bool:
    return records.tag_of(records.Began) in data


RUN_LOG = RecordFormat(LogReader, opens_a_round)
