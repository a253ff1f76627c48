"""Finding an agent's terminal for a person."""

import os

from console.actions.context import ActionContext
from console.actions.last_start import starting_pid
from console.actions.resume_plan import by_hand, check_owner, config_variable
from console.model.action import FindPane, Outcome, refused
from console.model.base import Refusal
from console.model.session import Client
from console.model.status import TurnState
from console.sources.claude.folders import root_of_entry
from console.sources.claude.sessions.paths import SESSION_ID


def find_pane(context: ActionContext, _: FindPane) -> Outcome:
    client = context.status.client
    if client and client.background:
        command = job_command(context, client)
        return Outcome(f"background job {client.job_id}", details=("To come back, press Ctrl+Z.",), command=command)
    if (pid := client.pid if client else starting_pid(context)) is None:
        details = by_hand(context.status) if context.status.turn is TurnState.GONE else ()
        return refused("no running client can be seen, so there is no terminal to open", *details)
    pane = context.host.panes.find(pid)
    command, way_back = context.host.panes.attachment(pane)
    return Outcome(f"tmux pane {pane.id}", details=(f"To come back, {way_back}.",), command=command)


def job_command(context: ActionContext, client: Client) -> tuple[str, ...]:
    """Shows a client that runs in the background."""
    if not SESSION_ID.fullmatch(client.job_id) or client.job_id.startswith("-"):
        raise Refusal("its client runs in the background, and the registry names no job; try: claude agents")
    check_owner(client.path)
    invocation = context.host.processes.invocation(client.pid)
    program = invocation.program if invocation else ""
    places = (f"HOME={os.path.expanduser('~')}", *config_variable(root_of_entry(client.path)))
    return (
        "env",
        *places,
        program if "claude" in os.path.basename(program) and os.path.isfile(program) else "claude",
        "attach",
        client.job_id,
    )
