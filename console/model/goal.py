"""What a session works toward while a Stop hook keeps its turn going: Claude Code's /goal, or a Ralph loop's task."""

from enum import StrEnum

from console.model.base import Frozen, Status, Time

LONGEST_GOAL = 4000  # the client accepts no longer condition


class GoalKind(StrEnum):
    """Each is the name of a kind of loop."""

    GOAL = "goal"
    RALPH = "ralph"


class GoalOutcome(StrEnum):
    OPEN = "open"
    REACHED = "reached"
    IMPOSSIBLE = "impossible"
    OUT_OF_ROUNDS = "out-of-rounds"
    CLEARED = "cleared"  # by a person, or by the removal of its state file
    DROPPED = "dropped"  # by the client or the plugin, after an error
    STRANDED = "stranded"  # its state file names an id that the session no longer has


_UNFINISHED = (GoalOutcome.OPEN, GoalOutcome.DROPPED, GoalOutcome.STRANDED)


class Halt(Frozen, frozen=True):
    """What the client said as it ended a turn with the goal unmet."""

    at: Time
    offset: int
    words: str
    got_nowhere: bool = False  # too many rounds in a row called no tool
    retry_in: float | None = None  # seconds, if it promised to try again


class Goal(Frozen, frozen=True):
    kind: GoalKind
    text: str
    set_at: Time
    offset: int = 0
    round: int = 1
    checked_at: Time = 0  # when its hook last sent a turn on
    reason: str = ""  # for the last check's answer, or for the outcome
    halt: Halt | None = None  # of the newest turn
    outcome: GoalOutcome = GoalOutcome.OPEN
    outcome_at: Time = 0
    outcome_offset: int = 0

    @property
    def is_open(self) -> bool:
        return self.outcome is GoalOutcome.OPEN

    @property
    def is_over(self) -> bool:
        """One that was dropped or stranded is not: nobody meant it to end."""
        return self.outcome not in _UNFINISHED

    @property
    def active_at(self) -> float:
        return max(self.set_at, self.checked_at)


class RalphFile(Frozen, frozen=True):
    """The state file of a Ralph loop. It shows what was asked, and never whether the loop lives."""

    path: str
    status: Status
    why: str = ""  # it cannot be used
    session_id: str = ""  # older plugins name none
    prompt: str = ""
    started: Time = 0  # where it says
    written: Time = 0
    round: int = 1
    most_rounds: int = 0  # 0 is no limit
    promise: str = ""
    is_active: bool = True

    @property
    def there_since(self) -> float:
        return self.started or self.written
