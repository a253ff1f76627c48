"""Loops that are over. They come by the dozen, so they are kept out of the way, and only for a time."""

from console.kinds.registry import kind_of
from console.model.status import AgentStatus
from console.model.verdict import State


def is_finished(status: AgentStatus) -> bool:
    return status.verdict.state is State.OFF and kind_of(status.seen).comes_and_goes
