"""A Ralph loop is ended, brought back and moved to a new session id in its state file."""

import os

from msgspec.structs import replace

from console.actions import revive as reviving
from console.actions.context import ActionContext
from console.host import writing
from console.model.action import EndLoop, Outcome, PlanEnd, PlanRevive, Revive, SavedFile, UndoEnd
from console.model.base import Refusal
from console.model.goal import GoalOutcome, RalphFile
from console.model.status import AgentStatus, TurnState
from console.sources.claude.ralph import STATE_FILE, folders_of


def _copy_of(file: RalphFile | None) -> tuple[SavedFile, ...]:
    """It is named by its whole path, as it lies in the project and not in the agent's home."""
    copy = writing.copy_of(*os.path.split(file.path)) if file else None
    return (replace(copy, name=file.path),) if file and copy else ()


def _lives_on(status: AgentStatus) -> tuple[str, ...]:
    lines = []
    if status.turn in (TurnState.WORKING, TurnState.WAITING):
        lines.append("The running round is not interrupted, and is its last.")
    if status.tasks:
        lines.append("Its background tasks run on; only the agent can stop them.")
    return (*lines, "No process is stopped.")


def plan_end(context: ActionContext, _: PlanEnd) -> Outcome:
    saved = _copy_of(context.seen.ralph)
    if not saved:
        return Outcome("It will be taken off the list, until it runs a loop again.")
    message = f"{saved[0].name} will be saved for undo, then removed."
    return Outcome(message, details=_lives_on(context.status), saved=saved)


def end_loop(context: ActionContext, request: EndLoop) -> Outcome:
    """With its file removed it stays listed, as a loop that is over, so that the end can be undone."""
    present = _copy_of(context.seen.ralph)
    if [(file.name, file.data) for file in present] != [(file.name, file.data) for file in request.saved]:
        raise Refusal("its state file has just changed, so nothing was removed; end it again")
    if not present:
        return Outcome("dismissed", ended=True)
    writing.remove(present[0].name)
    return Outcome("loop ended", details=_lives_on(context.status))


def undo_end(context: ActionContext, request: UndoEnd) -> Outcome:
    session = context.seen.session
    folders = folders_of(session, context.seen.clients) if session else []
    for file in request.saved:
        if file.name not in [f"{folder}/{STATE_FILE}" for folder in folders]:
            raise Refusal("its session is no longer in the folder that held its state file")
        if os.path.lexists(file.name):
            raise Refusal("there is a state file again, and undo never overwrites one")
        writing.write(file.name, file.data, file.written, like=file, new=True)
    if context.status.turn is TurnState.WORKING:
        return Outcome("state file restored")
    return Outcome("state file restored, but no round is running: revive it")


def _outcome(status: AgentStatus) -> GoalOutcome | None:
    return status.goal.outcome if status.goal else None


def _check_has_its_file(status: AgentStatus) -> None:
    if _outcome(status) is GoalOutcome.DROPPED:
        raise Refusal("the plugin has deleted its state file; attach, and start the Ralph loop again")


def plan_revive(context: ActionContext, request: PlanRevive) -> Outcome:
    _check_has_its_file(context.status)
    planned = reviving.plan_revive(context, request)
    if planned.done and _outcome(context.status) is GoalOutcome.STRANDED:
        return replace(planned, details=(*planned.details, "First, its session's new id is put in its state file."))
    return planned


def revive(context: ActionContext, request: Revive) -> Outcome:
    _check_has_its_file(context.status)
    file = context.seen.ralph
    session = context.seen.session
    if file is None or session is None or _outcome(context.status) is not GoalOutcome.STRANDED:
        return reviving.revive(context, request)
    planned = reviving.plan_revive(context, PlanRevive(request.resume, unattended=request.agreed is None))
    if not planned.done:
        return planned
    (before,) = _copy_of(file)
    with writing.undone_on_refusal(file.path, before):
        writing.write(file.path, before.data.replace(file.session_id.encode(), session.id.encode(), 1))
        return reviving.revive(context, request)
