"""What a loop's events add up to so far."""

from collections import deque
from datetime import tzinfo

from msgspec import Struct, field
from msgspec.structs import replace

from console.judge.timeline.progress import Progress, with_turn
from console.judge.timeline.tokens import TokenCount
from console.model.events import CallBegan
from console.model.goal import Goal
from console.model.session import (
    Ending,
    Failures,
    Fault,
    Job,
    Session,
    SinceLastArm,
    Spend,
    Task,
    TaskKind,
    Turn,
    Wake,
    WakeOutcome,
)

CLOSING_TEXTS = 3  # a question may be followed by a call, and by a remark on its result


class Schedule(Struct):
    """The wake and the cron jobs."""

    zone: tzinfo | None = None  # the client's; None for our own
    wake: Wake | None = None  # the newest, whatever became of it
    jobs: dict[str, Job] = field(default_factory=dict)
    is_listed: bool = False  # the client has shown every job
    has_unknown_job: bool = False  # one has fired whose making we have not read
    loop_asked: float | None = None  # when /loop was typed, if nothing has been armed since
    loop_typed_at: float = 0
    typed_loop: str = ""
    dropped_at: float | None = None  # when the client itself last dropped a wake or a job
    scheduled_at: float = 0  # when the agent last armed a wake, or made or deleted a job
    is_in_loop: bool = False  # the newest arm was an iteration of /loop
    wake_job: str = ""  # the id under which the client lists the wake
    arm_reply: str = ""
    list_reply: str = ""
    ever_paired: bool = False  # an arm and a listing were in one reply
    newest_paired: bool = False

    @property
    def pending(self) -> Wake | None:
        if self.wake and self.wake.outcome is WakeOutcome.PENDING:
            return self.wake
        return None

    @property
    def loop_prompt(self) -> str:
        if self.loop_asked:
            return self.typed_loop
        job_prompt = next((job.prompt for job in self.jobs.values() if job.recurring), "")
        if self.wake is None:
            return job_prompt or self.typed_loop
        if job_prompt and (self.wake.is_one_off or self.wake.outcome is WakeOutcome.STOPPED):
            return job_prompt
        return self.wake.prompt


class Tasks(Struct):
    """Fairies, monitors and background commands."""

    running: dict[str, Task] = field(default_factory=dict)
    finished: deque[Task] = field(default_factory=lambda: deque(maxlen=24))
    before_compaction: dict[str, Task] = field(default_factory=dict)
    uncounted: Task | None = None  # a fairy that the client counts, and whose launch we have not read

    @property
    def has_a_fairy(self) -> bool:
        return self.uncounted is not None or any(task.kind is TaskKind.FAIRY for task in self.running.values())

    @property
    def out(self) -> tuple[Task, ...]:
        if self.uncounted:
            return (*self.running.values(), self.uncounted)
        return tuple(self.running.values())


class Tally(Struct):
    """What adds up over the turns."""

    tokens: TokenCount | None = None  # None: the agent has no budget, so nothing is counted
    inherited_tokens: int = 0
    wakes: int = 0
    context: int | None = None
    fires: deque[float] = field(default_factory=lambda: deque(maxlen=32))
    storm_began: float | None = None
    failures: Failures | None = None
    no_ops: int = 0
    untagged_delays: deque[float] = field(default_factory=lambda: deque(maxlen=8))  # armed by untagged wakes in a row
    untagged_since: float | None = None  # when the third of those was armed
    is_in_untagged_wake: bool = False


class LoopState(Struct):
    schedule: Schedule = field(default_factory=Schedule)
    tasks: Tasks = field(default_factory=Tasks)
    tally: Tally = field(default_factory=Tally)
    progress: Progress = field(default_factory=Progress)

    last_at: float = 0
    last_offset: int = 0
    turns_begun: int = 0
    goal: Goal | None = None
    turn: Turn | None = None
    fatal_turn: Turn | None = None  # the first to end with nothing left to wake the session
    open_calls: dict[str, CallBegan] = field(default_factory=dict)
    closing_texts: deque[str] = field(default_factory=lambda: deque(maxlen=CLOSING_TEXTS))
    last_words: str = ""
    since_last_arm: SinceLastArm = field(default_factory=SinceLastArm)
    human_at: float | None = None
    was_interrupted: bool = False
    replied_at: float | None = None
    queued_at: float | None = None
    queued_since: float | None = None
    retry: int = 0
    most_retries: int = 0

    cwd: str = ""
    title: str = ""
    model: str = ""
    version: str = ""
    context_window: int | None = None
    retries_unarmed_loop: bool = False
    copied_from: str = ""
    copied_until: float = 0
    successor: str = ""
    handed_at: float | None = None
    left_at: float | None = None
    last_left_at: float | None = None


