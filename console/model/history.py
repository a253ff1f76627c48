"""A loop's past: its verdicts over time, and what is read from them."""

from enum import StrEnum

from console.model.base import Evidence, Frozen, Time
from console.model.progress import Streak
from console.model.verdict import Cause, State
from console.model.work import Work

SLICES = 48  # of a report's period, for its charts
WOKEN_BY_A_NOTICE = "woken by a task's notice"


class LineKind(StrEnum):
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


OPENINGS = (LineKind.FIRE, LineKind.HUMAN, LineKind.TURN)
ENDINGS = (LineKind.END, LineKind.ERROR)


class MendedBy(StrEnum):
    """What ended an incident. The values are a public contract."""

    PERSON = "person"
    REVIVE = "revive"
    AUTO_REVIVE = "auto_revive"
    FALLBACK = "fallback"
    WAKE = "wake"
    NOTICE = "notice"
    END = "end"
    UNKNOWN = "unknown"


class StoryLine(Frozen, frozen=True):
    """One line of triage's timeline."""

    at: Time
    what: LineKind
    text: str
    path: str = ""
    offset: int = 0
    line: int | None = None
    until: Time | None = None  # when what it began ended, or was due to
    task: str = ""


class Opening(Frozen, frozen=True):
    """When a turn began, and by what."""

    at: Time
    by: MendedBy


class Span(Frozen, frozen=True):
    """A time for which one verdict held."""

    began: Time
    ended: Time
    state: State
    cause: Cause | None
    since: Time | None  # the verdict's own date, which can be before it could be given
    summary: str
    turn: Opening | None = None  # the newest, when the span began
    is_witnessed: bool = False  # a console, a watcher or a command gave this verdict at the time
    follows_undated_end: bool = False  # the loop had been ended by now, and nothing says when


class Incident(Frozen, frozen=True):
    """A death, in which nothing was going to wake the loop; or a hold-up, in which it was blocked, stuck or late."""

    began: Time
    ended: Time
    why: str
    state: State = State.DEAD
    cause: Cause | None = None
    mended_by: MendedBy = MendedBy.UNKNOWN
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
    deaths_prevented: int = 0  # by the guard
    is_guarded: bool = False  # the guard has been seen to ask it
    failing_wakes: Streak | None = None  # the longest run of wakes in which every call failed
    repeating_wakes: Streak | None = None  # the longest run that did no work, and ended on the same words
    repeated_question: str = ""  # that those wakes asked, if they asked one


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
    timeline: tuple[StoryLine, ...] = ()  # the newest lines, and those around each incident
    left_out: int = 0
    evidence: tuple[Evidence, ...] = ()  # the verdict's, with line numbers
    deaths: tuple[Incident, ...] = ()
    holdups: tuple[Incident, ...] = ()
    runs: tuple[tuple[Time, Time], ...] = ()  # when there was a loop
    recent: tuple[Span, ...] = ()  # of the last hour
    record: TrackRecord = TrackRecord()
    usage: Usage | None = None  # None: its files do not tell
    work: Work | None = None  # the same
    caveats: tuple[str, ...] = ()

    @property
    def troubles(self) -> list[Incident]:
        """Deaths and hold-ups, oldest first."""
        return sorted((*self.deaths, *self.holdups), key=lambda each: each.began)


class Entry(Frozen, frozen=True):
    """One line of the journal: a change of verdict, or an action."""

    at: Time
    key: str
    name: str
    state: str  # a verdict's state; empty for an action
    text: str
    cause: str = ""
    since: Time | None = None
