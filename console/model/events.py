"""What happens to a loop, in no client's words. A reader makes these from records, and decides nothing."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from console.model.goal import Goal, GoalKind, GoalOutcome, Halt
from console.model.session import ApiError, Ending, Job, Origin, Task
from console.model.verdict import Cause, Verdict


class Event(Struct, frozen=True, gc=False):
    at: float
    offset: int  # of its record


class Stamped(Event, frozen=True):
    """Its record has a time of its own. Any other event has the time of the last one that did."""


class Spoken(Stamped, frozen=True):
    """Its record is part of the conversation, so it shows that an open turn is alive."""


# Turns


class TurnBegan(Spoken, frozen=True):
    origin: Origin
    prompt: str = ""  # as it was typed or scheduled; empty if a later record shows it
    job: str = ""  # the id of the cron job that fired


class UnmarkedPrompt(Spoken, frozen=True):
    """A prompt that may be a wake's or a job's. Older clients do not say, so only its words can tell."""

    prompt: str
    otherwise: Origin | None  # None: it opens no turn
    job: str = ""


class PromptShown(Spoken, frozen=True):
    """The prompt of the turn that a fire has just begun."""

    prompt: str


class PersonWrote(Spoken, frozen=True):
    """In the middle of a turn."""


class Tokens(Struct, frozen=True, gc=False):
    total: int = 0  # input and output, with what was read from the cache
    output: int = 0
    cache_read: int = 0
    context: int = 0  # how full that leaves the model's window


class TokensUsed(Spoken, frozen=True):
    """One reply can be told in several parts, each with the same id and tokens."""

    reply: str
    tokens: Tokens | None


class Replied(TokensUsed, frozen=True):
    text: str = ""


class Effort(StrEnum):
    SCHEDULES = "schedules"  # it only keeps the loop going
    LOOKS = "looks"
    WORKS = "works"  # as far as we know. After a turn's first such call, no command is examined
    CHANGES = "changes"  # it edits a file, or launches an agent


class CallBegan(Spoken, frozen=True):
    call: str
    tool: str
    argument: str
    effort: Effort
    checksum: int = 0  # of its input, by which a repeat is known; 0 if there is none


class CallEnded(Spoken, frozen=True):
    call: str
    failed: bool = False


class TurnEnded(Spoken, frozen=True):
    ending: Ending
    error: ApiError | None = None
    by_refusal: bool = False  # what interrupted it was a person's no at a prompt


class TurnSentOn(Spoken, frozen=True):
    """A Stop hook would not let the turn end."""


class AskedToArm(Spoken, frozen=True):
    """By a Stop hook that guards the loop."""


class HooksPassed(Spoken, frozen=True):
    """The Stop hooks let the turn end."""


class PromptWentNowhere(Spoken, frozen=True):
    """A prompt never reached the model: a hook blocked it, or it was a command of the client's own."""

    error: ApiError | None


class Compacted(Spoken, frozen=True):
    pass


class Noted(Spoken, frozen=True):
    """A record of the conversation that tells nothing else."""


class Requested(Event, frozen=True):
    is_retry: bool
    attempt: int = 0  # where the client says
    most_attempts: int = 0


class Queued(Stamped, frozen=True):
    """A prompt or a notice waits for a turn."""

    news: tuple["TaskNews", ...] = ()


class QueueServed(Event, frozen=True):
    pass


class PromptOpened(Event, frozen=True):
    """The client waits for a person. A transcript tells this only afterwards."""

    cause: Cause
    asks: str


class PromptClosed(Event, frozen=True):
    pass


# Wakes and cron jobs


class WakeArmed(Spoken, frozen=True):
    due: float
    delay: float | None
    prompt: str
    reason: str
    reply: str
    outside_loop: bool = False  # the client says that it is no iteration of /loop
    no_op: bool = False  # the agent says that the turn did nothing


class ArmRejected(Spoken, frozen=True):
    pass


class WakeStopped(Spoken, frozen=True):
    """By the agent."""


class WakeCancelled(Spoken, frozen=True):
    """By Esc."""


