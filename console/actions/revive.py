"""Waking a dead loop by typing into its terminal, and finding that terminal for a person."""

import shlex
import time

from console.actions.context import ActionContext
from console.host.panes import Pane, draft_in
from console.model.action import FindPane, Outcome, PlanRevive, Result, Revive, refused
from console.model.base import Refusal
from console.model.keys import Action
from console.model.report import Report, TurnState
from console.model.session import Activity, Client
from console.model.verdict import Cause, Code, State

LINE = "<loop-wake> Revived by the operator: carry on, and arm the next wake."
_BEFORE_ENTER = 0.6  # sooner, and the client takes Enter as part of a paste
_TURN_WAIT = 8
_BY_HAND = f"At its idle prompt, type: {LINE}"


def _resume(report: Report) -> tuple[str, ...]:
    session = report.seen.session
    if session is None:
        return (_BY_HAND,)
    folder = session.cwd or next((client.cwd for client in report.seen.clients), "")
    command = (f"cd {shlex.quote(folder)} && " if folder else "") + f"claude --resume {shlex.quote(session.id)}"
    return (
        f"As the agent, run: {command}",
        "Resuming alone does not bring the wake back, so revive it afterwards.",
        _BY_HAND,
    )


def _idle_client(report: Report) -> Client:
    verdict, client = report.verdict, report.client
    if any(finding.code is Code.STRANDED_MARKER for finding in report.findings):
        raise Refusal("sleep ended this loop and left its marker behind; end it instead")
    if report.turn is TurnState.WAITING or (client and client.activity is Activity.WAITING):
        raise Refusal("it is waiting for a person at a prompt; attach and answer it")
    if report.turn is TurnState.WORKING or (client and client.activity is Activity.STARTING):
        raise Refusal("its client is busy; attach to see what it is doing")
    if verdict.state not in (State.DEAD, State.BLOCKED, State.STUCK, State.LATE) or verdict.cause is Cause.NO_LOOP:
        over = verdict.state in (State.OFF, State.STOPPING) or verdict.cause is Cause.NO_LOOP
        raise Refusal("it has no loop to revive" if over else f"it is {verdict.state}, and needs no reviving")
    if client is None:
        raise Refusal("no running client can be seen, so there is nowhere to type")
    if client.headless:
        raise Refusal("its client runs with -p, and has no prompt to type at")
    return client


def _empty_prompt(context: ActionContext, client: Client) -> Pane:
    pane = context.host.panes.find(client.pid)
    if pane.trouble:
        raise Refusal(f"its pane {pane.trouble}")
    draft = draft_in(context.host.panes.screen(pane))
    if draft is None:
        raise Refusal("its pane does not show the client's idle prompt")
    if draft:
        raise Refusal("someone has half-typed text at its prompt")
    return pane


def _ready(context: ActionContext) -> Pane | Outcome:
    """The pane to type into, or the refusal with what to do by hand."""
    if (
        context.report.turn is TurnState.GONE
        and context.report.verdict.state is State.DEAD
        and context.report.verdict.remedy == Action.REVIVE
    ):
        return refused("its client is gone, so there is nowhere to type", *_resume(context.report))
    client = _idle_client(context.report)
    try:
        return _empty_prompt(context, client)
    except Refusal as error:
        return refused(f"nothing was typed: {error}", _BY_HAND)


def plan_revive(context: ActionContext, _: PlanRevive) -> Outcome:
    if isinstance(pane := _ready(context), Outcome):
        return pane
    return Outcome(f"This line will be typed at its idle prompt, in tmux pane {pane.id}:", details=(LINE,))


def revive(context: ActionContext, _: Revive) -> Outcome:
    if isinstance(pane := _ready(context), Outcome):
        return pane
    panes, before = context.host.panes, context.seen.session and context.seen.session.turn
    panes.run(pane.socket, "send-keys", "-t", pane.id, "-l", LINE)
    time.sleep(_BEFORE_ENTER)
    try:  # Enter at a prompt that has just opened would approve it
        if panes.find(_idle_client(context.look_again()).pid) != pane:
            raise Refusal("its pane has changed")
        if "".join((draft_in(panes.screen(pane)) or "").split()) not in "".join(LINE.split()):
            raise Refusal("someone else is typing")
    except Refusal as error:
        return refused(f"the line was typed but not sent: {error}")
    panes.run(pane.socket, "send-keys", "-t", pane.id, "Enter")
    deadline = time.monotonic() + _TURN_WAIT
    while time.monotonic() < deadline:
        session = context.look_again().seen.session
        if session and session.turn and (before is None or session.turn.started != before.started):
            return Outcome("revived: a turn began")
        time.sleep(0.1)
    return Outcome(f"the line was sent, but no turn began within {_TURN_WAIT} s; attach and look", Result.UNKNOWN)


def find_pane(context: ActionContext, _: FindPane) -> Outcome:
    if (client := context.report.client) is None:
        details = _resume(context.report) if context.report.turn is TurnState.GONE else ()
        return refused("no running client can be seen, so there is no terminal to open", *details)
    pane = context.host.panes.find(client.pid)
    return Outcome(f"tmux pane {pane.id}", command=context.host.panes.attach_command(pane))
