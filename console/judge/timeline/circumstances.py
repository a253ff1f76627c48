"""What the registry and the marker said at a past moment. They keep only the present, so events must tell it."""

from msgspec.structs import replace

from console.judge.timeline.state import LoopState, as_session
from console.model import events
from console.model.base import Status
from console.model.cron import as_taken_up
from console.model.engram import Home, Marker, Ownership, Pacer
from console.model.events import Event
from console.model.memory import End, Memory
from console.model.observation import Observation
from console.model.session import Activity, Client, Ending, Life, Origin, TaskKind
from console.model.text import has_tag
from console.model.times import MINUTE
from console.model.verdict import Cause, State

_RESTART_TAKES = MINUTE
_AFTER_A_RESTART = (Origin.HUMAN, Origin.OPERATOR, Origin.REVIVE, Origin.SCRIPT, Origin.CRON, Origin.UNSTATED)
_SIGNS_OF_A_CLIENT = (events.TurnBegan, events.UnmarkedPrompt, events.Replied)


class Circumstances:
    def __init__(self, present: Observation, memory: Memory) -> None:
        self._present = present
        self._spared_jobs = memory.spared_jobs
        self._client_came = 0.0
        self._is_client_gone = False
        self._is_at_rest = False  # though a turn is open: Esc before any reply leaves no record
        self._are_hooks_running = False
        self._has_unrecorded_task = False
        self._prompt: events.PromptOpened | None = None
        self._declared_at: float | None = None
        self.end: events.LoopEnded | None = None

    def exit_shown_by(self, event: Event, state: LoopState) -> events.ClientWent | None:
        """The client's going since the last record, if this event shows it though nothing recorded it."""
        if self._is_client_gone or type(event) in (events.LetGo, events.HandedOn):
            return None
        if type(event) is events.SessionRenewed and event.is_same_conversation:
            return None
        if state.left_at and state.left_at > self._client_came and not state.successor:
            return events.ClientWent(state.left_at, state.last_offset)
        if type(event) in (events.ClientCame, events.SessionRenewed) or self._breaks_off_a_turn(event, state):
            return events.ClientWent(state.last_at, state.last_offset)
        return None

    def _breaks_off_a_turn(self, event: Event, state: LoopState) -> bool:
        turn = state.turn
        if type(event) is not events.TurnBegan or turn is None or turn.ending or turn.started < self._client_came:
            return False
        self._is_at_rest = not turn.replied and event.origin is not Origin.UNSTATED
        is_later = event.at - turn.last_at > _RESTART_TAKES
        return not self._is_at_rest and is_later and event.origin in _AFTER_A_RESTART

    def take(self, event: Event, state: LoopState) -> None:
        """Call after `step`."""
        if type(event) in _SIGNS_OF_A_CLIENT:
            self._turn_runs(event, state)
        elif type(event) is events.HooksBegan:
            self._are_hooks_running = True
        elif type(event) in (events.TurnEnded, events.HooksPassed):
            self._are_hooks_running = False
        elif type(event) is events.ClientWent:
            self._is_client_gone = True
        elif type(event) is events.ClientCame:
            self._is_client_gone = False
            self._client_came = event.at
        elif type(event) is events.PromptOpened:
            self._prompt = event
        elif type(event) is events.PromptClosed:
            self._prompt = None
        elif type(event) is events.Witnessed:
            self._has_unrecorded_task = event.verdict.state is State.ON_CALL
        elif type(event) is events.LoopEnded:
            self._ended(event)
        elif type(event) is events.LoopDeclared or self._takes_up_a_loop(event, state):
            self._declared_at = self._declared_at or event.at
            self.end = None

    def _turn_runs(self, event: Event, state: LoopState) -> None:
        if self._is_client_gone:
            self._client_came = state.turn.started if state.turn else event.at
        self._is_client_gone = False
        self._is_at_rest = False
        self._has_unrecorded_task = False

    def _ended(self, event: events.LoopEnded) -> None:
        self._declared_at = None
        if self.end is None or (event.is_dated and not self.end.is_dated):
            self.end = event

    def _takes_up_a_loop(self, event: Event, state: LoopState) -> bool:
        """An ended loop's last turns may still arm a wake, which does not begin it again."""
        turn = state.turn
        if self.end and (turn is None or turn.started <= self.end.at or turn.origin in (Origin.WAKE, Origin.CRON)):
            return False
        if type(event) is events.WakeArmed:
            return state.schedule.wake is not None and not state.schedule.wake.is_one_off
        return type(event) is events.JobMade and has_tag(event.job.prompt)

    def _activity(self, state: LoopState) -> tuple[Activity, float]:
        turn = state.turn
        if self._prompt:
            return Activity.WAITING, self._prompt.at
        if turn is None or turn.started < self._client_came:
            return Activity.IDLE, self._client_came
        if turn.ending is None and not self._is_at_rest:
            return Activity.BUSY, turn.started
        if turn.ending is Ending.ANSWERED and self._are_hooks_running:
            return Activity.BUSY, turn.started
        tasks = [task for task in state.tasks.out if task.started >= self._client_came]
        if any(task.kind is TaskKind.FAIRY for task in tasks):
            return Activity.BUSY, turn.started
        if tasks or self._has_unrecorded_task or self._is_paced_by_a_plugin(state):
            return Activity.SHELL, turn.last_at
        return Activity.IDLE, turn.last_at

    def _is_paced_by_a_plugin(self, state: LoopState) -> bool:
        """A plugin's monitor leaves no record, so where none is recorded we cannot say that none ran."""
        marker = self._present.marker
        if marker is None or not marker.on_call:
            return False
        return all(task.kind is not TaskKind.MONITOR for task in state.tasks.finished)

    def _client(self, state: LoopState, session: str) -> Client:
        activity, since = self._activity(state)
        life = Life.GONE if self._is_client_gone else Life.ALIVE
        client = Client(0, "", session, life, self._client_came, activity, since)
        if self._prompt is None:
            return client
        waiting_for = "permission prompt" if self._prompt.cause is Cause.PERMISSION else "input needed"
        return replace(client, waiting_for=waiting_for, asks=self._prompt.asks)

    def _marker(self) -> Marker | None:
        present = self._present.marker
        if present is None:
            return None
        if self._declared_at is None:
            return Marker(present.path, Status.ABSENT)
        if not present.declared:
            present = replace(present, pacer=Pacer.WAKEUP)
        return replace(present, status=Status.PRESENT, written=self._declared_at, activated=self._declared_at)

    def observation(self, state: LoopState) -> Observation:
        present = self._present
        session = as_session(state, "", "")
        if session.jobs:
            jobs = (as_taken_up(job, self._client_came, state.schedule.zone) for job in session.jobs)
            session = replace(session, jobs=tuple(jobs))
        has_exited = self._is_client_gone and state.left_at is not None
        return replace(
            present,
            blind=None,
            problems=(),
            marker=self._marker(),
            presence=None,
            ownership=Ownership(),
            engram=Home(present.engram.config) if present.engram else None,
            session=session,
            registry=Status.PRESENT,
            clients=() if has_exited else (self._client(state, session.id),),
        )

    def memory(self) -> Memory:
        if self.end is None:
            return Memory()
        return Memory(end=End(self.end.at), stopped_at=self.end.at, spared_jobs=self._spared_jobs)
