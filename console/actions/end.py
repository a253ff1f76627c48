"""Ending an ENGRAM loop by removing its marker, and putting the marker back."""

import os

from msgspec.structs import replace

from console.actions.context import ActionContext
from console.host import writing
from console.model.action import EndLoop, Outcome, PlanEnd, SavedFile, UndoEnd
from console.model.base import Refusal
from console.model.engram import MARKER_FILE
from console.model.session import TaskKind
from console.model.text import count

_NAMES = (f"{MARKER_FILE}.pending", MARKER_FILE)  # the marker goes last: until it does, the loop has not ended


def markers(context: ActionContext) -> tuple[SavedFile, ...]:
    return tuple(filter(None, (writing.copy_of(context.home, name) for name in _NAMES)))


def _lives_on(context: ActionContext) -> tuple[str, ...]:
    status = context.status
    lines = []
    if status.turn == "working":
        lines.append("The running turn is not interrupted.")
    if status.wake:
        lines.append("The armed wake fires once more, finds no marker, and stops.")
    for kind, noun in ((TaskKind.FAIRY, ("fairy", "fairies")), (TaskKind.MONITOR, ("monitor", "monitors"))):
        if number := sum(task.kind is kind for task in status.tasks):
            lines.append(f"{count(number, *noun)} will run on; only the agent can stop that.")
    if status.gate and status.gate.override:
        lines.append("The presence override stays.")
    return (*lines, "No process is stopped.")


def plan_end(context: ActionContext, _: PlanEnd) -> Outcome:
    if not (saved := markers(context)):
        hint = "; to stop its wakes, press Esc at its prompt" if context.status.wake else ""
        raise Refusal(f"there is no marker, so no loop to end{hint}")
    return Outcome("The marker will be saved for undo, then removed.", details=_lives_on(context), saved=saved)


def end_loop(context: ActionContext, request: EndLoop) -> Outcome:
    saved = request.saved
    if [(file.name, file.data) for file in markers(context)] != [(file.name, file.data) for file in saved]:
        raise Refusal("the agent has just rewritten its marker, so nothing was removed; end it again")
    for file in saved:
        writing.remove(f"{context.home}/{file.name}")
    outcome = Outcome("loop ended", details=_lives_on(context), ended=True)
    if marker := context.seen.marker:
        return replace(outcome, activated=marker.activated, stamp=marker.stamp)
    return outcome


def undo_end(context: ActionContext, request: UndoEnd) -> Outcome:
    if os.path.lexists(f"{context.home}/{MARKER_FILE}"):
        raise Refusal("there is a marker again, and undo never overwrites one")
    for file in reversed(request.saved):
        path = f"{context.home}/{file.name}"
        if file.name in _NAMES and not os.path.lexists(path):
            writing.write(path, file.data, file.written, like=file, new=True)
    status = context.status
    will_wake = status.wake or status.turn == "working" or not status.seen.session
    return Outcome("marker restored" if will_wake else "marker restored, but no wake is armed any more: revive it")
