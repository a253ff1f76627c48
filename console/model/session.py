"""A Claude Code session: what its transcript and the client's registry say."""

from enum import StrEnum

from console.model.base import Frozen, Status, Time
from console.model.goal import Goal
from console.model.progress import Stagnation
from console.model.terminal import Launch

STORM_FIRES = 20
STORM_WINDOW = 600
LONGEST_PROMPT = 2000


class Origin(StrEnum):
    """What opened a turn."""

    HUMAN = "human"
    OPERATOR = "operator"  # a person's own words, which came through the mailbox
    WAKE = "wake"
    CRON = "cron"
    NOTICE = "notice"
    REVIVE = "revive"  # a prompt that leads with the wake tag, typed or from the mailbox
    SCRIPT = "script"  # `claude -p` or the SDK, which is never a person
    ROUND = "round"  # the wrapper of a `run` started its command
    UNSTATED = "unstated"  # its client never says, so each turn counts as a wake
    UNKNOWN = "unknown"


SCHEDULED = (Origin.WAKE, Origin.CRON, Origin.ROUND, Origin.UNSTATED)
BY_A_PERSON = (Origin.HUMAN, Origin.OPERATOR)


class Ending(StrEnum):
    ANSWERED = "answered"  # the reply is complete, but a Stop hook may yet send the turn on
    CLOSED = "closed"
    INTERRUPTED = "interrupted"
    ERROR = "error"


class Fault(StrEnum):
    """The sort of an API error."""

    AUTH = "auth"
    BILLING = "billing"
    TOO_LONG = "too-long"
    QUOTA = "quota"
    COMMAND = "command"  # no API's at all: the command of a `run` failed
    OTHER = "other"


class ApiError(Frozen, frozen=True):
    fault: Fault
    text: str
    resets_at: Time | None = None
    needs_person: bool = False  # though its fault does not say so


class Failures(Frozen, frozen=True):
    """Turns in a row that ended in an API error, from a scheduled one on."""

    since: Time
    count: int  # of the scheduled ones
    error: ApiError  # the newest, with its time and place
    last_at: Time
    offset: int


class Turn(Frozen, frozen=True):
    started: Time
    origin: Origin
    last_at: Time  # its newest conversation record; its end, once it has one
    offset: int  # of that record
    tagged: bool = False  # the prompt holds the wake tag
    replied: bool = False
    ending: Ending | None = None
    error: ApiError | None = None
    tool: str = ""  # a call with no result yet
    words: str = ""  # the last thing that the agent said
    rejected_arm: bool = False
    argument: str = ""  # of that call, masked
    retry: int = 0  # how often the client has sent its present request again
    most_retries: int = 0  # where it says
    question: str = ""  # one that it asked near the end, which `words` may not hold
    job_prompt: str = ""  # of the cron job that opened it


class WakeSource(StrEnum):
    RECORDED = "recorded"
    FALLBACK = "fallback"
    CRON = "cron"
    TIMER = "timer"
    SLEEP = "sleep"
    ESTIMATED = "estimated"
    NONE = "none"


class WakeOutcome(StrEnum):
    """What became of a wake."""

    PENDING = "pending"
    FIRED = "fired"
    STOPPED = "stopped"  # by the agent, on purpose
    CANCELLED = "cancelled"  # by Esc, or as the client closed
    UNLISTED = "unlisted"  # the client's own list no longer has it


class Wake(Frozen, frozen=True):
    source: WakeSource
    due: Time
    armed_at: Time = 0
    offset: int = 0
    prompt: str = ""
    reason: str = ""
    delay: float | None = None  # what was asked for
    turn_started: Time | None = None  # of the turn that armed it
    slack: float = 0  # how long after `due` is still on time: jitter, or a turn that held it back
    lacks_listing: bool = False  # armed with no CronList beside it, in a session that pairs them
    is_one_off: bool = False  # untagged, outside /loop, and not armed by a wake's own turn: so far, no loop
    outcome: WakeOutcome = WakeOutcome.PENDING
    outcome_at: Time = 0
    outcome_offset: int = 0


