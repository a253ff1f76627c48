"""Following a wrapper's log, and telling its past."""

import math
from bisect import bisect_left
from functools import partial

from console.host import lines
from console.host.appended import Bookmark
from console.host.files import Look, failure, opened, reason
from console.judge.timeline.state import as_session, new_state
from console.judge.timeline.step import step
from console.model import events
from console.model.base import Refusal, Status
from console.model.events import Event
from console.model.run import RunProgress
from console.model.session import Session
from console.model.text import count
from console.sources.evidence import unreadable
from console.sources.history_request import HistoryRequest
from console.sources.run import records
from console.sources.run.reader import LogReader

_LINES_BETWEEN_REPORTS = 10_000
_RECENT_ROUNDS = 25
_RECENT_BYTES = 256 * 1024  # rounds that do nothing are short


def _first_needed(descriptor: int, end: int) -> int:
    """Where to begin so as to know how the run stood at `end`: before its failures, and before a spin."""
    has_met_a_good_round = False
    rounds = 0
    for offset, data in lines.backwards(descriptor, end):
        record = records.decode(data)
        if isinstance(record, records.Started):
            return offset
        if isinstance(record, records.Ended) and record.error is None:
            has_met_a_good_round = True
        if isinstance(record, records.Began):
            rounds += 1
            if has_met_a_good_round and (rounds > _RECENT_ROUNDS or end - offset > _RECENT_BYTES):
                return offset
    return 0


def _offset_before(descriptor: int, end: int, moment: float) -> int:
    """That of a line somewhat before this time."""

    def line_in(block: int) -> int:
        return lines.line_start(descriptor, block * lines.CHUNK)

    def time_in(block: int) -> float:
        found = (records.decode(data) for *_, data in lines.forwards(descriptor, line_in(block), end))
        return next((record.at for record in found if record), moment)

    first_after = bisect_left(range(end // lines.CHUNK + 1), moment, key=time_in)
    return line_in(max(first_after - 1, 0))


class RunLog:
    """Reads only what has been appended since the last look."""

    def __init__(self, path: str, count_since: float | None = None) -> None:
        self.count_since = count_since
        self._path = path
        self._bookmark = Bookmark()
        self._begin()

    @property
    def progress(self) -> RunProgress:
        return self._reader.progress

    def _begin(self) -> None:
        self._state = new_state(self.count_since)
        self._reader = LogReader(partial(step, self._state))

    def _start(self, descriptor: int, end: int) -> int:
        if self.count_since is not None:
            end = _offset_before(descriptor, end, self.count_since)
        return _first_needed(descriptor, end)

    def read(self, look: Look, name: str) -> Session:
        look.watch(self._path)
        try:
            with opened(self._path) as (descriptor, info):
                if not self._bookmark.holds(descriptor, info):
                    self._bookmark.move_to(descriptor, info, self._start(descriptor, info.st_size))
                    self._begin()
                for offset, data in self._bookmark.new_lines(descriptor, info):
                    self._reader.read(data, offset)
        except (OSError, ValueError) as error:
            self._bookmark = Bookmark()
            self._begin()
            look.note(self._path, failure(error), reason(error))
            return Session(name, self._path, failure(error))
        return self._checked(look, name)

    def _checked(self, look: Look, name: str) -> Session:
        if not self._state.last_at:
            look.note(self._path, Status.INVALID, "it holds no record of a run")
            return Session(name, self._path, Status.INVALID)
        if damaged := self._reader.damaged_lines:
            look.note(self._path, Status.INVALID, f"it has {count(damaged, 'damaged line')}, so only the rest is read")
        return as_session(self._state, name, self._path)


def tell_history(request: HistoryRequest) -> list[str]:
    """Raises Refusal."""
    path = request.session.path
    present_start = min((client.started for client in request.seen.clients), default=math.inf)

    def tell(event: Event) -> None:
        """The coming of the present wrapper is known from the look at it, and must not be told twice."""
        if not (isinstance(event, events.ClientCame) and event.at >= present_start):
            request.tell(event)

    reader = LogReader(tell, *request.extras) if request.extras else LogReader(tell, lambda _: None)
    request.tell(events.SessionRenewed(0, 0, path, is_same_conversation=True))
    try:
        with opened(path) as (descriptor, info):
            start = _first_needed(descriptor, _offset_before(descriptor, info.st_size, request.since))
            for number, (offset, _, data) in enumerate(lines.forwards(descriptor, start, info.st_size), 1):
                reader.read(data, offset)
                if number % _LINES_BETWEEN_REPORTS == 0:
                    request.progress((offset - start) / (info.st_size - start))
    except OSError as error:
        raise Refusal(unreadable(path, error)) from None
    return []
