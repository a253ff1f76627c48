"""The Loop Steward: a separate product that also lives in `~/.engram`."""

from enum import Enum, StrEnum

from msgspec import Struct

from console.model.base import Frozen, Time

ADJUSTMENT_FILE = "loop-adjustment.json"
AUDIT_FILE = "loop-adjustments.jsonl"
GROUP = "default"


class Regime(StrEnum):
    HEALTHY = "healthy"
    DEBT_HEAVY = "debt_heavy"
    INTAKE_HEAVY = "intake_heavy"
    LATENCY_DEGRADED = "latency_degraded"
    OFFLINE = "offline"


class PassStep(Enum):
    """The steps of a pass, each with the progress that is reported as it begins."""

    FINDING = 0.0, "looking for the steward"
    SENSING = 0.2, "measuring its memory"
    ADJUSTING = 0.5, "adjusting"
    VERIFYING = 0.8, "checking the result"

    def __init__(self, share: float, doing: str) -> None:
        self.share = share
        self.doing = doing

    @classmethod
    def at(cls, share: float) -> "PassStep":
        return next((step for step in reversed(cls) if step.share <= share), cls.FINDING)


class Debt(Frozen, frozen=True):
    """The counts that decide a regime, under the steward's own names."""

    deferred_evidence: int = 0
    cue_only_episodes: int = 0
    open_work: int = 0
    should_trigger_mop: bool = False


class Adjustment(Struct, frozen=True, kw_only=True):
    """The steward's own document, field for field."""

    version: int = 1
    group_id: str = GROUP
    regime: str = Regime.HEALTHY.value
    reason: str = ""
    ttl_hours: int | float = 12
    created_by: str = "engram-console"
    max_risk: str = "low"
    budgets: dict[str, int] = {}
    phase_boost: tuple[str, ...] = ()
    phase_defer: tuple[str, ...] = ()
    intake: dict[str, float | bool] = {}
    actions_allowed: tuple[str, ...] = ()
    expected: dict[str, bool | float | str] = {}
    applied_at: str | None = None
    expires_at: str | None = None


class Stored(Frozen, frozen=True):
    """The adjustment on disk, which may have expired."""

    regime: str
    reason: str
    expires: Time | None = None


class StewardFiles(Frozen, frozen=True):
    folder: str
    stored: Stored | None = None
    applied: Time | None = None  # the newest apply; a healthy pass leaves no trace
    nudged: Time | None = None
    debt: Debt | None = None  # sensed in the background
    trouble: str = ""


class Pass(Frozen, frozen=True):
    at: Time
    regime: str


class Sensed(Frozen, frozen=True):
    """The debt that a pass or a preview last found."""

    at: Time
    debt: Debt
