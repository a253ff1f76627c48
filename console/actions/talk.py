"""`say` and `interrupt`: a person's own message, and a person's own Esc."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from console.actions.context import ActionContext
from console.actions.keyboard import Keyboard, checked_place, wait_for
from console.actions.plans import as_message, last_turn, plan_for, said_last
from console.model.action import Interrupt, Outcome, PlanInterrupt, PlanSay, Result, Say
from console.model.base import Refusal
from console.model.status import AgentStatus, TurnState
from console.model.text import safe_line
from console.model.verdict import Cause
from console.sources.claude.screen.pane import squeezed

LONGEST_MESSAGE = 8000
_RESULT_WAIT = 20


def _ready(context: ActionContext) -> Keyboard:
    try:
        keyboard = Keyboard(context)
        keyboard.check_empty()
    except Refusal as error:
        raise Refusal(f"nothing was typed: {error}") from None
    return keyboard


def _place(context: ActionContext, check: Callable[[Keyboard], object]) -> str:
    try:
        return checked_place(context, check)
    except Refusal as error:
        raise Refusal(f"nothing was typed: {error}") from None


def _check_takes(text: str, keyboard: Keyboard) -> None:
    keyboard.check_empty()
    keyboard.check_room_for(text)
    keyboard.check_enter_is_safe()


def _message(text: str) -> str:
    if not (message := as_message(text)):
        raise Refusal("the message is empty")
    if len(message) > LONGEST_MESSAGE:
        raise Refusal(f"the message is over {LONGEST_MESSAGE:,} characters; put it in a file, and name the file")
    return message


def plan_say(context: ActionContext, request: PlanSay) -> Outcome:
    text = _message(request.text)
    plan = plan_for(context.status, text)
    place = _place(context, partial(_check_takes, text))
    notes = ("A turn is running, so the message will wait in its queue.",) if _running(context.status) else ()
    message = f"This will be typed at its prompt as your own message, in {place}:"
    return Outcome(message, details=(*plan.text.split("\n"), *notes, *said_last(plan)), plan=plan)


def _running(status: AgentStatus) -> bool:
    return status.turn is TurnState.WORKING


def _turn_began(status: AgentStatus) -> float | None:
    turn = last_turn(status)
    return turn.started if turn else None


def _newest_input(status: AgentStatus) -> tuple[float | None, float | None]:
    session = status.seen.session
    return _turn_began(status), session.queued_at if session else None


def say(context: ActionContext, request: Say) -> Outcome:
    message = _message(request.text)
    keyboard = _ready(context)
    keyboard.send(message)
    before = keyboard.status
    quoted = f"“{safe_line(message, 200)}”"
    if not wait_for(context, lambda: _newest_input(context.look_again()) != _newest_input(before), _RESULT_WAIT):
        return Outcome(f"we sent {quoted}, but its transcript does not show that; peek at it", Result.UNKNOWN)
    if _running(before):
        return Outcome(f"said {quoted}; it waits for the running turn")
    return Outcome(f"said {quoted}; a turn began")


def _check_interruptible(status: AgentStatus) -> None:
    """At an idle prompt, Esc would only cancel the wake. That is wanted just for a loop that was already ended."""
    if status.turn is not TurnState.WAITING and not _running(status) and status.verdict.cause is not Cause.ZOMBIE:
        raise Refusal("no turn is running, so there is nothing to interrupt")


def plan_interrupt(context: ActionContext, _: PlanInterrupt) -> Outcome:
    _check_interruptible(context.status)
    plan = plan_for(context.status, escape=True)
    place = _place(context, Keyboard.check_empty)
    details = (
        "This also cancels its wake: the loop is then dead until it is revived.",
        "If the client puts the interrupted prompt back in its box, that is erased.",
    )
    message = f"Esc will be pressed in {place}."
    return Outcome(message, details=(*details, *said_last(plan)), plan=plan)


def stop_turn(context: ActionContext, keyboard: Keyboard, still_wanted: Callable[[AgentStatus], object]) -> bool:
    """Presses Esc, and says whether the turn that was running has ended. It leaves the box as empty as it was."""
    shown_before = squeezed(keyboard.look().text)
    keyboard.escape(still_wanted)
    before = keyboard.status

    def ended() -> bool:
        status = context.look_again()
        return not _running(status) or _turn_began(status) != _turn_began(before)

    if not wait_for(context, ended, _RESULT_WAIT):
        return False
    turn = last_turn(before)
    if _running(before) and turn and not turn.replied:
        with suppress(Refusal):  # Esc before any reply puts the prompt back in the box
            returned = wait_for(context, lambda: keyboard.box().text, 1.5)
            if returned and f"❯{squeezed(returned)}" in shown_before:
                keyboard.erase(returned)
    return True


def interrupt(context: ActionContext, _: Interrupt) -> Outcome:
    _check_interruptible(context.status)
    if not stop_turn(context, _ready(context), _check_interruptible):
        return Outcome(f"Esc was pressed, but the turn still runs after {_RESULT_WAIT} s; peek at it", Result.UNKNOWN)
    if not _running(context.status):
        if wait_for(context, lambda: context.look_again().wake is None, _RESULT_WAIT):
            return Outcome("its wake is cancelled")
        return Outcome("Esc was pressed, but something is still due to wake it; peek at it", Result.UNKNOWN)
    if _running(context.look_again()):
        return Outcome("interrupted; a message that was in its queue has begun another turn")
    return Outcome("interrupted; Esc also cancels the wake, so revive it if the loop should go on")
