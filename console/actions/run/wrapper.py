"""Looking at a run, and asking its wrapper to end, to stop a round or to begin one."""

import os

from msgspec.structs import replace

from console.actions import presence
from console.actions.context import ActionContext, may_write_in
from console.actions.plans import last_words, turn_began
from console.actions.waiting import wait_for
from console.host import writing
from console.model import action as requests
from console.model.action import Outcome, Result
from console.model.base import Refusal
from console.model.prompt import View
from console.model.run import Run
from console.model.status import TurnState
from console.model.terminal import Plan
from console.model.verdict import State
from console.sources.run.folder import DISMISSED_FILE, Ask

_ANSWER_WAIT = 5
_STOP_WAIT = 20


def run_of(context: ActionContext) -> Run:
    if context.seen.run is None:
        raise Refusal("its wrapper's files cannot be read")
    return context.seen.run


def folder_of(context: ActionContext) -> str:
    return os.path.dirname(run_of(context).path)


def _leave(context: ActionContext, name: str) -> None:
    writing.write(f"{folder_of(context)}/{name}", b"", context.host.now())


def _is_in_a_round(context: ActionContext) -> bool:
    return context.status.turn is TurnState.WORKING


def _is_off(context: ActionContext) -> bool:
    return context.look_again().verdict.state is State.OFF


def peek(context: ActionContext, _: requests.Peek) -> Outcome:
    output = run_of(context).output or "Its command has printed nothing."
    why = "a run shows its command's last lines"
    return Outcome("its last lines", view=View(output, why_no_pane=why, last_words=last_words(context.status)))


def find_pane(context: ActionContext, _: requests.FindPane) -> Outcome:
    wrapper = context.status.client
    if wrapper is None:
        raise Refusal("its wrapper does not run, so there is no terminal to open")
    pane = context.host.panes.find(wrapper.pid)
    command, way_back = context.host.panes.attachment(pane)
    return Outcome(f"tmux pane {pane.id}", details=(f"To come back, {way_back}.",), command=command)


def try_writing(context: ActionContext, _: requests.TryWriting) -> Outcome:
    return may_write_in(folder_of(context))


def set_mode(context: ActionContext, request: requests.SetMode) -> Outcome:
    """The override is this run's alone."""
    outcome = presence.set_mode(context._replace(target=replace(context.target, home=folder_of(context))), request)
    gate = context.look_again().gate
    if request.mode is None and gate and gate.override:
        note = f"Its ENGRAM home has a {gate.override.mode} override too, which stays. One for the run outranks that."
        return replace(outcome, details=(note,))
    return outcome


def plan_end(context: ActionContext, _: requests.PlanEnd) -> Outcome:
    if context.status.verdict.state is State.OFF:
        return Outcome("It is over, and will be taken off the list.")
    if _is_in_a_round(context):
        return Outcome("Its wrapper will exit after the present round, which is not interrupted.")
    if context.status.client:
        return Outcome("Its wrapper will exit, and begin no other round.")
    return Outcome("It will be over, and nothing will start it again.")


def end(context: ActionContext, _: requests.EndLoop) -> Outcome:
    if context.status.verdict.state is State.OFF:
        _leave(context, DISMISSED_FILE)
        return Outcome("taken off the list")
    _leave(context, Ask.END)
    if _is_in_a_round(context):
        return Outcome("run ended, after the present round")
    wait_for(context, lambda: _is_off(context), _ANSWER_WAIT)
    return Outcome("run ended")


def plan_interrupt(context: ActionContext, _: requests.PlanInterrupt | requests.Interrupt) -> Outcome:
    if not _is_in_a_round(context):
        raise Refusal("no round runs, so there is nothing to interrupt")
    return Outcome("The present round will be stopped, with all that it started. The next follows the usual wait.")


def interrupt(context: ActionContext, request: requests.Interrupt) -> Outcome:
    def is_stopped() -> bool:
        status = context.look_again()
        return status.turn is not TurnState.WORKING or turn_began(status) != turn_began(context.status)

    plan_interrupt(context, request)
    _leave(context, Ask.INTERRUPT)
    if not wait_for(context, is_stopped, _STOP_WAIT):
        return Outcome(f"its wrapper has not stopped the round within {_STOP_WAIT} s", Result.UNKNOWN)
    return Outcome("the round was stopped")


def plan_round(context: ActionContext) -> Outcome:
    wrapper = context.status.client
    if wrapper and wrapper.stopped:
        raise Refusal("its wrapper is stopped; attach, and type fg")
    if _is_in_a_round(context):
        raise Refusal("a round runs already; peek to see its output, or interrupt it")
    return Outcome("Its wrapper will begin the next round at once.", plan=Plan())


def begin_round(context: ActionContext) -> Outcome:
    _leave(context, Ask.ROUND)
    if not wait_for(context, lambda: turn_began(context.look_again()) != turn_began(context.status), _ANSWER_WAIT):
        return Outcome(f"its wrapper began no round within {_ANSWER_WAIT} s; attach to see why", Result.UNKNOWN)
    return Outcome("revived: a round began")
