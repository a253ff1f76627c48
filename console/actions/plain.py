"""Ending a plain loop. It has no marker: a live one is stopped at its prompt, and a dead one is dismissed."""

from console.actions.context import ActionContext
from console.actions.keyboard import Keyboard, checked_place, wait_for
from console.actions.plans import hold_to, plan_for, said_last
from console.actions.talk import stop_turn
from console.model.action import EndLoop, Outcome, PlanEnd, Result, StopLoop
from console.model.base import Refusal
from console.model.report import Report, TurnState
from console.model.session import Fate, WakeSource
from console.model.text import count
from console.model.verdict import State

REQUEST = (
    "The operator has ended this loop. List your cron jobs with CronList, and delete each with CronDelete."
    " Stop any pending wake, arm no other, and do no further work."
)
_BY_HAND = "In its own session, tell it to stop, or press Esc at its prompt"
_CANCEL_WAIT = 5
_OBEY_WAIT = 120


def _may_be_dismissed(report: Report) -> bool:
    return report.verdict.state in (State.DEAD, State.OFF, State.UNKNOWN)


def _has_jobs(report: Report) -> bool:
    session = report.seen.session
    by_cron = report.wake is not None and report.wake.source is WakeSource.CRON
    return by_cron or bool(session and any(job.recurring for job in session.jobs))


def _needs_escape(report: Report) -> bool:
    wake = report.seen.session.wake if report.seen.session else None
    return report.turn is TurnState.WORKING or bool(report.wake and wake and wake.fate is Fate.PENDING)


def _goes_on(report: Report) -> bool:
    return _needs_escape(report) or _has_jobs(report) or report.turn is TurnState.WAITING


def _tasks_left(report: Report) -> tuple[str, ...]:
    tasks = count(len(report.tasks), "background task")
    return (f"{tasks} will run on, and may open a turn; only the agent can stop that.",) if report.tasks else ()


def plan_end(context: ActionContext, request: PlanEnd) -> Outcome:
    report = context.report
    jobs = report.seen.session.jobs if report.seen.session else ()
    may_yet_fire = report.client and (report.wake or any(job.recurring and job.due for job in jobs))  # even if dead
    if request.may_type and (may_yet_fire or not _may_be_dismissed(report)):
        try:
            return _plan_stop(context)
        except Refusal as error:
            if not _may_be_dismissed(report):
                raise Refusal(f"nothing was typed: {error}. {_BY_HAND}") from None
    dismiss(context, EndLoop(()))
    return Outcome("It will be taken off the list, until it arms a wake again.")


def _plan_stop(context: ActionContext) -> Outcome:
    report, place = context.report, checked_place(context, Keyboard.check_empty)
    plan = plan_for(report, REQUEST, escape=True)
    details = (
        "Esc cancels its wake, and interrupts any running turn.",
        f"If it has cron jobs, or its wake stays, this is typed: {REQUEST}",
        *_tasks_left(report),
        *said_last(plan),
    )
    return Outcome(f"It will be stopped at its prompt, in {place}.", details=details, plan=plan)


def dismiss(context: ActionContext, _: EndLoop) -> Outcome:
    if not _may_be_dismissed(context.report):
        raise Refusal("only its own session can end this loop: tell it to stop, or press Esc at its prompt")
    return Outcome("dismissed", ended=True)


def _cancel(context: ActionContext, keyboard: Keyboard) -> None:
    if _needs_escape(context.look_again()):
        stop_turn(context, keyboard)
        wait_for(context, lambda: not _needs_escape(context.look_again()), _CANCEL_WAIT)


def _ask_to_stop(context: ActionContext, keyboard: Keyboard) -> None:
    keyboard.send(REQUEST)
    sent = context.host.now()

    def answered() -> bool:
        report = context.look_again()
        turn = report.seen.session.turn if report.seen.session else None
        return bool(turn and turn.last_at >= sent - 0.1) and report.turn is not TurnState.WORKING

    if not wait_for(context, answered, _OBEY_WAIT):
        raise Refusal(f"it was asked to, and is still working after {_OBEY_WAIT} s")


def stop_loop(context: ActionContext, request: StopLoop) -> Outcome:
    hold_to(request.agreed, plan_for(context.report, REQUEST, escape=True))
    keyboard = Keyboard(context)
    keyboard.check_empty()
    try:
        _cancel(context, keyboard)
        if _goes_on(context.look_again()):
            _ask_to_stop(context, keyboard)
            _cancel(context, keyboard)  # a loop may arm again out of habit
    except Refusal as error:
        return Outcome(f"it did not stop: {error}", Result.UNKNOWN)
    if _goes_on(report := context.look_again()):
        why = "it still has a cron job" if _has_jobs(report) else "it still has a wake or a turn"
        return Outcome(f"it did not stop: {why}; peek at it, or attach and exit its client", Result.UNKNOWN)
    return Outcome("loop stopped", details=_tasks_left(report))
