"""A loop's past, rebuilt from its own files."""

from enum import StrEnum

from console.model.base import Evidence, Frozen, Time


class EventKind(StrEnum):
    TURN = "turn"
    FIRE = "fire"
    HUMAN = "human"
    END = "turn-end"
    ERROR = "error"
    COMPACTION = "compaction"
    ARM = "arm"
    FALLBACK = "fallback"
    CANCEL = "cancel"
    STOP = "stop"
    FAIRY = "fairy"
    FAIRY_END = "fairy-end"
    MONITOR = "monitor"
    MONITOR_END = "monitor-end"
    PRESENCE = "presence"
    MARKER = "marker"
    PROCESS = "process"
    VERDICT = "verdict"


class Event(Frozen, frozen=True):
    at: Time
    what: EventKind
    text: str
    path: str = ""
    offset: int = 0
    line: int | None = None
    until: Time | None = None  # when what it began ended, or was due to
    due: Time | None = None  # at a turn's end, when the next wake is due; at a fire, when it was
    awaiting: bool = False  # at a turn's end: a fairy will wake the session
    task: str = ""


class Incident(Frozen, frozen=True):
    """A time in which nothing was going to wake the loop, and something else then did."""

    began: Time
    ended: Time
    why: str
    ended_by: str


class TrackRecord(Frozen, frozen=True):
    began: Time | None = None
    ended: Time | None = None
    armed: int = 0
    fired: int = 0
    median_lateness: float | None = None
    worst_lateness: float | None = None
    dark: float = 0
    tokens: int = 0


class History(Frozen, frozen=True):
    timeline: tuple[Event, ...] = ()  # the newest events, and those around each incident
    incidents: tuple[Incident, ...] = ()
    record: TrackRecord = TrackRecord()
    evidence: tuple[Evidence, ...] = ()  # the verdict's, with line numbers
    left_out: int = 0


class Entry(Frozen, frozen=True):
    """One line of the journal: a change of verdict, or an action."""

    at: Time
    key: str
    name: str
    state: str  # a verdict's state; empty for an action
    text: str