class Job(Frozen, frozen=True):
    """A cron job."""

    id: str
    cron: str
    prompt: str
    due: Time | None
    created: Time
    offset: int = 0
    jitter: float = 0
    recurring: bool = False
    durable: bool = False
    carried_at: Time | None = None  # when it last showed after a /clear, from which on no new client restores it
    expires: Time | None = None
    began_loop: bool = False  # /loop was answered with it, and with no wake
    has_rival: bool = False  # that answer made another job too, and we cannot tell which is the loop's
    utc_offset: float | None = None  # of the client's clock, where its stated time shows that we mistook its zone
    own: bool = False  # we read its making here; a CronList also shows the durable jobs of other sessions


class TaskKind(StrEnum):
    FAIRY = "fairy"
    MONITOR = "monitor"
    SHELL = "shell"


class Task(Frozen, frozen=True):
    """Something that runs in the background and will notify the agent."""

    id: str
    kind: TaskKind
    description: str
    started: Time
    offset: int = 0
    expires: Time | None = None
    script: str = ""  # the ENGRAM monitor that its command names
    active_at: Time | None = None
    resumed: bool = False
    says_finished: bool = False  # in its own meta file
    ended: Time | None = None
    outcome: str = ""
    parked: bool = False  # a fairy that waits on a background command of its own
    workflow: bool = False  # a fairy that is a script, which runs agents
    run_id: str = ""  # of a workflow

    @property
    def heard(self) -> float:
        return self.active_at or self.started


class SinceLastArm(Frozen, frozen=True):
    """What has happened since the loop last set something to wake it. It tells whether a stop was meant."""

    person_wrote: bool = False
    was_asked: bool = False  # by the guard or a check-in
    asked_at: Time = 0  # the last time
    declined: bool = False  # it answered that, and armed nothing
    words_before: str = ""  # what it had last said when it was asked


class Spend(Frozen, frozen=True):
    since: Time  # the start of the run
    wakes: int = 0
    tokens: int = 0


