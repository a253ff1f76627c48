"""What is really going on in a session: its transcript, corrected by the registry and the process table."""

from functools import cached_property

from console.judge.moment import Moment
from console.model.base import Evidence, Status
from console.model.engram import Pacer
from console.model.observation import Observation
from console.model.session import (
    Activity,
    ApiError,
    Ending,
    Job,
    Life,
    Origin,
    Task,
    TaskKind,
    Turn,
    Wake,
    WakeOutcome,
    WakeSource,
)
from console.model.status import TurnState
from console.model.text import leads_with_tag

HOOK_TIME = 60  # how long a Stop hook may hold a finished reply open
SLOW_HOOK_TIME = 200  # the same, where no registry says whether it does
WRITE_LAG = 2.0  # the transcript and the registry each show a change within this of the other
SLOW_WRITE = 10  # how long we wait for a record that is sure to come, as a client on a loaded host is slow
HANDOVER_TIME = 30  # for a background client to start
WELL_AFTER = 300  # slow Stop hooks, and stamps out of order, stay within this
SETTLE = 1.0  # a queued notice or a held wake opens the next turn within this, and a wake fires within twice it
FAR_JOB = 5400  # an hourly job, with its jitter, is nearer
_STAMP_ERROR = 0.05
_AT_REST = (Activity.IDLE, Activity.SHELL)


