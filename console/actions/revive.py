"""Waking a dead loop by typing at its client's prompt, after resuming the client if it is gone."""

import shlex

from msgspec.structs import replace

from console.actions import resume
from console.actions.context import ActionContext
from console.actions.keyboard import AT_A_PROMPT, Keyboard, checked_place, wait_for
from console.actions.plans import hold_to, plan_for, said_last
from console.actions.resume_plan import Start, by_hand, prepare
from console.actions.wake_lines import line_for
from console.model.action import Outcome, PlanRevive, Result, Revive, TryTyping, refused
from console.model.base import Refusal
from console.model.masking import masked_command
from console.model.session import Activity, Turn
from console.model.status import AgentStatus, TurnState
from console.model.terminal import Plan
from console.model.text import safe_line
from console.model.verdict import Cause, Code, State
from console.sources.claude.screen.pane import squeezed

_TURN_WAIT = 20
_FAILURE_WAIT = 2  # a rejected key fails the new turn within this


def _last_turn(status: AgentStatus) -> Turn | None:
    return status.seen.session.turn if status.seen.session else None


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


def _leftover(keyboard: Keyboard) -> str:
    """Esc before any reply puts the prompt back in the box. A wake prompt that came back so is nobody's draft."""
    box, status = keyboard.box(), keyboard.status
    session, turn = status.seen.session, _last_turn(status)
    if box.empty:
        return ""
    if session and turn and not turn.replied and turn.ending is None:
        for known in (line_for(status), line_for(status, unattended=True), session.loop_prompt):
            if not box.scrolled and squeezed(box.text) == squeezed(known):
                return known
    raise Refusal("someone has half-typed text at its prompt")


def _checked_leftover(keyboard: Keyboard) -> str:
    leftover = _leftover(keyboard)
    keyboard.check_room_for(line_for(keyboard.status))
    return leftover


def _how_to_type(status: AgentStatus) -> str:
    return f"At its idle prompt, type: {line_for(status)}"


def _planned_wake(context: ActionContext, plan: Plan) -> Outcome:
    leftovers: list[str] = []
    try:
        place = checked_place(context, lambda keyboard: leftovers.append(_checked_leftover(keyboard)))
    except Refusal as error:
        return refused(f"nothing was typed: {error}", _how_to_type(context.status))
    notes = ("First, the wake prompt that Esc put back in its box is erased.",) if any(leftovers) else ()
    message = f"This line will be typed at its idle prompt, in {place}:"
    return Outcome(message, details=(plan.text, *notes, *said_last(plan)), plan=plan)


def _planned_resume(start: Start, plan: Plan) -> Outcome:
    doubts = tuple(doubt.why for doubt in start.doubts)
    plan = replace(plan, command=masked_command(start.command), folder=start.folder, doubts=doubts)
    details = (
        f"In {plan.folder}, run: {shlex.join(plan.command)}",
        *(f"Take care: {doubt}." for doubt in doubts),
        *start.notes,
        f"Then type: {plan.text}",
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


def _planned(context: ActionContext, request: PlanRevive | Revive, *, is_read: bool) -> tuple[Outcome, Start | None]:
    """`is_read` says that a person sees the plan before it is carried out, and so may accept its doubts."""
    status = context.status
    _check_needs_it(status)
    plan = plan_for(status, line_for(status, unattended=request.unattended))
    if status.turn is not TurnState.GONE:
        return _planned_wake(context, plan), None
    if request.resume is None:
        return refused("its client is gone, so there is nowhere to type", *by_hand(status)), None
    try:
        start = prepare(context, request.resume)
        resume.check_no_holder(context, status)
    except Refusal as error:
        return refused(f"its client is gone, and was not resumed: {error}"), None
    if start.doubts and not is_read:
        return _left_to_a_person(start), None
    return _planned_resume(start, plan), start


def plan_revive(context: ActionContext, request: PlanRevive) -> Outcome:
    planned, _ = _planned(context, request, is_read=not request.unattended)
    return planned


def revive(context: ActionContext, request: Revive) -> Outcome:
    planned, start = _planned(context, request, is_read=request.agreed is not None and not request.unattended)
    if planned.plan is None:
        return planned
    hold_to(request.agreed, planned.plan)
    line = line_for(context.status, unattended=request.unattended)
    if start is None:
        return _wake(context, Keyboard(context), line)
    keyboard = resume.resume(context, start)
    if isinstance(keyboard, Outcome):
        return keyboard
    resumed = f"resumed in tmux pane {keyboard.pane.id}"
    try:
        outcome = _wake(context, keyboard, line)
    except Refusal as error:
        return Outcome(f"{resumed}, but {error}", Result.UNKNOWN, start.notes)
    return replace(outcome, message=f"{resumed}; {outcome.message}", details=start.notes)


def _wake(context: ActionContext, keyboard: Keyboard, line: str) -> Outcome:
    if leftover := _leftover(keyboard):
        keyboard.erase(leftover)
    before = _last_turn(keyboard.status)

    def new_turn(status: AgentStatus) -> Turn | None:
        turn = _last_turn(status)
        return turn if turn and (before is None or turn.started != before.started) else None

    def still_dead(status: AgentStatus) -> None:
        _check_idle(status)
        if new_turn(status):
            raise Refusal("something else has just woken it")

    def settled_turn() -> Turn | None:
        turn = new_turn(context.look_again())
        return turn if turn and (turn.replied or turn.ending) else None

    keyboard.send(line, still_dead)
    if not wait_for(context, lambda: new_turn(context.look_again()), _TURN_WAIT):
        return Outcome(f"the line was sent, but no turn began within {_TURN_WAIT} s; peek at it", Result.UNKNOWN)
    if (turn := wait_for(context, settled_turn, _FAILURE_WAIT)) and turn.error:
        return Outcome(f"a turn began, and failed: {safe_line(turn.error.text, 200)}", Result.UNKNOWN)
    return Outcome("revived: a turn began")


def try_typing(context: ActionContext, _: TryTyping) -> Outcome:
    place = checked_place(context, _checked_leftover)
    if context.status.client and context.status.client.background:
        return Outcome(f"would type in {place}; its prompt is only checked then")
    return Outcome(f"its prompt is recognised and empty, in {place}")
