"""What is really going on in a session: its transcript, corrected by the registry and the process table."""

from functools import cached_property

from console.judge.moment import Moment
from console.model.base import Evidence, Status
from console.model.engram import Pacer
from console.model.observation import Observation
from console.model.report import TurnState
from console.model.session import Activity, ApiError, Ending, Fate, Life, Task, TaskKind, Turn, Wake, WakeSource
from console.model.text import leads_with_tag

HOOK_TIME = 60  # how long a Stop hook may hold a finished reply open
_STAMP_ERROR = 0.05


class Run:
    def __init__(self, seen: Observation, moment: Moment) -> None:
        self._seen, self._passed = seen, moment.passed
        self.session = seen.session if seen.session and seen.session.status is Status.PRESENT else None
        self.live = [client for client in seen.clients if client.alive]
        self.client = max(self.live, key=lambda client: client.started, default=None)
        self.gone = seen.registry is Status.PRESENT and all(client.life is Life.GONE for client in seen.clients)
        self.started = self.client.started if self.client else 0
        self.last_turn = self.session.turn if self.session else None

    def at(self, offset: int, text: str) -> Evidence | None:
        return self.session and Evidence(self.session.path, text, offset)

    def _at_rest_since(self, time: float, *activities: Activity) -> bool:
        client = self.client
        return bool(client and client.activity in activities and client.activity_at >= time - _STAMP_ERROR)

    @cached_property
    def open_turn(self) -> Turn | None:
        turn = self.last_turn
        if turn is None or turn.ending not in (None, Ending.ANSWERED) or self.gone or turn.started < self.started:
            return None
        if self._at_rest_since(turn.last_at, Activity.IDLE, Activity.SHELL):
            return None
        if turn.ending is Ending.ANSWERED and not self._hook_may_run(turn):
            return None
        return turn

    def _hook_may_run(self, turn: Turn) -> bool:
        client = self.client
        if client and client.headless:  # with -p, no record closes a turn
            return False
        busy = client and client.activity is Activity.BUSY and not self.running(TaskKind.FAIRY)
        return bool(busy) or not self._passed(turn.last_at + HOOK_TIME)

    @property
    def untouched(self) -> bool:
        """A readable session with a client at rest, in which no turn has ever run."""
        return bool(self.session and not self.last_turn and self._at_rest_since(0, Activity.IDLE, Activity.SHELL))

    @property
    def abandoned(self) -> bool:
        """A prompt with no reply and a client at rest: Esc before the first byte, which leaves no record."""
        turn = self.last_turn
        unanswered = turn and turn.ending is None and not turn.replied and turn.started >= self.started
        return bool(unanswered and not self.gone and not self.open_turn)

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
        if wake and wake.fate is Fate.PENDING and wake.armed_at >= self.started and not self.abandoned:
            return wake
        any_job = self._seen.marker is None or self._seen.marker.pacer is Pacer.OTHER
        turn = self.last_turn
        wakes = []
        for job in self.session.jobs:
            survives = job.recurring or job.durable or job.created >= self.started
            if job.due and survives and job.due <= (job.expires or job.due) and (any_job or leads_with_tag(job.prompt)):
                held = turn.last_at - job.due if turn and turn.started <= job.due + job.jitter else 0
                slack = max(job.jitter, held)
                wakes.append(Wake(WakeSource.CRON, job.due, job.created, job.offset, job.prompt, job.cron, slack=slack))
        return min(wakes, key=lambda wake: wake.due, default=None)

    @cached_property
    def tasks(self) -> tuple[Task, ...]:
        return tuple(filter(self._runs, self.session.tasks)) if self.session and not self.gone else ()

    def _runs(self, task: Task) -> bool:
        """A task stopped from the client's own screen may leave no record, but the registry shows it."""
        without = (Activity.IDLE, Activity.SHELL) if task.kind is TaskKind.FAIRY else (Activity.IDLE,)
        expired = task.expires and self._passed(task.expires)
        return task.started >= self.started and not expired and not self._at_rest_since(task.started, *without)

    def running(self, kind: TaskKind) -> list[Task]:
        return [task for task in self.tasks if task.kind is kind]

    @property
    def waiting(self) -> bool:
        return bool(self.client and self.client.activity is Activity.WAITING)

    @property
    def turn_state(self) -> TurnState:
        if self.gone:
            return TurnState.GONE
        if self.waiting and (self.open_turn or not self.running(TaskKind.FAIRY)):
            return TurnState.WAITING
        if self.session is None:
            return TurnState.UNKNOWN
        return TurnState.WORKING if self.open_turn else TurnState.ERROR if self.error else TurnState.IDLE
