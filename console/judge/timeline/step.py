"""The fold. `step` changes only the state that it is given, and knows no file and no clock."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import replace

from console.judge.timeline import goals, jobs, rounds, tally, tasks, turns, wakes
from console.judge.timeline.state import LoopState
from console.model import events
from console.model.events import Event, Spoken, Stamped

E = TypeVar("E", bound=Event)
Steps = dict[type[Event], Callable[[LoopState, Any], None]]


def _described(state: LoopState, event: events.Described) -> None:
    state.cwd = event.cwd or state.cwd
    state.title = event.title or state.title
    state.model = event.model or state.model
    state.version = event.version or state.version
    state.context_window = event.context_window or state.context_window
    if event.retries_unarmed_loop is not None:
        state.retries_unarmed_loop = event.retries_unarmed_loop


def _copied(state: LoopState, event: events.Copied) -> None:
    state.copied_from = event.session
    state.copied_until = event.at


def _handed_on(state: LoopState, event: events.HandedOn) -> None:
    state.successor = event.successor
    state.handed_at = event.at


def _let_go(state: LoopState, event: events.LetGo) -> None:
    state.left_at = max(event.at, state.last_at)
    state.last_left_at = state.left_at


def _session_renewed(state: LoopState, event: events.SessionRenewed) -> None:
    state.left_at = None
    state.successor = ""
    state.handed_at = None
    if not event.is_same_conversation:
        state.schedule.jobs.clear()


def _on(event: type[E], take: Callable[[LoopState, E], None]) -> Steps:
    return {event: take}


# An event that is not here changes only the time of the last record. `Circumstances` takes those about clients.
_STEPS = (
    _on(events.TurnBegan, turns.turn_began)
    | _on(events.UnmarkedPrompt, turns.unmarked_prompt)
    | _on(events.PromptShown, turns.prompt_shown)
    | _on(events.PersonWrote, turns.person_wrote)
    | _on(events.Replied, turns.replied)
    | _on(events.TokensUsed, tally.tokens_used)
    | _on(events.CallBegan, turns.call_began)
    | _on(events.CallEnded, turns.call_ended)
    | _on(events.Requested, turns.requested)
    | _on(events.TurnEnded, turns.turn_ended)
    | _on(events.TurnSentOn, turns.turn_sent_on)
    | _on(events.AskedToArm, turns.asked_to_arm)
    | _on(events.HooksPassed, turns.hooks_passed)
    | _on(events.PromptWentNowhere, turns.prompt_went_nowhere)
    | _on(events.Compacted, turns.compacted)
    | _on(events.WakeArmed, wakes.wake_armed)
    | _on(events.WakeStopped, wakes.wake_stopped)
    | _on(events.WakeCancelled, wakes.wake_cancelled)
    | _on(events.ArmRejected, wakes.arm_rejected)
    | _on(events.NoOpsCounted, wakes.no_ops_counted)
    | _on(events.JobMade, jobs.job_made)
    | _on(events.JobsKnown, jobs.jobs_known)
    | _on(events.JobDeleted, jobs.job_deleted)
    | _on(events.JobsListed, jobs.jobs_listed)
    | _on(events.ScheduleCarried, jobs.schedule_carried)
    | _on(events.WrapperStarted, rounds.wrapper_started)
    | _on(events.RoundPlanned, rounds.round_planned)
    | _on(events.TaskBegan, tasks.task_began)
    | _on(events.TaskEnded, tasks.task_ended)
    | _on(events.TaskListed, tasks.task_listed)
    | _on(events.TasksReported, tasks.tasks_reported)
    | _on(events.FairiesCounted, tasks.fairies_counted)
    | _on(events.Queued, tasks.queued)
    | _on(events.QueueServed, tasks.queue_served)
    | _on(events.GoalKnown, goals.goal_known)
    | _on(events.GoalSet, goals.goal_set)
    | _on(events.GoalUnmet, goals.goal_unmet)
    | _on(events.GoalHalted, goals.goal_halted)
    | _on(events.GoalEnded, goals.goal_ended)
    | _on(events.ConversationCleared, goals.conversation_cleared)
    | _on(events.Described, _described)
    | _on(events.Copied, _copied)
    | _on(events.HandedOn, _handed_on)
    | _on(events.LetGo, _let_go)
    | _on(events.SessionRenewed, _session_renewed)
)


_STAMPED = frozenset(kind for kind in vars(events).values() if isinstance(kind, type) and issubclass(kind, Stamped))
_SPOKEN = frozenset(kind for kind in _STAMPED if issubclass(kind, Spoken))


def step(state: LoopState, event: Event) -> None:
    """Events come in the order of their records, which is not always that of their times.

    This runs for every record of a history, and `isinstance` is slow on a struct, so here we go by the exact type.
    """
    kind = type(event)
    if kind in _STAMPED:
        if not state.last_at:
            jobs.file_began(state.schedule, event.at)
        if event.at > state.last_at:
            state.last_at = event.at
        state.last_offset = event.offset
    if take := _STEPS.get(kind):
        take(state, event)
    turn = state.turn
    if turn and turn.ending is None and turn.offset != event.offset and kind in _SPOKEN:
        state.turn = replace(turn, last_at=max(event.at, turn.last_at), offset=event.offset)
