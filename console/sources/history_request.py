"""What a source is given, to tell a loop's past."""

from collections.abc import Callable
from typing import NamedTuple

from console.model.events import Event, TokensUsed
from console.model.observation import Observation
from console.model.session import Session
from console.model.work import Deed


class Extras(NamedTuple):
    """What only the report and triage want. No rule needs it, and it takes time to read."""

    tell_of_a_subagent: Callable[[TokensUsed], None]
    tell_of_a_deed: Callable[[Deed], None]


class HistoryRequest(NamedTuple):
    seen: Observation
    session: Session
    since: float  # what came before is told only as far as it says how things stood then
    tell: Callable[[Event], None]
    extras: Extras | None
    progress: Callable[[float], None]
