"""A loop's past, rebuilt from its own files."""

from enum import StrEnum

from console.model.base import Evidence, Frozen, Time

SLICES = 48  # of a report's period, for its charts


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


OPENINGS = (EventKind.FIRE, EventKind.HUMAN, EventKind.TURN)
ENDINGS = (EventKind.END, EventKind.ERROR)


class MendedBy(StrEnum):
    """What ended an incident. The values are a public contract, and are sent as text, so that there can be more."""

    PERSON = "person"
    REVIVE = "revive"
    AUTO_REVIVE = "auto_revive"
    FALLBACK = "fallback"
    WAKE = "wake"
    NOTICE = "notice"
    END = "end"
    UNKNOWN = "unknown"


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
    cause: str = ""  # at a turn's end or a cancel: what a trouble that began here would be called
    by: str = ""  # at a turn's opening: a `MendedBy`
    loop_asked: bool = False  # at a turn's end: /loop was typed, and nothing has been armed since


class Incident(Frozen, frozen=True):
    """A death, in which nothing was going to wake the loop; or a hold-up, in which it was blocked, stuck or late."""

    began: Time
    ended: Time
    why: str
    ended_by: str
    state: str = "dead"
    cause: str = ""
    mended_by: str = ""  # a `MendedBy`
    lasting: bool = False  # `ended` is then only when we last looked

    def seconds_after(self, since: float) -> float:
        return max(self.ended - max(self.began, since), 0)


class Tokens(Frozen, frozen=True):
    """As the client counted them. A reply's input includes what it read from the cache."""

    total: int = 0
    output: int = 0
    cache_read: int = 0
    subagents: int = 0
    empty_wakes: int = 0


class Cost(Frozen, frozen=True):
    """What the client said that a whole session had cost."""

    usd: float
    read_at: Time


class Usage(Frozen, frozen=True):
    wakes: int = 0
    empty_wakes: int = 0
    failed_wakes: int = 0
    cadence: float | None = None  # the median time from wake to wake
    tokens: Tokens = Tokens()
    token_slices: tuple[int, ...] = ()
    cost: Cost | None = None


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
    holdups: tuple[Incident, ...] = ()  # `incidents` has only the deaths
    unmended: Incident | None = None  # the files end in it; only the verdict can say whether it is a death
    runs: tuple[tuple[Time, Time], ...] = ()  # when there was a loop; an end of 0 is still to come
    openings: tuple[tuple[Time, str], ...] = ()  # when the newest turns began, and by what
    usage: Usage | None = None  # None: its files do not tell
    caveats: tuple[str, ...] = ()

    @property
    def troubles(self) -> list[Incident]:
        """Deaths and hold-ups, oldest first."""
        return sorted((*self.incidents, *self.holdups), key=lambda each: each.began)


class Entry(Frozen, frozen=True):
    """One line of the journal: a change of verdict, or an action."""

    at: Time
    key: str
    name: str
    state: str  # a verdict's state; empty for an action
    text: str
    cause: str = ""
    since: Time | None = None
