"""What a source is given, to tell a loop's past."""

from collections.abc import Callable
from typing import NamedTuple

from console.model.events import Event, TokensUsed
from console.model.observation import Observation
from console.model.session import Session


class HistoryRequest(NamedTuple):
    seen: Observation
    session: Session
    since: float  # what came before is told only as far as it says how things stood then
    tell: Callable[[Event], None]
    tell_of_a_subagent: Callable[[TokensUsed], None] | None  # None: their tokens are not wanted
    progress: Callable[[float], None]
