"""From a stream of events to a timeline, the earlier incidents and a track record, in bounded memory."""

from collections import Counter, deque
from itertools import accumulate, islice

from msgspec.structs import replace

from console.judge.client import FAILURES_TO_BE_STUCK
from console.model.history import ENDINGS, OPENINGS, Event, EventKind, History, Incident, MendedBy, TrackRecord, Usage
from console.model.verdict import Cause, State

NEWEST = 1500
AROUND = 20  # events kept on each side of an incident
MOST_WITH_EVENTS = 100
MOST_KEPT = 5000  # of incidents, runs and turns' openings
SHORTEST_GAP = 60
SAME_MOMENT = 10
_FOR_A_PERSON = (Cause.AUTH, Cause.BILLING, Cause.CONTEXT_FULL)

Numbered = tuple[int, Event]


class Historian:
    """A gap opens when a looping session is left with nothing to wake it, and closes with the turn that mends that."""

    def __init__(self, grace: float, *, self_paced: bool = True) -> None:
        """A loop that is not `self_paced` arms no wakes, so that a turn which ends with none says nothing."""
        self._grace, self._self_paced = grace, self_paced
        self._newest: deque[Numbered] = deque(maxlen=NEWEST)
        self._around: deque[list[Numbered]] = deque(maxlen=2 * MOST_WITH_EVENTS)
        self._deaths: deque[Incident] = deque(maxlen=MOST_KEPT)
        self._holdups: deque[Incident] = deque(maxlen=MOST_KEPT)
        self._runs: deque[tuple[float, float]] = deque(maxlen=MOST_KEPT)
        self._openings: deque[tuple[float, str]] = deque(maxlen=MOST_KEPT)
        self._lateness: Counter[int] = Counter()
        self._counts: Counter[EventKind] = Counter()
        self._number = self._failures = 0
        self._looping = self._in_turn = self._retrying = False
        self._due: float | None = None
        self._opening: Event | None = None
        self._gap: Incident | None = None
        self._before_gap: list[Numbered] = []
        self._outage: Incident | None = None  # turns are failing

    def add(self, event: Event | Incident) -> None:
        """In file order. A source that sees a whole hold-up by itself gives it as an incident."""
        if isinstance(event, Incident):
            self._holdups.append(event)
            self._around.append(self._latest())
            return
        if event.what is EventKind.STOP and not self._looping:
            return
        self._number += 1
        self._newest.append((self._number, event))
        self._counts[event.what] += 1
        if event.what in OPENINGS:
            self._opened(event)
        elif event.what in ENDINGS:
            self._ended(event)
        elif event.what is EventKind.ARM:
            self._loops(event.at)
            self._due, self._retrying = event.until, False
            self._answered()
            self._mended()
        elif event.what is EventKind.FALLBACK:
            self._retrying = True
        elif event.what is EventKind.STOP:
            self._stopped(event)
        elif event.what is EventKind.CANCEL and not self._in_turn:
            self._cancelled(event)

    def _loops(self, at: float) -> None:
        if not self._looping:
            self._looping = True
            self._runs.append((at, 0))

    def _opened(self, event: Event) -> None:
        if self._due and not self._in_turn and event.at > self._due + self._grace:
            self._lost(self._due, "the wake did not come", Cause.WAKE_MISSED)
        was_never_armed = self._gap is not None and self._due is None and event.due is None
        if event.what is EventKind.FIRE and (self._retrying or was_never_armed):
            event = replace(event, by=MendedBy.FALLBACK)
        self._opening, self._in_turn = event, True
        self._openings.append((event.at, event.by))
        if event.what is EventKind.FIRE or not self._self_paced:
            self._loops(event.at)
        if event.what is EventKind.FIRE:
            self._retrying = False
            if event.due:
                self._lateness[max(round(event.at - event.due), 0)] += 1

    def _ended(self, event: Event) -> None:
        self._in_turn, self._due = False, event.due
        if event.what is EventKind.ERROR:
            self._failed(event)
        elif event.cause != Cause.PROCESS_GONE:
            self._answered()
        if event.awaiting or (event.due and event.at <= event.due + self._grace):
            if event.due or event.loop_asked:
                self._loops(event.at)
            self._mended()
        elif event.cause in _FOR_A_PERSON:
            self._due = None
            self._mended()  # it is blocked from here on
        else:
            self._lost(max(event.at, event.until or 0), event.text, event.cause)

    def _cancelled(self, event: Event) -> None:
        self._due = event.due
        if self._gap and event.cause == Cause.PROCESS_GONE and abs(event.at - self._gap.began) < SAME_MOMENT:
            if self._gap.cause == Cause.WAKE_CANCELLED:  # a client drops its wake as it exits
                self._gap = replace(self._gap, why=event.text, cause=event.cause)
        elif not (event.due or event.awaiting):
            self._lost(event.at, event.text, event.cause)

    def _stopped(self, event: Event) -> None:
        self._answered()
        self._mended()
        if self._looping:
            self._runs[-1] = (self._runs[-1][0], event.at)
        self._looping, self._due = False, None

    def _failed(self, event: Event) -> None:
        if not self._looping:
            return
        self._failures += 1
        state = State.STUCK if self._failures >= FAILURES_TO_BE_STUCK else State.LATE
        state = State.BLOCKED if event.cause in _FOR_A_PERSON else state
        began = self._outage.began if self._outage else event.at
        self._outage = Incident(began, event.at, event.text, "", state.value, event.cause)

    def _answered(self) -> None:
        if self._outage and (holdup := self._ended_by_this_turn(self._outage)):
            self._holdups.append(holdup)
        self._outage, self._failures = None, 0

    def _lost(self, at: float, why: str, cause: str) -> None:
        if self._looping and self._self_paced and not self._gap:
            self._gap = Incident(at, at, why, "", cause=str(cause or Cause.NO_REARM))
            self._before_gap = self._latest()

    def _mended(self) -> None:
        if self._gap and (death := self._ended_by_this_turn(self._gap)):
            self._deaths.append(death)
            self._around.append(self._before_gap + self._latest())
        self._gap = None

    def _ended_by_this_turn(self, incident: Incident) -> Incident | None:
        """None for a moment's gap, as between Esc and the next prompt. What had to be revived counts however short."""
        if (opening := self._opening) is None or opening.at <= incident.began:
            return None
        if opening.at - incident.began < SHORTEST_GAP and opening.by != MendedBy.REVIVE:
            return None
        return replace(incident, ended=opening.at, ended_by=opening.text, mended_by=opening.by)

    def _latest(self) -> list[Numbered]:
        return list(islice(reversed(self._newest), AROUND))

    def history(self, usage: Usage | None, until: float, dead_since: float | None) -> History:
        """Call once, at the end. `dead_since` adds the present death to the time spent dark."""
        if self._in_turn and not dead_since:
            self._mended()
        kept = dict([*(each for events in self._around for each in events), *self._newest])
        timeline = _with_ends([kept[number] for number in sorted(kept)])
        seconds = sorted(self._lateness)
        running = accumulate(self._lateness[second] for second in seconds)
        median = next((s for s, n in zip(seconds, running, strict=True) if 2 * n >= self._lateness.total()), None)
        dark = sum(death.ended - death.began for death in self._deaths)
        record = TrackRecord(
            began=self._runs[0][0] if self._runs else None,
            ended=until,
            armed=self._counts[EventKind.ARM],
            fired=self._counts[EventKind.FIRE],
            median_lateness=median,
            worst_lateness=max(seconds, default=None),
            dark=dark + (max(until - dead_since, 0) if dead_since else 0),
            tokens=usage.tokens.total if usage else 0,
        )
        return History(
            tuple(timeline),
            tuple(self._deaths),
            record,
            left_out=self._number - len(timeline),
            holdups=(*self._holdups, *([replace(self._outage, ended=until, lasting=True)] if self._outage else ())),
            unmended=self._gap,
            runs=tuple(self._runs),
            openings=tuple(self._openings),
            usage=usage,
        )


def _with_ends(events: list[Event]) -> list[Event]:
    """Gives each turn, wake and task the time at which it really ended."""
    open_now: dict[str, int] = {}

    def close(lane: str, at: float, *, only_sooner: bool = False) -> None:
        if (index := open_now.pop(lane, None)) is not None:
            planned = events[index].until
            events[index] = replace(events[index], until=min(at, planned) if planned and only_sooner else at)

    for index, event in enumerate(events):
        if event.what in OPENINGS:
            close("turn", events[index - 1].at)
            open_now["turn"] = index
        elif event.what in ENDINGS:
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
