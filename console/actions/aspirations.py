"""The graceful stop of an aspirations agent."""

import os

from console.actions.context import ActionContext, may_write_in
from console.host import writing
from console.judge.kinds.aspirations_activity import restart_advice
from console.model.action import EndLoop, Outcome, PlanEnd, TryWriting
from console.model.aspirations import STOP_REQUEST, STOP_TARGET, AspirationsState
from console.model.base import Refusal
from console.model.session import Life
from console.model.verdict import Cause, State


def _stoppable(context: ActionContext) -> AspirationsState:
    aspirations = context.seen.aspirations
    verdict = context.status.verdict
    if aspirations is None or aspirations.state != "RUNNING":
        raise Refusal("it is not running, so there is nothing to stop")
    if verdict.state is State.DEAD or verdict.cause is Cause.HUNG_COMPACTION:
        raise Refusal(f"its runner is dead, and would never see a stop request. {restart_advice(context.seen)}")
    if aspirations.runner.life is Life.FOREIGN:
        raise Refusal("its runner is on another machine; stop it there")
    if aspirations.stop.requested:
        raise Refusal("a stop has already been asked for")
    return aspirations


def plan_stop(context: ActionContext, _: PlanEnd) -> Outcome:
    if _stoppable(context).is_april_release(context.home):
        details = (
            "It notices at its next iteration, after any sleep or goal in hand.",
            "It closes its goal, consolidates and ends in reader mode.",
        )
    else:
        details = (
            "A sleeper notices in a second; a busy loop may take over an hour.",
            "It closes its goal, consolidates, pushes to git and ends in assistant mode.",
        )
    return Outcome("A graceful stop will be asked for.", details=(*details, "A stop cannot be undone."))


def _request_stop(folder: str, now: float) -> None:
    if not os.path.isfile(f"{folder}/{STOP_REQUEST}"):
        writing.write(f"{folder}/{STOP_REQUEST}", b"", now, new=True)


def stop(context: ActionContext, _: EndLoop) -> Outcome:
    aspirations = _stoppable(context)
    now = context.host.now()
    folder = aspirations.folder
    if aspirations.is_april_release(context.home):  # it neither reads a target mode nor deletes one
        _request_stop(folder, now)
    else:
        with writing.undone_on_refusal(f"{folder}/{STOP_TARGET}", writing.copy_of(folder, STOP_TARGET)):
            writing.write(f"{folder}/{STOP_TARGET}", b"assistant\n", now)
            _request_stop(folder, now)
    return Outcome("graceful stop asked for")


def try_writing(context: ActionContext, _: TryWriting) -> Outcome:
    return may_write_in(context.seen.aspirations.folder if context.seen.aspirations else context.home)
