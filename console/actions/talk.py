"""`say` and `interrupt`: a person's own message, and a person's own Esc."""

from console.actions.channels.channel import Interrupter, Message, before_typing
from console.actions.channels.choice import interrupter_for, messenger_for, send
from console.actions.context import ActionContext
from console.actions.plans import plan_for, said_last, turn_began
from console.actions.waiting import wait_for
from console.model.action import Interrupt, Outcome, PlanInterrupt, PlanSay, Result, Say
from console.model.base import Refusal
from console.model.status import AgentStatus, TurnState
from console.model.text import safe_line
from console.model.verdict import Cause

LONGEST_MESSAGE = 8000
_RESULT_WAIT = 20


def _message(text: str) -> Message:
    if not text.strip():
        raise Refusal("the message is empty")
    if len(text.strip()) > LONGEST_MESSAGE:
        raise Refusal(f"the message is over {LONGEST_MESSAGE:,} characters; put it in a file, and name the file")
    return Message(text)


def plan_say(context: ActionContext, request: PlanSay) -> Outcome:
    message = _message(request.text)
    with before_typing():
        route = messenger_for(context, message).route(message)
    plan = plan_for(context.status, route.text)
    notes = ("A turn is running, so the message will wait in its queue.",) if _running(context.status) else ()
    details = (*plan.text.split("\n"), *route.notes, *notes, *said_last(plan))
    return Outcome(f"This will be {route.how}:", details=details, plan=plan)


def _running(status: AgentStatus) -> bool:
    return status.turn is TurnState.WORKING


def _newest_input(status: AgentStatus) -> tuple[float | None, float | None]:
    session = status.seen.session
    return turn_began(status), session.queued_at if session else None


def say(context: ActionContext, request: Say) -> Outcome:
    message = _message(request.text)
    with before_typing():
        route = messenger_for(context, message).route(message)
    sent = send(context, message)
    said = f"“{safe_line(message.text, 200)}” through {sent.channel}"
    if not wait_for(context, lambda: _newest_input(context.look_again()) != _newest_input(sent.before), _RESULT_WAIT):
        return Outcome(f"we sent {said}, but its transcript does not show that; peek at it", Result.UNKNOWN)
    if _running(sent.before):
        return Outcome(f"said {said}; it waits for the running turn", details=route.notes)
    return Outcome(f"said {said}; a turn began", details=route.notes)


def _check_interruptible(status: AgentStatus) -> None:
    """At an idle prompt, Esc would only cancel the wake. That is wanted just for a loop that was already ended."""
    if status.turn is not TurnState.WAITING and not _running(status) and status.verdict.cause is not Cause.ZOMBIE:
        raise Refusal("no turn is running, so there is nothing to interrupt")


def _checked_place(interrupter: Interrupter) -> str:
    with before_typing():
        return interrupter.place(interrupter.look)


def plan_interrupt(context: ActionContext, _: PlanInterrupt) -> Outcome:
    _check_interruptible(context.status)
    plan = plan_for(context.status, escape=True)
    place = _checked_place(interrupter_for(context))
    details = (
        "This also cancels its wake: the loop is then dead until it is revived.",
        "If the client puts the interrupted prompt back in its box, that is erased.",
    )
    message = f"Esc will be pressed in {place}."
    return Outcome(message, details=(*details, *said_last(plan)), plan=plan)


def interrupt(context: ActionContext, _: Interrupt) -> Outcome:
    _check_interruptible(context.status)
    interrupter = interrupter_for(context)
    _checked_place(interrupter)
    if not interrupter.interrupt(_check_interruptible):
        return Outcome("Esc was pressed, but the turn still runs; peek at it", Result.UNKNOWN)
    if not _running(context.status):
        if wait_for(context, lambda: context.look_again().wake is None, _RESULT_WAIT):
            return Outcome("its wake is cancelled")
        return Outcome("Esc was pressed, but something is still due to wake it; peek at it", Result.UNKNOWN)
    if _running(context.look_again()):
        return Outcome("interrupted; a message that was in its queue has begun another turn")
    return Outcome("interrupted; Esc also cancels the wake, so revive it if the loop should go on")
