"""States, causes and finding codes. Their values are a public contract."""

from enum import StrEnum

from console.model.base import Evidence, Frozen
from console.model.keys import Action


class State(StrEnum):
    """Worst first."""

    RUNAWAY = "runaway"
    DEAD = "dead"
    BLOCKED = "blocked"
    STUCK = "stuck"
    UNKNOWN = "unknown"
    LATE = "late"
    STOPPING = "stopping"
    WORKING = "working"
    SUSPENDED = "suspended"
    SLEEPING = "sleeping"
    ON_CALL = "on-call"
    OFF = "off"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def needs_person(self) -> bool:
        return self.rank < State.UNKNOWN.rank

    @property
    def troubled(self) -> bool:
        """Needs a person, or cannot be seen."""
        return self.rank <= State.UNKNOWN.rank


_RANKS = {state: rank for rank, state in enumerate(State)}


class Cause(StrEnum):
    TWIN = "twin"
    ZOMBIE = "zombie"
    WAKE_STORM = "wake-storm"
    OVER_BUDGET = "over-budget"
    SPINNING = "spinning"
    PROCESS_GONE = "process-gone"
    NO_REARM = "no-rearm"
    WAKE_LOST = "wake-lost"
    WAKE_CANCELLED = "wake-cancelled"
    WAKE_MISSED = "wake-missed"
    API_ERROR = "api-error"
    USAGE_LIMIT = "usage-limit"
    MONITOR_DOWN = "monitor-down"
    BRIDGE_DOWN = "bridge-down"
    RECOVERED = "recovered"
    SILENT = "silent"
    NO_LOOP = "no-loop"
    PERMISSION = "permission"
    QUESTION = "question"
    AUTH = "auth"
    BILLING = "billing"
    CONTEXT_FULL = "context-full"
    HUNG_TURN = "hung-turn"
    CLIENT_STOPPED = "client-stopped"
    HUNG_COMPACTION = "hung-compaction"
    NO_PROGRESS = "no-progress"
    ROUND_FAILED = "round-failed"
    BRIDGE_TROUBLE = "bridge-trouble"
    UNREADABLE = "unreadable"
    UNREACHABLE = "unreachable"
    NO_EVIDENCE = "no-evidence"
    WAKE_OVERDUE = "wake-overdue"
    NO_REENTRY = "no-reentry"


class Confidence(StrEnum):
    PROVEN = "proven"
    LIKELY = "likely"
    UNKNOWN = "unknown"


class Verdict(Frozen, frozen=True):
    state: State
    cause: Cause | None
    since: float | None  # when it happened, not when we noticed
    confidence: Confidence
    summary: str
    advice: str
    remedy: Action | None = None  # what the advice points to
    doubt: str = ""  # what would settle a verdict that is only likely
    evidence: tuple[Evidence, ...] = ()


class Code(StrEnum):
    MARKER_INVALID = "marker-invalid"
    CADENCE_INVALID = "cadence-invalid"
    MARKER_STALE = "marker-stale"
    STRANDED_MARKER = "stranded-marker"
    PAST_END = "past-end"
    NO_MARKER = "no-marker"
    PROMPT_UNMARKED = "prompt-unmarked"
    SOLO_ARM = "solo-arm"
    OVERRIDE_FOREVER = "override-forever"
    WAIT_OVERDUE = "wait-overdue"
    NO_HEARTBEAT = "no-heartbeat"
    FAIRY_SILENT = "fairy-silent"
    MONITOR_DOWN = "monitor-down"
    MONITOR_STALE = "monitor-stale"
    MONITOR_ORPHAN = "monitor-orphan"
    MONITOR_DUPLICATE = "monitor-duplicate"
    CADENCE_DEAD_ZONE = "cadence-dead-zone"
    CADENCE_TOO_SLOW = "cadence-too-slow"
    BATON_STALLED = "baton-stalled"
    BATON_WAITING = "baton-waiting"
    MUTUAL_WAIT = "mutual-wait"
    QUESTION_PENDING = "question-pending"
    DEADMAN_DISABLED = "deadman-disabled"
    STATE_DESYNC = "state-desync"
    THREAD_MISMATCH = "thread-mismatch"
    CONTEXT_HIGH = "context-high"
    EXPIRING = "expiring"
    CALLS_FAILING = "calls-failing"
    SAME_WORDS = "same-words"
    JOB_COPIES = "job-copies"
    QUOTA_PACE = "quota-pace"
    SLEEP_OVERDUE = "sleep-overdue"
    STEWARD_DUE = "steward-due"
    CLOCK_SKEW = "clock-skew"
    UNREADABLE = "unreadable"


class Finding(Frozen, frozen=True):
    code: Code
    summary: str
