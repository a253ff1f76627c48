"""Ending a plain loop. It has no marker: a live one is stopped or asked to stop, and a dead one is dismissed."""

from msgspec.structs import replace

from console.actions.channels.channel import Interrupter, Message
from console.actions.channels.choice import can_interrupt, interrupter_for, messenger_for, send
from console.actions.context import ActionContext
from console.actions.loop_jobs import Jobs, describe, ids_of, live_jobs, sort_jobs
from console.actions.plans import hold_to, last_turn, plan_for, said_last
from console.actions.waiting import wait_for
from console.model.action import EndLoop, Outcome, PlanEnd, Result, StopLoop
from console.model.base import Refusal
from console.model.session import Activity, Ending, Origin, WakeSource
from console.model.status import AgentStatus, TurnState
from console.model.text import count
from console.model.verdict import State

LOOP_ENDED = "The operator has ended this loop."
_BY_HAND = "In its own session, tell it to stop, or press Esc at its prompt"
_NOT_THE_LOOPS = "a turn or a command that may not be the loop's is running; end it after that, or interrupt it first"
_SETTLE_WAIT = 3  # the registry, the transcript and the pane each show a turn's end at their own time
_CANCEL_WAIT = 5
_OBEY_WAIT = 120


def _request(jobs: Jobs) -> str:
    about_jobs = "Delete no cron job."
    if jobs.of_the_loop:
        about_jobs = f"With CronDelete, delete these cron jobs and no other: {', '.join(ids_of(jobs.of_the_loop))}."
    return f"{LOOP_ENDED} {about_jobs} Stop any pending wake, arm no other, and do no further work on it."


def _may_be_dismissed(status: AgentStatus) -> bool:
    return status.verdict.state in (State.DEAD, State.OFF, State.UNKNOWN)


def _has_own_wake(status: AgentStatus) -> bool:
    return status.wake is not None and status.wake.source is not WakeSource.CRON


def _needs_escape(status: AgentStatus, jobs: Jobs) -> bool:
    return _has_own_wake(status) or _is_in_a_turn_of_the_loop(status, jobs)


def _still_has(status: AgentStatus, jobs: Jobs) -> bool:
    """Whether a job of the loop's is left. It may have made one again, under a new id."""
    return any(job.id not in ids_of(jobs.others) for job in live_jobs(status))


def _goes_on(status: AgentStatus, jobs: Jobs) -> bool:
    return _needs_escape(status, jobs) or _still_has(status, jobs) or status.turn is TurnState.WAITING


def _is_in_a_turn_of_the_loop(status: AgentStatus, jobs: Jobs) -> bool:
    session = status.seen.session
    turn = last_turn(status)
    if status.turn is not TurnState.WORKING or session is None or turn is None:
        return False
    if turn.ending not in (None, Ending.ANSWERED):  # what runs now is in no record, like a person's shell command
        return False
    if status.client and status.client.activity_at > turn.last_at + _SETTLE_WAIT:  # a person has set it going again
        return False
    if (session.human_at or 0) > turn.started:  # a person has joined in
        return False
    if turn.origin is Origin.HUMAN:
        return turn.started == session.loop_typed_at
    if turn.origin is Origin.CRON:
        return any(job.prompt == turn.job_prompt for job in jobs.of_the_loop)
    return turn.origin in (Origin.WAKE, Origin.REVIVE)


def _runs_something_else(status: AgentStatus, interrupter: Interrupter, jobs: Jobs) -> bool:
    """A subagent keeps the registry busy, so beside one only the channel can show a shell command."""
    if status.turn is TurnState.WORKING:
        return not _is_in_a_turn_of_the_loop(status, jobs)
    is_busy = status.client is not None and status.client.activity is Activity.BUSY
    return (is_busy and not status.tasks) or interrupter.shows_work


def _check_nothing_else_runs(context: ActionContext, interrupter: Interrupter, jobs: Jobs) -> None:
    """Esc would kill it, and a message would be taken into it."""
    if not wait_for(context, lambda: not _runs_something_else(interrupter.look(), interrupter, jobs), _SETTLE_WAIT):
        raise Refusal(_NOT_THE_LOOPS)


def _what_stays(status: AgentStatus, jobs: Jobs) -> list[str]:
    left = ids_of(live_jobs(status))
    lines = [f"This is not the loop's, and stays: {describe(job)}" for job in jobs.others if job.id in left]
    if status.tasks:
        tasks = count(len(status.tasks), "background task")
        lines.append(f"{tasks} will run on, and may open a turn; only the agent can stop that.")
    return lines


def plan_end(context: ActionContext, request: PlanEnd) -> Outcome:
    status = context.status
    if status.client is None and _may_be_dismissed(status):
        return _plan_dismissal(status, Jobs())
    try:
        jobs = sort_jobs(status, request.jobs)
    except Refusal as error:
        raise Refusal(f"nothing was typed: {error}") from None
    may_yet_fire = _has_own_wake(status) or any(job.due for job in jobs.of_the_loop)
    if _may_be_dismissed(status) and not may_yet_fire:
        return _plan_dismissal(status, jobs)
    try:
        return _plan_stop(context, jobs) if can_interrupt(context) else _plan_request(context, jobs)
    except Refusal as error:
        if not _may_be_dismissed(status):
            raise Refusal(f"nothing was typed: {error}. {_BY_HAND}") from None
    return _plan_dismissal(status, jobs)


