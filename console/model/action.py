"""What can be asked of an agent's side of a probe, and what comes back."""

from enum import StrEnum
from typing import ClassVar

from console.model.activity import RecentTurn
from console.model.base import Evidence, Frozen, Time
from console.model.engram import Mode
from console.model.history import Entry, History
from console.model.keys import Action
from console.model.prompt import Prompt, View
from console.model.steward import Adjustment, Debt
from console.model.terminal import Plan, Resume


class SavedFile(Frozen, frozen=True):
    """A file that an end removes, with all that an undo needs. Kept in the journal: fields are only ever added."""

    name: str
    data: bytes
    mode: int
    written: float
    acl: bytes | None = None


class BaseRequest(Frozen, frozen=True, tag_field="action"):
    action: ClassVar[Action]
    speaks_for_a_person: ClassVar[bool] = False  # so the agent's own processes may not make it

    @property
    def writes(self) -> bool:
        return True


class Query(BaseRequest, frozen=True):
    @property
    def writes(self) -> bool:
        return False


class SetMode(BaseRequest, frozen=True, tag="mode"):
    action: ClassVar[Action] = Action.MODE
    mode: Mode | None  # None clears the override
    ttl: float | None = None


class PlanEnd(Query, frozen=True, tag="plan-end"):
    action: ClassVar[Action] = Action.END
    jobs: tuple[str, ...] = ()  # the ids of the cron jobs that a person says are a plain loop's


class StopLoop(BaseRequest, frozen=True, tag="stop-loop"):
    """Ends a live plain loop at its prompt."""

    action: ClassVar[Action] = Action.END
    agreed: Plan | None = None
    jobs: tuple[str, ...] = ()  # as in the plan


class EndLoop(BaseRequest, frozen=True, tag="end"):
    action: ClassVar[Action] = Action.END
    saved: tuple[SavedFile, ...]  # nothing is removed that differs from this


class UndoEnd(BaseRequest, frozen=True, tag="undo"):
    action: ClassVar[Action] = Action.UNDO
    saved: tuple[SavedFile, ...]


class StewardPass(BaseRequest, frozen=True, tag="steward-pass"):
    action: ClassVar[Action] = Action.STEWARD
    debt: Debt | None = None  # None: sense it
    sensed: bool = False  # the debt comes from a preview, so it can be read again to verify
    dry_run: bool = False
    mop: bool = False
    continuity: bool = False
    force: bool = False
    last_pass: Time | None = None

    @property
    def writes(self) -> bool:
        return not self.dry_run


class StewardApply(BaseRequest, frozen=True, tag="steward-apply"):
    action: ClassVar[Action] = Action.STEWARD
    adjustment: Adjustment


class StewardClear(BaseRequest, frozen=True, tag="steward-clear"):
    action: ClassVar[Action] = Action.STEWARD


class Revive(BaseRequest, frozen=True, tag="revive"):
    action: ClassVar[Action] = Action.REVIVE
    resume: Resume | None = None  # without it, a client that is gone stays so
    agreed: Plan | None = None
    unattended: bool = False  # a watcher asks, and no person has seen the plan


class PlanRevive(Query, frozen=True, tag="plan-revive"):
    action: ClassVar[Action] = Action.REVIVE
    resume: Resume | None = None
    unattended: bool = False


class TryTyping(Query, frozen=True, tag="try-typing"):
    """Asks whether a revive could type now, were the loop dead."""

    action: ClassVar[Action] = Action.REVIVE


class TryResuming(Query, frozen=True, tag="try-resuming"):
    """Asks what a revive would run, were the client gone."""

    action: ClassVar[Action] = Action.REVIVE
    resume: Resume


class Peek(Query, frozen=True, tag="peek"):
    action: ClassVar[Action] = Action.PEEK
    pane_only: bool = False  # with no pane it is refused, and the transcript is not read in its place


class PeekWhole(BaseRequest, frozen=True, tag="peek-whole"):
    """Also reads a prompt that is too long for its pane. For that it resizes the window, so it is no query."""

    action: ClassVar[Action] = Action.ANSWER


class ReadTurns(Query, frozen=True, tag="turns"):
    """Its recent turns, and no more of them than fit in this room."""

    action: ClassVar[Action] = Action.PEEK
    rows: int
    width: int