class Situation:
    def __init__(self, seen: Observation, moment: Moment, spared_jobs: tuple[str, ...] = ()) -> None:
        """`spared_jobs` outlived the loop's end, as they were not the loop's."""
        self._seen = seen
        self._passed = moment.passed
        self._now = moment.now
        self.session = seen.session if seen.session and seen.session.status is Status.PRESENT else None
        self.jobs = [job for job in self.session.jobs if job.id not in spared_jobs] if self.session else []
        self.live = [client for client in seen.clients if client.alive]
        self.client = max(self.live, key=lambda client: client.started, default=None)
        self.gone = self._no_client_holds_it() and not self._is_changing_hands()
        self.started = self.client.holding_since if self.client else 0
        self.last_turn = self.session.turn if self.session else None
        self.last_turn_at = self.last_turn.last_at if self.last_turn else 0

    @property
    def last_record_at(self) -> float:
        return (self.session.last_at or 0) if self.session else 0

    @property
    def client_just_stirred(self) -> bool:
        """Whether the registry changed a moment ago, so that the transcript may be about to."""
        return self.client is not None and self.just_now(self.client.activity_at)

    def at(self, offset: int, text: str) -> Evidence | None:
        return Evidence(self.session.path, text, offset) if self.session else None

    def at_last_turn(self, text: str) -> Evidence | None:
        return self.at(self.last_turn.offset, text) if self.last_turn else None

    def _no_client_holds_it(self) -> bool:
        seen = self._seen
        return seen.registry is Status.PRESENT and all(client.life is Life.GONE for client in seen.clients)

    def just_now(self, time: float | None, seconds: float = WRITE_LAG) -> bool:
        """Whether this was a moment ago. A time in the future is a wrong clock, and holds nothing up."""
        return bool(time and time <= self._now + seconds and not self._passed(time + seconds))

    def _is_changing_hands(self) -> bool:
        """On its way to the background, a session has no client for a while, and says why only after a moment."""
        session = self.session
        if session is None or self._seen.clients:
            return False
        if session.handed_at and (session.last_at or 0) <= session.handed_at + WRITE_LAG:
            return self.just_now(session.handed_at, HANDOVER_TIME)
        is_armed = session.jobs or (session.wake and session.wake.outcome is WakeOutcome.PENDING)
        return bool(is_armed) and self.just_now(session.left_at or session.last_at)

    def _at_rest_since(self, time: float, *activities: Activity) -> bool:
        client = self.client
        return bool(client and client.activity in activities and client.activity_at >= time - _STAMP_ERROR)

    @cached_property
    def open_turn(self) -> Turn | None:
        return self.recorded_turn or self._unrecorded_turn()

    @cached_property
    def recorded_turn(self) -> Turn | None:
        """The open turn, if the transcript shows it."""
        turn = self.last_turn
        if turn is None or turn.ending not in (None, Ending.ANSWERED) or self.gone or turn.started < self.started:
            return None
        if self.client and self._at_rest_since(turn.last_at, *_AT_REST):
            # How the turn ended may be still to be written. Only Esc before any reply leaves no record.
            lag = SLOW_WRITE if turn.replied else WRITE_LAG
            return turn if turn.ending is None and self.just_now(self.client.activity_at, lag) else None
        if turn.ending is Ending.ANSWERED and not self._hook_may_run(turn):
            return None
        return turn

    def _unrecorded_turn(self) -> Turn | None:
        """A compaction, or a turn that no record opens, shows only in the registry. So does a command, briefly."""
        client = self.client
        session = self.session
        if not (client and session and self._is_busy_itself()) or self.just_now(client.activity_at):
            return None
        ends = [task.ended or 0 for task in session.finished if task.kind is TaskKind.FAIRY]
        began = max(client.activity_at, self.last_turn.last_at if self.last_turn else client.started, *ends)
        return Turn(began, Origin.UNKNOWN, began, session.last_offset)

    def _is_busy_itself(self) -> bool:
        """Whether the client is busy, and no task or headless wait explains that."""
        client = self.client
        if not client or client.activity is not Activity.BUSY or client.headless or self.running(TaskKind.FAIRY):
            return False
        # Some builds stay busy for a command. That explains it only if it has been so since the last turn.
        rested = client.activity_at > self.last_turn_at + WRITE_LAG
        return rested or not self.tasks

    def _hook_may_run(self, turn: Turn) -> bool:
        client = self.client
        if client and client.headless:  # with -p, no record closes a turn
            return False
        has_status = client and client.activity is not Activity.STARTING
        return self._is_busy_itself() or not self._passed(turn.last_at + (HOOK_TIME if has_status else SLOW_HOOK_TIME))

    @property
    def turn_is_coming(self) -> bool:
        """Whether something was queued a moment ago, whose turn has yet to show in the transcript."""
        session = self.session
        if session is None:
            return False
        turn_ended = self.last_turn_at
        if session.queued_since and self.just_now(max(session.queued_since, turn_ended), SLOW_WRITE):
            return True
        if not session.queued_at or session.queued_at < turn_ended:
            return False
        is_busy = self.client and self.client.activity is Activity.BUSY
        return self.just_now(session.queued_at, SLOW_WRITE if is_busy else WRITE_LAG)

    @property
    def task_is_ending(self) -> bool:
        """Whether the registry has just changed, so that a task's notice may be still to be written."""
        if not (self.session and self.client) or not any(task.started >= self.started for task in self.session.tasks):
            return False
        return self.just_now(self.client.activity_at)

    @property
    def untouched(self) -> bool:
        """A readable session with a client at rest, in which no turn has ever run."""
        return bool(self.session and not self.last_turn and self._at_rest_since(0, *_AT_REST))

    @property
    def abandoned(self) -> bool:
        """A prompt with no reply and a client at rest: Esc before the first byte, which leaves no record."""
        turn = self.last_turn
        unanswered = turn and turn.ending is None and not turn.replied and turn.started >= self.started
        return bool(unanswered and not self.gone and not self.recorded_turn)

    @property
    def error(self) -> ApiError | None:
        turn = self.last_turn
        return turn.error if turn and turn.last_at >= self.started and not self.gone else None

    @cached_property
    def wake(self) -> Wake | None:
        """What the client will fire: the armed wake, or else a cron job that paces the loop."""
        if self.session is None or self.gone:
            return None
        wake = self.session.wake
        if wake and wake.outcome is WakeOutcome.PENDING and wake.armed_at >= self.started and not self.abandoned:
            return wake
        turn = self.last_turn
        wakes = []
        for job in self.jobs:
            if job.due and self.still_has(job) and self._paces_the_loop(job, wake):
                held = turn.last_at - job.due if turn and turn.started <= job.due + job.jitter else 0
                slack = max(job.jitter, held)
                wakes.append(Wake(WakeSource.CRON, job.due, job.created, job.offset, job.prompt, job.cron, slack=slack))
        return min(wakes, key=lambda wake: wake.due, default=None)

    def still_has(self, job: Job) -> bool:
        """Whether the job outlived any restart of the client."""
        if job.carried_at:
            return bool(job.due) and job.carried_at >= self.started
        return job.recurring or job.durable or max(job.created, job.due or 0) >= self.started

    def _paces_the_loop(self, job: Job, wake: Wake | None) -> bool:
        """A far reminder does not stand in for the wake of a /loop that paces itself."""
        marker = self._seen.marker
        if marker and marker.pacer is not Pacer.OTHER:
            return leads_with_tag(job.prompt)
        if wake is None or not wake.prompt.startswith("/loop"):
            return True
        if wake.outcome not in (WakeOutcome.FIRED, WakeOutcome.CANCELLED):
            return True
        is_soon = not self.last_turn or (job.due or 0) <= self.last_turn.last_at + FAR_JOB
        return is_soon or job.began_loop or job.created > wake.outcome_at or wake.prompt.endswith(job.prompt)

    @cached_property
    def tasks(self) -> tuple[Task, ...]:
        return tuple(filter(self._runs, self.session.tasks)) if self.session and not self.gone else ()

    def _runs(self, task: Task) -> bool:
        """A task stopped from the client's own screen may leave no record, but the registry shows it."""
        without = _AT_REST if task.kind is TaskKind.FAIRY and not task.parked else (Activity.IDLE,)
        expired = task.expires and self._passed(task.expires)
        return task.started >= self.started and not expired and not self._at_rest_since(task.started, *without)

    def running(self, kind: TaskKind) -> list[Task]:
        return [task for task in self.tasks if task.kind is kind]

    @property
    def waiting(self) -> bool:
        return bool(self.client and self.client.activity is Activity.WAITING)

    @property
    def turn_state(self) -> TurnState:
        thread = self._seen.codex_thread
        if self.gone or (thread and thread.unheld):
            return TurnState.GONE
        if thread and thread.waiting_since:
            return TurnState.WAITING
        if self.waiting and (self.open_turn or not self.running(TaskKind.FAIRY)):
            return TurnState.WAITING
        if self.session is None:
            return TurnState.UNKNOWN
        if self.open_turn:
            return TurnState.WORKING
        return TurnState.ERROR if self.error else TurnState.IDLE