def _plan_dismissal(status: AgentStatus, jobs: Jobs) -> Outcome:
    details = tuple(_what_stays(status, jobs))
    return Outcome("It will be taken off the list, until it arms a wake again.", details=details)


def _plan_stop(context: ActionContext, jobs: Jobs) -> Outcome:
    status = context.status
    interrupter = interrupter_for(context)
    place = interrupter.place(lambda: _check_nothing_else_runs(context, interrupter, jobs))
    plan = plan_for(status, _request(jobs), escape=True)
    details = (
        "Esc cancels its wake, and interrupts a turn of the loop, with any command that it runs.",
        *(f"This will be deleted: {describe(job)}" for job in jobs.of_the_loop),
        *_what_stays(status, jobs),
        f"If the loop has a cron job, or its wake stays, this is typed: {plan.text}",
        *said_last(plan),
    )
    message = f"It will be stopped at its prompt, in {place}."
    return Outcome(message, details=details, plan=plan, spared_jobs=ids_of(jobs.others))


def _plan_request(context: ActionContext, jobs: Jobs) -> Outcome:
    """With no pane there is no Esc, so only the agent can end its loop."""
    status = context.status
    message = Message(_request(jobs))
    route = messenger_for(context, message).route(message)
    if status.turn is TurnState.WORKING and not _is_in_a_turn_of_the_loop(status, jobs):
        raise Refusal(_NOT_THE_LOOPS)
    plan = plan_for(status, route.text)
    details = (
        plan.text,
        "Its client is not in a tmux pane, so nothing is interrupted, and the loop ends only if the agent obeys.",
        *(f"This will be deleted: {describe(job)}" for job in jobs.of_the_loop),
        *_what_stays(status, jobs),
        *said_last(plan),
    )
    return Outcome(f"This request will be {route.how}:", details=details, plan=plan, spared_jobs=ids_of(jobs.others))


def dismiss(context: ActionContext, _: EndLoop) -> Outcome:
    if not _may_be_dismissed(context.status):
        raise Refusal("only its own session can end this loop: tell it to stop, or press Esc at its prompt")
    return Outcome("dismissed", ended=True)


def _cancel(context: ActionContext, interrupter: Interrupter, jobs: Jobs) -> None:
    def still_harmless(status: AgentStatus) -> None:
        if _runs_something_else(status, interrupter, jobs):
            raise Refusal(_NOT_THE_LOOPS)

    if _needs_escape(context.look_again(), jobs):
        _check_nothing_else_runs(context, interrupter, jobs)
        interrupter.interrupt(still_harmless)
        wait_for(context, lambda: not _needs_escape(context.look_again(), jobs), _CANCEL_WAIT)


def _ask_to_stop(context: ActionContext, jobs: Jobs) -> None:
    sent = send(context, Message(_request(jobs)))

    def answered() -> bool:
        status = context.look_again()
        turn = last_turn(status)
        return turn is not None and turn.last_at >= sent.at - 0.1 and status.turn is not TurnState.WORKING

    if not wait_for(context, answered, _OBEY_WAIT):
        raise Refusal(f"it was asked to, and is still working after {_OBEY_WAIT} s")


def _stop_by_request(context: ActionContext, request: StopLoop, jobs: Jobs) -> Outcome:
    plan = _plan_request(context, jobs).plan
    assert plan is not None
    hold_to(request.agreed, plan)
    try:
        _ask_to_stop(context, jobs)
    except Refusal as error:
        return Outcome(f"it did not stop: {error}", Result.UNKNOWN)
    wait_for(context, lambda: not _goes_on(context.look_again(), jobs), _CANCEL_WAIT)
    outcome = _result(context.look_again(), jobs)
    return replace(outcome, details=("It was asked through its mailbox.", *outcome.details))


def stop_loop(context: ActionContext, request: StopLoop) -> Outcome:
    jobs = sort_jobs(context.status, request.jobs)
    if not can_interrupt(context):
        return _stop_by_request(context, request, jobs)
    hold_to(request.agreed, plan_for(context.status, _request(jobs), escape=True))
    interrupter = interrupter_for(context)
    _check_nothing_else_runs(context, interrupter, jobs)
    try:
        _cancel(context, interrupter, jobs)
        if _goes_on(context.look_again(), jobs):
            _check_nothing_else_runs(context, interrupter, jobs)
            _ask_to_stop(context, jobs)
            _cancel(context, interrupter, jobs)  # a loop may arm again out of habit
    except Refusal as error:
        return Outcome(f"it did not stop: {error}", Result.UNKNOWN)
    return _result(context.look_again(), jobs)


def _result(status: AgentStatus, jobs: Jobs) -> Outcome:
    left = ids_of(live_jobs(status))
    lost = [f"This was to stay, but is gone: {describe(job)}" for job in jobs.others if job.id not in left]
    if _goes_on(status, jobs):
        why = "it still has a cron job" if _still_has(status, jobs) else "it still has a wake or a turn"
        message = f"it did not stop: {why}; peek at it, or exit its client in its terminal"
        return Outcome(message, Result.UNKNOWN, tuple(lost))
    deleted = [f"This was deleted: {describe(job)}" for job in jobs.of_the_loop]
    details = (*deleted, *lost, *_what_stays(status, jobs))
    return Outcome("loop stopped", details=details, spared_jobs=ids_of(jobs.others))