class Answer(BaseRequest, frozen=True, tag="answer"):
    action: ClassVar[Action] = Action.ANSWER
    speaks_for_a_person: ClassVar[bool] = True
    numbers: tuple[int, ...]  # one option, or several where the prompt takes them; none with `text` alone
    showing: str = ""  # the prompt must show this text,
    identity: str = ""  # and be this very prompt. At least one of the two is given.
    may_last: bool = False  # a person allows an option that grants a lasting right
    text: str = ""  # a person's own words: why a call is refused, or the answer to a question

    @property
    def number(self) -> int:
        """The first option that is chosen, or 0."""
        return self.numbers[0] if self.numbers else 0


class PlanSay(Query, frozen=True, tag="plan-say"):
    action: ClassVar[Action] = Action.SAY
    speaks_for_a_person: ClassVar[bool] = True
    text: str


class Say(BaseRequest, frozen=True, tag="say"):
    action: ClassVar[Action] = Action.SAY
    speaks_for_a_person: ClassVar[bool] = True
    text: str


class PlanInterrupt(Query, frozen=True, tag="plan-interrupt"):
    action: ClassVar[Action] = Action.INTERRUPT


class Interrupt(BaseRequest, frozen=True, tag="interrupt"):
    action: ClassVar[Action] = Action.INTERRUPT


class FindPane(Query, frozen=True, tag="find-pane"):
    action: ClassVar[Action] = Action.ATTACH
    speaks_for_a_person: ClassVar[bool] = True


class FindStopHook(Query, frozen=True, tag="find-stop-hook"):
    action: ClassVar[Action] = Action.DOCTOR


class TryWriting(BaseRequest, frozen=True, tag="try-writing"):
    """Asks whether actions would be allowed, and changes nothing."""

    action: ClassVar[Action] = Action.DOCTOR


class Recall(Query, frozen=True, tag="history"):
    action: ClassVar[Action] = Action.TRIAGE
    evidence: tuple[Evidence, ...] = ()  # to be given line numbers
    entries: tuple[Entry, ...] = ()  # the journal's, for what the files cannot tell


class Recount(Query, frozen=True, tag="recount"):
    """Asks for the history of a period, with no timeline."""

    action: ClassVar[Action] = Action.REPORT
    since: Time
    entries: tuple[Entry, ...] = ()
    with_subagents: bool = True  # their tokens


class ReadRecord(Query, frozen=True, tag="record"):
    action: ClassVar[Action] = Action.TRIAGE
    path: str
    offset: int


Request = (
    SetMode | PlanEnd | EndLoop | UndoEnd | StewardPass | StewardApply | StewardClear
    | Revive | PlanRevive | FindPane | TryWriting | Recall | Recount | ReadRecord
    | StopLoop | TryTyping | TryResuming | Peek | PeekWhole | Answer
    | PlanSay | Say | PlanInterrupt | Interrupt | FindStopHook
    | ReadTurns
)  # fmt: skip


class PassResult(Frozen, frozen=True):
    adjustment: Adjustment
    debt: Debt
    applied: bool = False
    by_program: bool = False
    too_soon: bool = False
    debt_after: Debt | None = None
    mopped: int | None = None
    continuity: bool | None = None
    regressed: bool = False


class Result(StrEnum):
    DONE = "done"
    REFUSED = "refused"
    UNKNOWN = "unknown"  # the reply was lost: it may or may not have been done


class Outcome(Frozen, frozen=True):
    """What an action really did."""

    message: str
    result: Result = Result.DONE
    details: tuple[str, ...] = ()
    at: Time = 0
    saved: tuple[SavedFile, ...] = ()
    ended: bool = False  # the loop is no longer declared, even if a later step failed
    activated: float | None = None
    stamp: int = 0
    steward: PassResult | None = None
    history: History | None = None
    command: tuple[str, ...] = ()  # opens the agent's terminal, on its own host
    plan: Plan | None = None  # of an action that types
    spared_jobs: tuple[str, ...] = ()  # the ids of the cron jobs that an end leaves alone
    view: View | None = None
    to_confirm: Prompt | None = None  # an answer was refused, but a person who reads this prompt may confirm it
    turns: tuple[RecentTurn, ...] = ()  # oldest first

    @property
    def done(self) -> bool:
        return self.result is Result.DONE


def refused(message: str, *details: str) -> Outcome:
    return Outcome(message, Result.REFUSED, details)
