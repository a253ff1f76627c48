"""The graceful stop of an aspirations agent: two files, in order, and nothing else."""

import os

from console.actions.context import ActionContext
from console.host import writing
from console.model.action import EndLoop, Outcome, PlanEnd
from console.model.aspirations import STOP_REQUEST, STOP_TARGET, AspirationsState
from console.model.base import Refusal
from console.model.session import Life
from console.model.verdict import Cause, State


def _stoppable(context: ActionContext) -> AspirationsState:
    mind, verdict = context.seen.mind, context.report.verdict
    if mind is None or mind.state != "RUNNING":
        raise Refusal("it is not running, so there is nothing to stop")
    if verdict.state is State.DEAD or verdict.cause is Cause.HUNG_COMPACTION:
        how = f"type /start {context.seen.name} --recover in Claude Code"
        raise Refusal(f"its runner is dead, and a stop request would block every recovery; {how}")
    if mind.runner.life is Life.FOREIGN:
        raise Refusal("its runner is on another machine; stop it there")
    if mind.stop.requested:
        raise Refusal("a stop has already been asked for")
    return mind


def plan_stop(context: ActionContext, _: PlanEnd) -> Outcome:
    _stoppable(context)
    details = (
        "A sleeper notices in a second; a busy loop may take over an hour.",
        "It closes its goal, consolidates, pushes to git and ends in assistant mode.",
        "A stop cannot be undone.",
    )
    return Outcome("A graceful stop will be asked for.", details=details)


def stop(context: ActionContext, _: EndLoop) -> Outcome:
    folder, now = _stoppable(context).folder, context.host.now()
    before = writing.copy_of(folder, STOP_TARGET)
    with writing.undone_on_refusal(f"{folder}/{STOP_TARGET}", before):
        writing.write(f"{folder}/{STOP_TARGET}", b"assistant\n", now)
        if not os.path.isfile(f"{folder}/{STOP_REQUEST}"):
            writing.write(f"{folder}/{STOP_REQUEST}", b"", now, new=True)
    return Outcome("graceful stop asked for")
