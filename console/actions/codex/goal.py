"""`end` for a goal in Codex: the daemon clears it, or else it is only taken off the list."""

from console.actions.channels.codex.thread import allowing_for_silence, reached
from console.actions.codex.talk import hold_to_plan, planned_with_start
from console.actions.context import ActionContext
from console.judge.rules.codex import thread_of
from console.model.action import EndLoop, Outcome, PlanEnd, Result, StopLoop
from console.model.base import Refusal
from console.model.text import safe_line
from console.model.verdict import State


def _objective(context: ActionContext) -> str:
    return safe_line(context.seen.codex_goal.objective, 2000) if context.seen.codex_goal else ""


def plan_end(context: ActionContext, _: PlanEnd) -> Outcome:
    """With a `plan`, the goal will be cleared. With none, it will be dismissed."""
    state = context.status.verdict.state
    is_held = thread_of(context.seen).pid is not None
    if state in (State.OFF, State.STOPPING) or (state is State.UNKNOWN and not is_held):
        return Outcome("Ending it takes it off the list.")
    try:
        plan, start = planned_with_start(context)
    except Refusal as error:
        if is_held:
            raise Refusal(f"{error}; type /goal clear there") from None
        detail = "Codex keeps the goal, so it is listed again if someone takes it up."
        return Outcome(f"Ending it only takes it off the list, as {error}.", details=(detail,))
    details = (_objective(context), *start, "A turn that is running may finish, and no other follows.")
    return Outcome("Codex's daemon will clear its goal:", details=details, plan=plan)


@allowing_for_silence
def clear(context: ActionContext, request: StopLoop) -> Outcome:
    plan = plan_end(context, PlanEnd()).plan
    if plan is None:
        raise Refusal("nothing was done: it has just changed; look again")
    hold_to_plan(request.agreed, plan)
    with reached(context) as thread:
        thread.clear_goal()
        if thread.goal_status():
            return Outcome("Codex's daemon took the request, but still has the goal; attach", Result.UNKNOWN)
    return Outcome("loop ended: its goal is cleared", details=(f"To begin it again: /goal {_objective(context)}",))


def dismiss(context: ActionContext, _: EndLoop) -> Outcome:
    if plan_end(context, PlanEnd()).plan:
        raise Refusal("nothing was done: it has just changed; look again")
    return Outcome("dismissed", ended=True)
