"""Starting a new client on the session of one that is gone: never a second one, and never one with more rights."""

import json
import os
import shlex
from contextlib import suppress

from msgspec import to_builtins
from msgspec.structs import replace

from console.actions import rights
from console.actions.channels.terminal import starting
from console.actions.context import ActionContext
from console.actions.last_start import NAMING_OPTIONS, registered_clients, root_of
from console.actions.resume_plan import Start, prepare, session_of
from console.actions.waiting import wait_for
from console.host import writing
from console.host.panes import Pane
from console.model.action import Outcome, Result, TryResuming, refused
from console.model.base import Refusal
from console.model.masking import masked_command
from console.model.session import Activity, Client, Life
from console.model.status import AgentStatus, TurnState
from console.model.terminal import Launch
from console.sources.claude.folders import record_path

_START_WAIT = 60
_EXIT_WAIT = 10
_HANDOVER_WAIT = 120  # a background client that has not shown itself by then never will


def check_no_holder(context: ActionContext, status: AgentStatus) -> None:
    """A client at a start-up dialog has no registry entry yet, so the process table is asked as well."""
    session = session_of(status)
    if status.turn is not TurnState.GONE:
        raise Refusal("a client holds its session again")
    if session.successor and not _successor_is_gone(context, status):
        raise Refusal(f"its session goes on as {session.successor}, so resuming it would run the loop twice")
    for name in filter(None, (session.id, session.successor)):
        if pids := context.host.processes.naming(NAMING_OPTIONS, name):
            raise Refusal(f"pid {pids[0]} was started on its session, and may be at a start-up dialog; attach to see")


def _successor_is_gone(context: ActionContext, status: AgentStatus) -> bool:
    """A background client writes the conversation only with its first turn. Until then, the old id has the only copy.

    A successor that has written it is the session that we follow, and so is no longer a successor.
    """
    session = session_of(status)
    if any(client.session == session.successor and client.life is Life.GONE for client in status.seen.clients):
        return True
    return bool(session.handed_at and context.host.now() - session.handed_at > _HANDOVER_WAIT)


def resume(context: ActionContext, start: Start) -> Pane | Outcome:
    """The new client's pane, once it is at its prompt. Otherwise, what became of it."""
    # The same session can be listed under two homes, so the lock on our own home is not enough.
    with writing.locked(os.path.dirname(session_of(context.status).path)):
        check_no_holder(context, context.look_again())
        command = ("env", *start.environment, *start.command)
        pane = context.host.panes.open(start.socket, start.tmux_session, start.folder, command)
        arrival = wait_for(context, lambda: _arrival(context, start, pane), _START_WAIT)
    return arrival or starting.stalled(context, pane, f"showed no prompt within {_START_WAIT} s")


def _client_in(context: ActionContext, pane: Pane) -> Client | None:
    """From the whole registry, since it may have opened some other session than the one that it was given."""
    for client in registered_clients(context, session_of(context.status)):
        if not client.alive or client.activity is Activity.STARTING:
            continue
        if context.host.now() - client.started > 2 * _START_WAIT:
            continue
        with suppress(Refusal):
            found = context.host.panes.find(client.pid)
            if found.id == pane.id and os.path.realpath(found.socket) == os.path.realpath(pane.socket):
                return client
    return None


def _fault(context: ActionContext, start: Start, client: Client) -> str:
    """What makes the new client unfit to carry on. A `launch` script can change all that it was given."""
    if client.session != session_of(context.status).id:
        return "opened another session than the one that it was given"
    if start.had is None:
        return ""
    new = client.launch or Launch()
    if differing := rights.differences(start.had, start.mode, new):
        return f"differed from the last one in {' and '.join(differing)}"
    if lacking := [name for name in start.left_to_launch if name not in new.variables]:
        return f"lacked {' and '.join(lacking)}"
    return ""


def _withdraw(context: ActionContext, start: Start, pane: Pane, client: Client) -> None:
    """Closes a client that must not run."""
    session = session_of(context.status)
    context.host.panes.close(pane)
    wait_for(context, lambda: not context.host.processes.start(client.pid), _EXIT_WAIT)
    if start.had and client.session == session.id:
        _record_in_its_place(context, start.had, client)
    # For a moment, a client that lets go of its session may only be changing to another.
    wait_for(context, lambda: context.look_again().verdict.state.troubled, _EXIT_WAIT)


def _record_in_its_place(context: ActionContext, had: Launch, client: Client) -> None:
    """Otherwise a later resume would copy the start of the client that was closed."""
    session = session_of(context.status)
    in_its_place = replace(had, session=session.id, pid=client.pid, started=client.started)
    record = to_builtins(in_its_place) | {"since": context.host.now(), "transcript": session.path}
    path = record_path(root_of(session), session.id)
    with writing.explained(f"write {path}"):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    writing.write(path, json.dumps(record).encode())


def _arrival(context: ActionContext, start: Start, pane: Pane) -> Pane | Outcome | None:
    client = _client_in(context, pane)
    if client and (fault := _fault(context, start, client)):
        _withdraw(context, start, pane, client)
        advice = 'A launch script must end with exec claude "$@", and add no right of its own.'
        return Outcome(f"it was not resumed: the new client {fault}, so it was closed", Result.UNKNOWN, (advice,))
    status = context.look_again()
    if client and status.client and status.client.pid == client.pid and starting.is_at_its_prompt(context, status):
        return pane
    why = starting.why_it_will_not_start(context, pane)
    return starting.stalled(context, pane, why) if why else None


def try_resuming(context: ActionContext, request: TryResuming) -> Outcome:
    """A detail is the fix for a refusal, or else what a yes depends on."""
    if not context.host.panes.can_open():
        return refused("tmux is not installed", "install tmux, in which a resumed client runs")
    start = prepare(context, request.resume, for_later=True)
    if context.status.turn is TurnState.GONE:
        check_no_holder(context, context.status)
    if start.doubts:
        return refused("; ".join(doubt.why for doubt in start.doubts), "; ".join(doubt.fix for doubt in start.doubts))
    message = " ".join((f"would run {shlex.join(masked_command(start.command))} in {start.folder}.", *start.notes))
    if start.left_to_launch:
        return Outcome(message, details=(f"if its launch sets {' and '.join(start.left_to_launch)}",))
    return Outcome(message)
