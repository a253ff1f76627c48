"""Ending a goal. Only /goal clear does that, and the client takes a command only from its keyboard."""

from console.actions.channels.channel import Message
from console.actions.channels.choice import messenger_for, send
from console.actions.context import ActionContext
from console.actions.plans import hold_to, plan_for, said_last
from console.actions.waiting import wait_for
from console.model.action import EndLoop, Outcome, PlanEnd, Result, StopLoop
from console.model.base import Refusal
from console.model.status import AgentStatus, TurnState
from console.model.verdict import Cause, State

_CLEAR = Message("clear", command="/goal")
_BY_HAND = "In its own terminal, type /goal clear"
_CLEAR_WAIT = 20


def _is_open(status: AgentStatus) -> bool:
    return status.goal is not None and status.goal.is_open


def _may_be_dismissed(status: AgentStatus) -> bool:
    """Whether nothing but a person would set it going again."""
    verdict = status.verdict
    if not _is_open(status) or verdict.state in (State.DEAD, State.UNKNOWN):
        return True
    return verdict.cause is Cause.NO_PROGRESS and status.turn is TurnState.IDLE and not status.tasks


def _plan_dismissal(status: AgentStatus) -> Outcome:
    details = ("Its goal stays set, so a message to that session would take it up again.",) if _is_open(status) else ()
    return Outcome("It will be taken off the list, until it works toward a goal again.", details=details)


def _plan_clearing(context: ActionContext) -> Outcome:
    status = context.status
    route = messenger_for(context, _CLEAR).route(_CLEAR)
    plan = plan_for(status, route.text)
    details = [plan.text, *route.notes]
    if status.turn is TurnState.WORKING:
        details.append("The running turn is not interrupted, and is its last.")
    if status.tasks:
        details.append("Its background tasks run on; only the agent can stop them.")
    return Outcome(
        f"Its goal will be cleared. This will be {route.how}:", details=(*details, *said_last(plan)), plan=plan
    )


def plan_end(context: ActionContext, _: PlanEnd) -> Outcome:
    status = context.status
    if not _is_open(status):
        return _plan_dismissal(status)
    try:
        return _plan_clearing(context)
    except Refusal as error:
        if not _may_be_dismissed(status):
            raise Refusal(f"nothing was typed: {error}. {_BY_HAND}") from None
    return _plan_dismissal(status)


def clear_goal(context: ActionContext, request: StopLoop) -> Outcome:
    if not _is_open(context.status):
        raise Refusal("its goal has just ended by itself")
    hold_to(request.agreed, plan_for(context.status, messenger_for(context, _CLEAR).route(_CLEAR).text))
    send(context, _CLEAR)
    if not wait_for(context, lambda: not _is_open(context.look_again()), _CLEAR_WAIT):
        return Outcome("/goal clear was typed, but its transcript does not show that; peek at it", Result.UNKNOWN)
    return Outcome("goal cleared")


def dismiss(context: ActionContext, _: EndLoop) -> Outcome:
    if not _may_be_dismissed(context.status):
        raise Refusal(f"it still works toward its goal. {_BY_HAND}")
    return Outcome("dismissed", ended=True)