def new_state(count_since: float | None = None, zone: tzinfo | None = None) -> LoopState:
    tokens = None if count_since is None else TokenCount(count_since)
    return LoopState(Schedule(zone), Tasks(), Tally(tokens))


def _carried_over(turn: Turn | None) -> Turn | None:
    """A new session mends what its history broke, but no key and no bill."""
    if turn is None:
        return None
    if turn.error and turn.error.fault in (Fault.AUTH, Fault.BILLING):
        return replace(turn, offset=0)
    return replace(turn, offset=0, ending=Ending.CLOSED, error=None)


def inherit(state: LoopState, before: Session) -> None:
    """A new session id changes little else. The new file's first line stands in for the old file's records."""
    schedule = state.schedule
    if before.wake:
        schedule.wake = replace(before.wake, offset=0, outcome_offset=0)
    schedule.jobs = {job.id: replace(job, offset=0) for job in before.jobs}
    schedule.loop_asked = before.loop_asked
    schedule.loop_typed_at = before.loop_typed_at
    if before.loop_asked:
        schedule.typed_loop = before.loop_prompt
    if before.goal:
        state.goal = replace(before.goal, offset=0, outcome_offset=0, halt=None)
    state.tasks.running = {task.id: replace(task, offset=0) for task in before.tasks if task.id}
    state.tally.fires.extend(before.fires)
    state.tally.failures = before.failures
    if before.spend:
        state.tally.wakes = before.spend.wakes
        state.tally.inherited_tokens = before.spend.tokens
    state.turn = _carried_over(before.turn)
    state.fatal_turn = _carried_over(before.fatal_turn)
    state.since_last_arm = before.since_last_arm
    state.last_words = before.last_words
    state.title = before.title
    state.model = before.model
    state.version = before.version


def _with_present_step(state: LoopState) -> Turn | None:
    turn = state.turn
    if turn is None or turn.ending:
        return turn
    turn = replace(turn, retry=state.retry, most_retries=state.most_retries)
    if not state.open_calls:
        return turn
    call = next(reversed(state.open_calls.values()))
    return replace(turn, tool=call.tool, argument=call.argument)


def _spend(tally: Tally) -> Spend | None:
    """Without its subagents' tokens, which grow while the session's own records do not."""
    count = tally.tokens
    if count is None:
        return None
    return Spend(count.since, tally.wakes, tally.inherited_tokens + count.total - count.by_subagents)


def as_session(state: LoopState, name: str, path: str) -> Session:
    """The state as it is now, in a form that cannot change and that a probe can send."""
    schedule = state.schedule
    tally = state.tally
    wake = schedule.wake
    if wake and schedule.ever_paired and not schedule.newest_paired:
        wake = replace(wake, lacks_listing=True)
    return Session(
        name,
        path,
        cwd=state.cwd,
        last_at=state.last_at or None,
        last_offset=state.last_offset,
        queued_at=state.queued_at,
        queued_since=state.queued_since,
        turn=_with_present_step(state),
        fatal_turn=state.fatal_turn,
        wake=wake,
        goal=state.goal,
        jobs=tuple(schedule.jobs.values()),
        loop_prompt=schedule.loop_prompt,
        loop_asked=schedule.loop_asked,
        loop_typed_at=schedule.loop_typed_at,
        dropped_at=schedule.dropped_at,
        tasks=state.tasks.out,
        finished=tuple(state.tasks.finished),
        fires=tuple(tally.fires),
        storm_began=tally.storm_began,
        failures=tally.failures,
        stagnation=with_turn(state.progress, state.turn) if state.turn else state.progress.stagnation,
        context_tokens=tally.context,
        context_window=state.context_window,
        spend=_spend(tally),
        unmarked_delays=tuple(tally.untagged_delays),
        unmarked_since=tally.untagged_since,
        no_ops=tally.no_ops,
        replied_at=state.replied_at,
        human_at=state.human_at,
        was_interrupted=state.was_interrupted,
        since_last_arm=state.since_last_arm,
        last_words=state.last_words,
        title=state.title,
        model=state.model,
        version=state.version,
        copied_from=state.copied_from,
        copied_until=state.copied_until,
        successor=state.successor,
        handed_at=state.handed_at,
        left_at=state.left_at,
        last_left_at=state.last_left_at,
    )
