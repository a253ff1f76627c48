"""Waking a dead loop with a message to its client, after resuming the client if it is gone."""

import shlex

from msgspec.structs import replace

from console.actions import resume
from console.actions.channels.channel import AT_A_PROMPT, Message
from console.actions.channels.choice import NoChannel, messenger_for, send
from console.actions.context import ActionContext
from console.actions.plans import hold_to, last_turn, plan_for, said_last, turn_began
from console.actions.resume_plan import Start, by_hand, prepare
from console.actions.waiting import wait_for
from console.actions.wake_lines import wake_for
from console.model.action import Outcome, PlanRevive, Result, Revive, TryTyping, refused
from console.model.base import Refusal
from console.model.masking import masked_command
from console.model.session import Activity, Turn
from console.model.status import AgentStatus, TurnState
from console.model.terminal import Plan
from console.model.text import safe_line
from console.model.verdict import Cause, Code, State

_TURN_WAIT = 20
_FAILURE_WAIT = 2  # a rejected key fails the new turn within this


def _check_idle(status: AgentStatus) -> None:
    client = status.client
    if status.turn is TurnState.WAITING or (client and client.activity is Activity.WAITING):
        raise Refusal(AT_A_PROMPT)
    if status.turn is TurnState.WORKING or (client and client.activity is Activity.STARTING):
        raise Refusal("its client is busy; peek to see what it is doing, or interrupt it")


def _check_needs_it(status: AgentStatus) -> None:
    verdict = status.verdict
    if any(finding.code is Code.STRANDED_MARKER for finding in status.findings):
        raise Refusal("sleep ended this loop and left its marker behind; end it instead")
    _check_idle(status)
    if verdict.state in (State.OFF, State.STOPPING) or verdict.cause is Cause.NO_LOOP:
        raise Refusal("it has no loop to revive")
    if verdict.state not in (State.DEAD, State.BLOCKED, State.STUCK, State.LATE):
        raise Refusal(f"it is {verdict.state}, and needs no reviving")


def _planned_wake(context: ActionContext, wake: Message) -> Outcome:
    try:
        route = messenger_for(context, wake).route(wake)
    except Refusal as error:
        return refused(f"nothing was typed: {error}", f"At its idle prompt, type: {wake.line}")
    plan = plan_for(context.status, route.text)
    return Outcome(f"This line will be {route.how}:", details=(plan.text, *route.notes, *said_last(plan)), plan=plan)


def _planned_resume(start: Start, plan: Plan) -> Outcome:
    doubts = tuple(doubt.why for doubt in start.doubts)
    plan = replace(plan, command=masked_command(start.command), folder=start.folder, doubts=doubts)
    details = (
        f"In {plan.folder}, run: {shlex.join(plan.command)}",
        *(f"Take care: {doubt}." for doubt in doubts),
        *start.notes,
        f"Then send: {plan.text}",
        *said_last(plan),
    )
    return Outcome(
        "Its client is gone. It will be resumed in a new tmux window, and woken:", details=details, plan=plan
    )


def _left_to_a_person(start: Start) -> Outcome:
    reasons = "; ".join(doubt.why for doubt in start.doubts)
    command = shlex.join(masked_command(start.command))
    return refused(
        f"its client is gone, and was not resumed: {reasons}. Run `revive` without --yes to decide, "
        f"or run `claude --resume {start.command[-1]}` by hand, with its options",
        f"As the agent, add what is missing and run: cd {shlex.quote(start.folder)} && {command}",
        "Resuming alone does not bring the wake back, so revive it afterwards.",
        *(f"For next time: {doubt.fix}." for doubt in start.doubts),
    )


def _planned(
    context: ActionContext, request: PlanRevive | Revive, wake: Message, *, is_read: bool
) -> tuple[Outcome, Start | None]:
    """`is_read` says that a person sees the plan before it is carried out, and so may accept its doubts."""
    status = context.status
    _check_needs_it(status)
    if status.turn is not TurnState.GONE:
        return _planned_wake(context, wake), None
    if request.resume is None:
        return refused("its client is gone, so there is nowhere to type", *by_hand(status)), None
    try:
        start = prepare(context, request.resume)
        resume.check_no_holder(context, status)
    except Refusal as error:
        return refused(f"its client is gone, and was not resumed: {error}"), None
    if start.doubts and not is_read:
        return _left_to_a_person(start), None
    return _planned_resume(start, plan_for(status, wake.line)), start


def plan_revive(context: ActionContext, request: PlanRevive) -> Outcome:
    return plan_with(context, request, wake_for(context.status, unattended=request.unattended))


def plan_with(context: ActionContext, request: PlanRevive, wake: Message) -> Outcome:
    planned, _ = _planned(context, request, wake, is_read=not request.unattended)
    return planned


def revive(context: ActionContext, request: Revive) -> Outcome:
    return revive_with(context, request, wake_for(context.status, unattended=request.unattended))


def revive_with(context: ActionContext, request: Revive, wake: Message) -> Outcome:
    planned, start = _planned(context, request, wake, is_read=request.agreed is not None and not request.unattended)
    if planned.plan is None:
        return planned
    hold_to(request.agreed, planned.plan)
    if start is None:
        return _wake(context, wake)
    pane = resume.resume(context, start)
    if isinstance(pane, Outcome):
        return pane
    resumed = f"resumed in tmux pane {pane.id}"
    try:
        outcome = _wake(context._replace(status=context.look_again()), wake)
    except Refusal as error:
        return Outcome(f"{resumed}, but {error}", Result.UNKNOWN, start.notes)
    return replace(outcome, message=f"{resumed}; {outcome.message}", details=start.notes)


def _wake(context: ActionContext, wake: Message) -> Outcome:
    def new_turn(status: AgentStatus) -> Turn | None:
        return last_turn(status) if turn_began(status) != turn_began(context.status) else None

    def still_dead(status: AgentStatus) -> None:
        _check_idle(status)
        if new_turn(status):
            raise Refusal("something else has just woken it")

    def settled_turn() -> Turn | None:
        turn = new_turn(context.look_again())
        return turn if turn and (turn.replied or turn.ending) else None

    through = f"through {send(context, wake, still_dead).channel}"
    if not wait_for(context, lambda: new_turn(context.look_again()), _TURN_WAIT):
        message = f"the line was sent {through}, but no turn began within {_TURN_WAIT} s; peek at it"
        return Outcome(message, Result.UNKNOWN)
    turn = wait_for(context, settled_turn, _FAILURE_WAIT)
    if turn and turn.error:
        return Outcome(f"a turn began, and failed: {safe_line(turn.error.text, 200)}", Result.UNKNOWN)
    return Outcome(f"revived: a turn began, {through}")


def try_typing(context: ActionContext, _: TryTyping) -> Outcome:
    return try_sending(context, wake_for(context.status))


def try_sending(context: ActionContext, wake: Message) -> Outcome:
    """A refusal's detail, if it has one, is the fix."""
    try:
        messenger = messenger_for(context, wake)
    except NoChannel as error:
        return refused(error.why, error.fix)
    return Outcome(f"a wake would be {messenger.route(wake).how}")
