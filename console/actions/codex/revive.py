"""`revive` on Codex: a goal is set active again, and an ENGRAM loop is given a turn."""

import shlex
from collections.abc import Callable

from msgspec.structs import replace

from console.actions.channels.channel import AT_A_PROMPT
from console.actions.channels.codex.starting import start_command
from console.actions.channels.codex.thread import DaemonThread, allowing_for_silence, reached, way_in
from console.actions.codex.talk import hold_to_plan, planned_with_start
from console.actions.context import ActionContext
from console.actions.plans import last_turn, plan_for, said_last, turn_began
from console.actions.waiting import wait_for
from console.judge.kinds.codex import units_to_start
from console.judge.rules.codex import doubt_about_opening, thread_of
from console.model.action import Outcome, PlanRevive, Result, Revive, TryResuming, TryTyping, refused
from console.model.base import Refusal
from console.model.session import Turn
from console.model.status import AgentStatus, TurnState
from console.model.text import WAKE_TAG, safe_line
from console.model.verdict import Cause, State
from console.sources.codex.daemon import ThreadStatus

WAKE_LINE = f"{WAKE_TAG} Automatic message: your loop had stopped. This is neither an answer nor an approval. Carry on."
_USE_THE_DAEMON = "run it in Codex's daemon: resume it with a plain `codex resume`, with any -c options in config.toml"
_TURN_WAIT = 20
_FAILURE_WAIT = 2  # a rejected key fails the new turn within this
_NOT_BY_A_TURN = (Cause.BRIDGE_DOWN, Cause.BRIDGE_TROUBLE, Cause.OVER_BUDGET, Cause.CLIENT_STOPPED)


def _check_needs_it(status: AgentStatus) -> None:
    verdict = status.verdict
    if verdict.state in (State.OFF, State.STOPPING) or verdict.cause is Cause.NO_LOOP:
        raise Refusal("it has no loop to revive")
    if status.turn is TurnState.WAITING:
        raise Refusal(AT_A_PROMPT)
    if verdict.cause in _NOT_BY_A_TURN:
        raise Refusal(f"a turn would not mend it. {verdict.advice}")
    if status.turn is TurnState.WORKING:
        raise Refusal("a turn is running; peek to see what it is doing, or interrupt it")
    if verdict.state not in (State.DEAD, State.BLOCKED, State.STUCK, State.LATE) and status.turn is not TurnState.GONE:
        raise Refusal(f"it is {verdict.state}, and needs no reviving")


def _stopped_units(status: AgentStatus) -> tuple[str, ...]:
    timer = status.seen.bridge.timer if status.seen.bridge else None
    if timer is None or status.verdict.cause is not Cause.NO_REARM:
        return ()
    if not timer.unit:
        raise Refusal(f"it has no timer. {status.verdict.advice}")
    return units_to_start(timer)


def _left_to_a_person(status: AgentStatus) -> str:
    """A person may have stepped in since the watcher looked."""
    if status.verdict.state is not State.DEAD or status.verdict.cause is Cause.WAKE_CANCELLED:
        return "it changed while we looked, so nothing was sent"
    return ""


def plan_revive(context: ActionContext, _: PlanRevive | Revive) -> Outcome:
    status = context.status
    _check_needs_it(status)
    if units := _stopped_units(status):
        plan = plan_for(status)
        details = (f"systemctl --user start {' '.join(units)}", *said_last(plan))
        return Outcome("Its heartbeat will be started again:", details=details, plan=plan)
    goal = status.seen.codex_goal
    plan, notes = planned_with_start(context, "" if goal else WAKE_LINE)
    if doubt := doubt_about_opening(status.seen):
        plan = replace(plan, doubts=(doubt,))
        notes += (f"Take care: {doubt}.",)
    if goal:
        details = (safe_line(goal.objective, 600), *notes, *said_last(plan))
        return Outcome("Codex's daemon will set its goal going again:", details=details, plan=plan)
    details = (WAKE_LINE, *notes, *said_last(plan))
    return Outcome("This line will be sent through Codex's daemon:", details=details, plan=plan)


@allowing_for_silence
def revive(context: ActionContext, request: Revive) -> Outcome:
    planned = plan_revive(context, request)
    assert planned.plan
    if request.unattended and (why := _left_to_a_person(context.status)):
        return refused(why)
    if planned.plan.doubts and (request.agreed is None or request.unattended):
        thread = context.seen.session.id if context.seen.session else ""
        by_hand = f"Run `revive` without --yes to decide, or run `codex resume {thread}` by hand, with its options"
        return refused(f"it was not revived: {planned.plan.doubts[0]}. {by_hand}")
    hold_to_plan(request.agreed, planned.plan)
    if units := _stopped_units(context.status):
        context.host.units.run(context.host.owner(context.home).uid, "start", "--", *units)
        return Outcome(f"revived: {' and '.join(units)} started")
    if context.seen.codex_goal is None:
        return _begin_a_turn(context, lambda thread: thread.start_turn(WAKE_LINE))
    return _begin_a_turn(context, _set_going)


def _set_going(thread: DaemonThread) -> None:
    """Setting a status that the goal has already also begins a turn."""
    if thread.goal_status() in ("", "complete"):
        raise Refusal("its goal has just ended")
    thread.set_goal("active")


def _begin_a_turn(context: ActionContext, begin: Callable[[DaemonThread], None]) -> Outcome:
    def new_turn() -> Turn | None:
        status = context.look_again()
        return last_turn(status) if turn_began(status) != turn_began(context.status) else None

    def settled_turn() -> Turn | None:
        turn = new_turn()
        return turn if turn and (turn.replied or turn.ending) else None

    with reached(context) as thread:
        thread.open()
        if thread.status() not in (ThreadStatus.BUSY, ThreadStatus.WAITING) and not new_turn():
            begin(thread)
    if not wait_for(context, new_turn, _TURN_WAIT):
        return Outcome(f"Codex's daemon took it, but no turn began within {_TURN_WAIT} s; attach", Result.UNKNOWN)
    turn = wait_for(context, settled_turn, _FAILURE_WAIT)
    if turn and turn.error:
        return Outcome(f"a turn began, and failed: {safe_line(turn.error.text, 200)}", Result.UNKNOWN)
    return Outcome("revived: a turn began, through Codex's daemon")


def try_reaching(context: ActionContext, _: TryTyping) -> Outcome:
    try:
        if not way_in(context):
            with reached(context) as thread:
                thread.status()
    except Refusal as error:
        return refused(str(error), _USE_THE_DAEMON)
    return Outcome("a revive would go through Codex's daemon")


def try_starting(context: ActionContext, _: TryResuming) -> Outcome:
    session = context.seen.session
    if session is None:
        return refused("its thread's rollout cannot be found", "give it a first turn in Codex")
    if thread_of(context.seen).outside_daemon:
        return refused("it runs outside Codex's daemon, with options that we cannot know", _USE_THE_DAEMON)
    try:
        command = start_command(thread_of(context.seen).home, session.path)
    except Refusal as error:
        return refused(str(error), "give the watcher the PATH and the API key that Codex has")
    return Outcome(f"after a crash, it would run: {shlex.join(command)}")
