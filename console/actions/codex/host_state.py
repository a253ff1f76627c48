"""Ending a loop on Codex: the marker goes, and the host is put back as the loop found it."""

import os
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from console.actions import end
from console.actions.context import ActionContext
from console.host import writing
from console.host.files import Look
from console.host.units import TIMER_UNIT, WAKE_UNIT, is_unit
from console.model.action import EndLoop, Outcome, PlanEnd, Result, UndoEnd
from console.model.base import Refusal
from console.sources.codex.bridge import HOST_STATE

Steps = dict[str, Callable[[], object]]


def _unit(state: str, name: str, ending: str) -> str:
    if not is_unit(unit := Look(0).text(f"{state}/{name}"), ending):
        raise Refusal(f"{state}/{name} does not name a *{ending} unit, so nothing was changed")
    return unit


def _one_of(state: str, first: str, second: str) -> bool:
    found = [os.path.lexists(f"{state}/{name}") for name in (first, second)]
    if sum(found) != 1:
        raise Refusal(f"{state} must hold exactly one of {first} and {second}, so nothing was changed")
    return found[0]


def _restore(state: str, name: str, folder: str) -> None:
    if os.path.islink(folder):
        raise Refusal(f"{folder} is a symbolic link")
    if copy := writing.copy_of(state, name):
        with writing.explained(f"make {folder}"):
            os.makedirs(folder, exist_ok=True)
        writing.write(f"{folder}/{name}", copy.data, like=copy)
    else:
        writing.remove(f"{folder}/{name}")


def _discard(state: str) -> None:
    """Renamed first, so that an interruption never leaves half of it."""
    import shutil

    with writing.explained(f"remove {state}"):
        os.rename(state, spent := f"{state}.{os.urandom(4).hex()}.done")
    shutil.rmtree(spent, ignore_errors=True)


def _steps(context: ActionContext) -> Steps:
    """All is checked before anything is done. Each step can safely be run again."""
    state = f"{context.home}/{HOST_STATE}"
    if not os.path.isdir(state):
        return {}
    owner = context.host.owner(context.home)
    systemctl = partial(context.host.units.run, owner.uid)
    units = f"{owner.login}/.config/systemd/user"
    wake = _unit(state, "wake-unit", WAKE_UNIT)
    timer = _unit(state, "timer-unit", TIMER_UNIT)
    steps: Steps = {}
    for unit, name, flag in ((wake, "thread.conf", "thread.absent"), (timer, "cadence.conf", "cadence.absent")):
        verb = "restore" if _one_of(state, name, flag) else "remove"
        steps[f"{verb} the drop-in {name}"] = partial(_restore, state, name, f"{units}/{unit}.d")
    steps["reload systemd"] = partial(systemctl, "daemon-reload")
    for verb, unit in (
        ("enable" if _one_of(state, "timer.enabled", "timer.disabled") else "disable", timer),
        ("restart" if _one_of(state, "timer.active", "timer.inactive") else "stop", timer),
        ("restart", wake),
    ):
        steps[f"{verb} {unit}"] = partial(systemctl, verb, unit)
    return steps | {"discard the saved host state": partial(_discard, state)}


def plan_end(context: ActionContext, request: PlanEnd) -> Outcome:
    steps = _steps(context)
    if steps and not end.markers(context):
        plan = Outcome("The marker has already gone.")
    else:
        plan = end.plan_end(context, request)
    details = [f"Then: {'; '.join(steps)}."] if steps else []
    return replace(plan, details=(*details, "No running turn is interrupted."))


def end_loop(context: ActionContext, request: EndLoop) -> Outcome:
    steps = _steps(context)
    outcome = replace(end.end_loop(context, request), details=(), ended=bool(request.saved))
    for name, step in steps.items():
        try:
            step()
        except Refusal as error:
            message = (
                f"the marker is gone, but the step '{name}' failed ({error}); the host state is kept, so end it again"
            )
            return replace(outcome, message=message, result=Result.REFUSED)
    return replace(outcome, message="loop ended, and the host restored") if steps else outcome


def undo_end(context: ActionContext, request: UndoEnd) -> Outcome:
    end.undo_end(context, request)
    return Outcome("marker restored; the timer and the bridge are as the end left them")
