"""Dismissing a plain loop. It has no marker, so there is nothing of its own to write."""

from console.actions.context import ActionContext
from console.model.action import EndLoop, Outcome, PlanEnd
from console.model.base import Refusal
from console.model.verdict import State


def dismiss(context: ActionContext, request: PlanEnd | EndLoop) -> Outcome:
    if context.report.verdict.state not in (State.DEAD, State.OFF, State.UNKNOWN):
        raise Refusal("only its own session can end this loop: tell it to stop, or press Esc at its prompt")
    if isinstance(request, PlanEnd):
        return Outcome("It will be taken off the list, until it arms a wake again.")
    return Outcome("dismissed", ended=True)