class Session(Frozen, frozen=True):
    id: str
    path: str
    status: Status = Status.PRESENT
    cwd: str = ""
    last_at: Time | None = None
    last_offset: int = 0
    queued_at: Time | None = None  # when a prompt or a notice last joined the queue
    turn: Turn | None = None
    fatal_turn: Turn | None = None  # the first to end with nothing left to wake the session
    wake: Wake | None = None  # the newest, whatever became of it
    jobs: tuple[Job, ...] = ()
    goal: Goal | None = None  # the newest, whatever became of it
    tasks: tuple[Task, ...] = ()  # with no recorded end
    finished: tuple[Task, ...] = ()
    fires: tuple[Time, ...] = ()  # the newest few, oldest first
    storm_began: Time | None = None
    unmarked_delays: tuple[float, ...] = ()  # armed by the newest run of wakes whose prompt lacked the tag
    unmarked_since: Time | None = None
    no_ops: int = 0
    replied_at: Time | None = None  # the last real reply; an API error is not one
    human_at: Time | None = None
    was_interrupted: bool = False  # by Esc in mid-turn, with no typed prompt or compaction since
    since_last_arm: SinceLastArm = SinceLastArm()
    subagent_at: Time | None = None
    context_tokens: int | None = None
    spend: Spend | None = None  # in this run; counted only for an agent with a budget
    predecessors: tuple[str, ...] = ()  # the ids that it had before /clear, /branch or /background, newest first
    successor: str = ""  # the id under which it goes on; resuming this one would run the loop twice
    loop_prompt: str = ""  # what its wakes or its cron job say, or else the /loop line that was typed
    clean_exit: bool = False  # its client was exited or its terminal closed; never for a crash, or while one holds it
    switched_away: bool = False  # its client let go of it for another session, by /resume
    handed_at: Time | None = None  # when it, or its predecessor, was handed to the background
    left_at: Time | None = None  # when a client let go of it, if nothing has happened in it since
    last_left_at: Time | None = None  # the same, whatever came after
    loop_asked: Time | None = None  # when /loop was typed, if nothing has been armed since
    loop_typed_at: Time = 0  # when /loop was last typed, whatever came after
    queued_since: Time | None = None  # the oldest prompt or notice that waits for a turn
    dropped_at: Time | None = None  # when the client itself last dropped a wake or a job
    failures: Failures | None = None
    stagnation: Stagnation = Stagnation()
    hook_at: Time | None = None  # when a Stop hook last ran for it
    title: str = ""  # the name that a person gave it
    model: str = ""
    version: str = ""  # of the client that last wrote in it
    context_window: int | None = None  # where its client states one
    last_words: str = ""  # the last that it said, in whichever turn
    copied_from: str = ""  # the session whose records it repeats, up to the time below
    copied_until: Time = 0

    @property
    def last_arm(self) -> float:
        """When it last scheduled something, or a goal was set or sent it on."""
        return max(self._last_scheduled, self.goal.active_at if self.goal else 0)

    @property
    def _last_scheduled(self) -> float:
        """When a wake was last armed, a job made, or /loop typed."""
        return max([self.wake.armed_at if self.wake else 0, self.loop_asked or 0, *(job.created for job in self.jobs)])

    @property
    def question(self) -> str:
        """What it asked as it stopped, or in a turn since."""
        turns = (self.turn, self.fatal_turn)
        return next((turn.question for turn in turns if turn and turn.question), "")

    @property
    def has_ended(self) -> bool:
        """For a loop with no marker: it stopped itself or deleted its last job, or only ever checked back once."""
        if self.loop_asked or any(job.recurring or job.due for job in self.jobs):
            return False
        wake = self.wake
        return (
            wake is None
            or wake.outcome is WakeOutcome.STOPPED
            or (wake.is_one_off and wake.outcome is not WakeOutcome.PENDING)
        )

    @property
    def shown_goal(self) -> Goal | None:
        """The goal that makes this a loop of its kind. Once it has ended, a wake or a job may be the session's loop."""
        goal = self.goal
        if goal is None or goal.is_open:
            return goal
        if self._last_scheduled > goal.outcome_at or any(job.recurring for job in self.jobs):
            return None
        wake = self.wake
        ran_beside_it = wake is not None and (wake.outcome is WakeOutcome.PENDING or wake.outcome_at > goal.set_at)
        return None if ran_beside_it and not self.has_ended else goal

    @property
    def is_over(self) -> bool:
        """For a loop with no marker, of whichever kind."""
        goal = self.shown_goal
        return goal.is_over if goal else self.has_ended


class Life(StrEnum):
    ALIVE = "alive"
    LIKELY = "likely"  # matched by a start time that is only close
    GONE = "gone"
    FOREIGN = "foreign"  # in another pid namespace


class Activity(StrEnum):
    STARTING = "starting"
    IDLE = "idle"
    BUSY = "busy"
    SHELL = "shell"
    WAITING = "waiting"


class Client(Frozen, frozen=True):
    """One entry of the client's registry."""

    pid: int
    path: str
    session: str
    life: Life
    started: Time
    activity: Activity = Activity.STARTING
    activity_at: Time = 0
    waiting_for: str = ""
    headless: bool = False
    name: str = ""
    cwd: str = ""
    version: str = ""
    name_source: str = ""  # `user`, `auto` (a title made by the model) or `derived`
    background: bool = False  # it runs under the client's daemon, and has no pane
    job_id: str = ""  # what `claude attach` takes, for a client in the background
    tmux: str = ""  # `session:@window.%pane`, with no socket
    stopped: bool = False  # by Ctrl+Z or a signal
    launch: Launch | None = None  # while it lives, and its process may be looked at
    prompted_at: Time = 0  # when a person last submitted a prompt
    session_since: Time = 0  # when it changed to this session, if it began on another
    asks: str = ""  # what its open prompt shows, masked
    took_over: bool = False  # it was handed a running session, with its wake and tasks
    came_back: bool = False  # to this session, by /resume, which keeps the process and loses the wake

    @property
    def holding_since(self) -> float:
        """What was armed or launched before this time went with an earlier client."""
        if self.came_back:
            return self.session_since
        return 0 if self.took_over else self.started

    @property
    def alive(self) -> bool:
        return self.life in (Life.ALIVE, Life.LIKELY)
