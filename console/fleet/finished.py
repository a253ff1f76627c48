"""Loops that are over. They come by the dozen, so they are kept out of the way, and only for a time."""

import math

from console.kinds.registry import kind_of
from console.model.status import AgentStatus
from console.model.verdict import State
from console.sources.shelf import FINISHED_STAYS


def is_finished(status: AgentStatus) -> bool:
    return status.verdict.state is State.OFF and kind_of(status.seen).comes_and_goes


def leaves_at(status: AgentStatus) -> float:
    """When a finished loop is dismissed. Its source may let go of it too, but cannot tell that an operator ended it."""
    session = status.seen.session
    if not (status.seen.found_by_sweep and session and is_finished(status)) or status.client:
        return math.inf
    signs = (status.verdict.since, status.memory.client_gone, session.last_at, session.left_at)
    return max(filter(None, signs), default=math.inf) + FINISHED_STAYS
