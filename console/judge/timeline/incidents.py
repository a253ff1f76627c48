"""Deaths, hold-ups and the times in which there was a loop, read from its spans. Nothing here judges."""

from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from console.model.history import Entry, Incident, MendedBy, Span
from console.model.memory import Memory
from console.model.times import MINUTE
from console.model.verdict import Cause, State

MOST_KEPT = 5000
SHORTEST = MINUTE
_SAME_MOMENT = 2
_REVIVE_TAKES = 2 * MINUTE  # with a resume
_OVER = (State.OFF, State.STOPPING)
_OUTAGES = (Cause.API_ERROR, Cause.USAGE_LIMIT, Cause.ROUND_FAILED)
_PROMPTS = (Cause.PERMISSION, Cause.QUESTION)


def is_trouble(span: Span) -> bool:
    if span.state is State.LATE:
        return span.cause in _OUTAGES
    return span.state in (State.DEAD, State.BLOCKED, State.STUCK)


def automatic_tries(memory: Memory, entries: Sequence[Entry]) -> list[float]:
    """A transcript shows the same line, whether a person pressed the key or a watcher did."""
    logged = (entry.at for entry in entries if not entry.state and "auto_revive" in entry.text)
    return [*memory.revives, *logged]


def _goes_on(incident: Incident, span: Span) -> bool:
    """A turn that leaves it in the same trouble has mended nothing."""
    is_soon = span.began - incident.ended < SHORTEST
    if incident.state is State.DEAD:
        return span.state is State.DEAD and (is_soon or (span.since or span.began) <= incident.ended)
    if span.state is State.DEAD or span.cause != incident.cause:
        return False
    return span.began == incident.ended if span.cause in _PROMPTS else is_soon


class Incidents:
    """Give it spans in order, then call `finish`. No two incidents overlap."""

    def __init__(self, tries: Sequence[float]) -> None:
        self.deaths: deque[Incident] = deque(maxlen=MOST_KEPT)
        self.holdups: deque[Incident] = deque(maxlen=MOST_KEPT)
        self.runs: deque[tuple[float, float]] = deque(maxlen=MOST_KEPT)
        self._tries = tries
        self._open: Incident | None = None
        self._is_witnessed = False
        self._attempt: Span | None = None  # the first work since the open incident's last span
        self._free_since = 0.0  # no incident can begin before this time

    def add(self, span: Span) -> None:
        if self._open is None or span.state is not State.WORKING:
            self._weigh(span)
        elif self._attempt is None:
            self._attempt = span
        if span.state not in (*_OVER, State.UNKNOWN):
            self._extend_run(span)

    def finish(self) -> None:
        if self._open and self._attempt:
            self._close(self._open, self._attempt)
        elif self._open:
            self._keep(replace(self._open, lasting=True))

    def _extend_run(self, span: Span) -> None:
        began = self._open.began if self._open else span.began
        if self.runs and self.runs[-1][1] >= began:
            began = self.runs.pop()[0]
        self.runs.append((began, span.ended))

    def _weigh(self, span: Span) -> None:
        if self._open and is_trouble(span) and _goes_on(self._open, span):
            self._open = replace(self._open, ended=span.ended, state=span.state)
            self._is_witnessed |= span.is_witnessed
            self._attempt = None
            return
        if self._open:
            self._close(self._open, span)
        if is_trouble(span):
            latest = min(span.began + _SAME_MOMENT, span.ended)  # a span begins at the first of several close records
            began = max(min(span.since or span.began, latest), self._free_since)
            self._open = Incident(began, span.ended, span.summary, span.state, span.cause)
            self._is_witnessed = span.is_witnessed
        elif span.state in _OVER:
            self._free_since = span.ended

    def _mender(self, incident: Incident, following: Span) -> MendedBy:
        if following.state in _OVER and self._attempt is None:
            return MendedBy.END
        if incident.cause in _PROMPTS:
            return MendedBy.PERSON
        turn = (self._attempt or following).turn
        if turn is None or turn.at < incident.ended - _SAME_MOMENT:
            return MendedBy.UNKNOWN
        earliest = max(turn.at - _REVIVE_TAKES, incident.began)
        if turn.by is MendedBy.REVIVE and any(earliest <= at <= turn.at + _SAME_MOMENT for at in self._tries):
            return MendedBy.AUTO_REVIVE
        return turn.by

    def _close(self, incident: Incident, following: Span) -> None:
        incident = replace(incident, mended_by=self._mender(incident, following))
        if incident.state is not State.DEAD and is_trouble(following) and following.began - incident.ended < SHORTEST:
            began = max(min(following.since or following.began, following.began), incident.began)
            incident = replace(incident, ended=began, mended_by=MendedBy.UNKNOWN)
        if incident.state is State.DEAD and following.follows_undated_end and not self._is_witnessed:
            self._end_run(incident.began)  # the loop may have been ended before it fell silent
        elif self._is_worth_telling(incident):
            self._keep(incident)
        self._free_since = incident.ended
        self._open = None
        self._attempt = None

    def _is_worth_telling(self, incident: Incident) -> bool:
        """Not a moment's gap, as between Esc and the next prompt. A death that was seen or revived always is."""
        if incident.ended - incident.began >= SHORTEST:
            return True
        was_revived = incident.mended_by in (MendedBy.REVIVE, MendedBy.AUTO_REVIVE)
        return incident.state is State.DEAD and (self._is_witnessed or was_revived)

    def _end_run(self, at: float) -> None:
        if self.runs:
            began, _ = self.runs.pop()
            if began < at:
                self.runs.append((began, at))

    def _keep(self, incident: Incident) -> None:
        (self.deaths if incident.state is State.DEAD else self.holdups).append(incident)
