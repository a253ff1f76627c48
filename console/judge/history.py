"""From a stream of events to a timeline, a list of earlier gaps and a track record, in bounded memory."""

from collections import Counter, deque
from itertools import accumulate, islice

from msgspec.structs import replace

from console.model.history import Event, EventKind, History, Incident, TrackRecord

NEWEST = 1500
AROUND = 20  # events kept on each side of an incident
MOST_INCIDENTS = 100
SHORTEST_GAP = 60
_OPENINGS = (EventKind.FIRE, EventKind.HUMAN, EventKind.TURN)
_ENDINGS = (EventKind.END, EventKind.ERROR)


class Historian:
    """A gap opens when a looping session is left with nothing to wake it, and closes with the turn that mends that."""

    def __init__(self, grace: float, *, monitor_paced: bool = False) -> None:
        self._grace, self._monitor_paced = grace, monitor_paced
        self._newest: deque[Event] = deque(maxlen=NEWEST)
        self._incidents: deque[tuple[Incident, list[Event]]] = deque(maxlen=MOST_INCIDENTS)
        self._lateness: Counter[int] = Counter()
        self._counts: Counter[EventKind] = Counter()
        self._files: dict[str, int] = {}  # each transcript's place in the order
        self._began: float | None = None
        self._dark = 0.0
        self._looping = self._in_turn = False
        self._due: float | None = None
        self._opening: Event | None = None
        self._gap: tuple[float, str, list[Event]] | None = None

    def add(self, event: Event) -> None:
        if event.what in _ENDINGS and self._newest and self._newest[-1].what is EventKind.END:
            self._newest.pop()  # a reply's end, then the turn's own
            self._counts[EventKind.END] -= 1
        self._newest.append(event)
        self._files.setdefault(event.path, len(self._files))
        self._counts[event.what] += 1
        if event.what in _OPENINGS:
            self._opened(event)
        elif event.what in _ENDINGS:
            self._in_turn, self._due = False, event.due
            if event.due or event.awaiting:
                self._mended()
            else:
                self._lost(event.at, event.text)
        elif event.what is EventKind.ARM:
            self._began, self._looping, self._due = self._began or event.at, True, event.until
            self._mended()
        elif event.what is EventKind.STOP:
            self._looping, self._due, self._gap = False, None, None
        elif event.what is EventKind.CANCEL and not self._in_turn:
            self._due = None
            self._lost(event.at, event.text)

    def _opened(self, event: Event) -> None:
        if self._due and not self._in_turn and event.at > self._due + self._grace:
            self._lost(self._due, "the wake did not come")
        self._opening, self._in_turn = event, True
        if event.what is EventKind.FIRE and event.due:
            self._lateness[max(round(event.at - event.due), 0)] += 1

    def _lost(self, at: float, why: str) -> None:
        if self._looping and not self._gap and not self._monitor_paced:
            self._gap = (at, why, self._latest(AROUND))

    def _latest(self, number: int) -> list[Event]:
        return list(islice(reversed(self._newest), number))[::-1]

    def _mended(self) -> None:
        if self._gap and self._opening and self._opening.at - self._gap[0] >= SHORTEST_GAP:
            began, why, events = self._gap
            self._dark += self._opening.at - began
            self._incidents.append(
                (Incident(began, self._opening.at, why, self._opening.text), events + self._latest(AROUND))
            )
        self._gap = None

    def history(self, tokens: int, until: float, dead_since: float | None) -> History:
        """`dead_since` adds the present death to the time spent dark."""
        kept = dict.fromkeys([*(event for _, events in self._incidents for event in events), *self._newest])
        timeline = _with_ends(sorted(kept, key=lambda event: (self._files[event.path], event.line or 0, event.at)))
        seconds = sorted(self._lateness)
        running = accumulate(self._lateness[second] for second in seconds)
        median = next((s for s, n in zip(seconds, running, strict=True) if 2 * n >= self._lateness.total()), None)
        dark = self._dark + (max(until - dead_since, 0) if dead_since else 0)
        armed, fired = self._counts[EventKind.ARM], self._counts[EventKind.FIRE]
        record = TrackRecord(self._began, until, armed, fired, median, max(seconds, default=None), dark, tokens)
        incidents = tuple(incident for incident, _ in self._incidents)
        return History(tuple(timeline), incidents, record, left_out=max(self._counts.total() - len(timeline), 0))


def _with_ends(events: list[Event]) -> list[Event]:
    """Gives each turn, wake and task the time at which it really ended."""
    open_now: dict[str, int] = {}

    def close(lane: str, at: float, *, only_sooner: bool = False) -> None:
        if (index := open_now.pop(lane, None)) is not None:
            planned = events[index].until
            events[index] = replace(events[index], until=min(at, planned) if planned and only_sooner else at)

    for index, event in enumerate(events):
        if event.what in _OPENINGS:
            close("turn", events[index - 1].at)
            open_now["turn"] = index
        elif event.what in _ENDINGS:
            close("turn", event.at)
        if event.what in (EventKind.ARM, EventKind.FALLBACK, EventKind.CANCEL, EventKind.STOP):
            close("wake", event.at, only_sooner=True)
            if event.until:
                open_now["wake"] = index
        elif event.what in (EventKind.FAIRY, EventKind.MONITOR):
            open_now[event.task] = index
        elif event.task:
            close(event.task, event.at)
    return events