class NoOpsCounted(Event, frozen=True):
    in_a_row: int


class StatedJob(NamedTuple):
    """A cron job as its client describes it."""

    id: str
    cron: str
    prompt: str
    due: float | None
    created: float | None
    life: float | None  # in seconds
    recurring: bool
    durable: bool


class StatedWake(NamedTuple):
    due: float
    prompt: str
    reason: str


class JobMade(Spoken, frozen=True):
    job: StatedJob


class JobDeleted(Spoken, frozen=True):
    job: str
    was_the_wake: bool


class JobsListed(Spoken, frozen=True):
    """Every job that the client holds. The wake is among them, and nothing marks it."""

    jobs: tuple[StatedJob, ...]
    reply: str


class JobsKnown(Event, frozen=True):
    """Jobs that were made before the records that we read."""

    jobs: tuple[Job, ...]


class ScheduleCarried(Spoken, frozen=True):
    """What the client keeps through a compaction, /clear, Esc or an exit. Its lists of jobs are partial."""

    wake: StatedWake | None
    restorable: tuple[StatedJob, ...]  # a resume brings these back
    others: tuple[StatedJob, ...]
    ended: tuple[str, ...]


# The wrapper of a `run`


class WrapperStarted(Stamped, frozen=True):
    pass


class RoundPlanned(Stamped, frozen=True):
    due: float
    reason: str  # for a wait that is not the usual one


# Goals, which a Stop hook pursues


class GoalSet(Spoken, frozen=True):
    kind: GoalKind
    text: str


class GoalUnmet(Spoken, frozen=True):
    """Its hook has begun another round."""

    kind: GoalKind
    text: str
    reason: str = ""
    next_round: int = 0  # where the hook says


class GoalHalted(Spoken, frozen=True):
    halt: Halt


class GoalEnded(Spoken, frozen=True):
    kind: GoalKind
    outcome: GoalOutcome
    text: str = ""
    reason: str = ""


class GoalKnown(Event, frozen=True):
    """How a goal stood before the records that we read."""

    goal: Goal


class ConversationCleared(Spoken, frozen=True):
    """By /clear."""


# Background tasks


class TaskBegan(Spoken, frozen=True):
    task: Task


class TaskNews(NamedTuple):
    task: str
    outcome: str  # empty while the task goes on
    parked: bool


class TasksReported(Spoken, frozen=True):
    news: tuple[TaskNews, ...]


class TaskEnded(Spoken, frozen=True):
    task: str
    outcome: str


class TaskListed(Spoken, frozen=True):
    """After a compaction, the client lists each task that still runs."""

    task: Task


class FairiesCounted(Spoken, frozen=True):
    count: int


# The session and its client


class Described(Event, frozen=True):
    """What has changed of the session's folder, name, model or client. The rest is empty."""

    cwd: str = ""
    title: str = ""
    model: str = ""
    version: str = ""
    context_window: int = 0
    retries_unarmed_loop: bool | None = None  # whether the client retries an iteration of /loop that armed nothing


class Copied(Event, frozen=True):
    """The record was copied from another session."""

    session: str


class HandedOn(Event, frozen=True):
    successor: str


class LetGo(Event, frozen=True):
    """The client let go of the session, as it exited or changed to another."""

    cost: float | None = None


class SessionRenewed(Event, frozen=True):
    """The records go on in another file. After /clear, /branch or /background, all that was armed is kept."""

    path: str
    is_same_conversation: bool


class HooksBegan(Event, frozen=True):
    """The client stayed busy with its Stop hooks after a last reply, as a later record shows."""


class ClientCame(Event, frozen=True):
    pass


class ClientWent(Event, frozen=True):
    pass


class LoopDeclared(Event, frozen=True):
    is_new: bool = False  # its marker was made at this time, so any earlier loop had been ended


class LoopEnded(Event, frozen=True):
    is_dated: bool = True  # else this is only when it was found to be over


class Witnessed(Event, frozen=True):
    """A console or a watcher gave this verdict, from more than the files can still tell."""

    verdict: Verdict
