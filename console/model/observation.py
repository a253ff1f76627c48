"""One look at one agent: facts, and no verdict."""

from enum import StrEnum

from console.model.base import Frozen, Problem, Status
from console.model.engram import Home, Marker, Presence
from console.model.session import Client, Session
from console.model.steward import StewardFiles


class Kind(StrEnum):
    ENGRAM = "engram"


class Blindness(Frozen, frozen=True):
    """Why nothing at all could be seen."""

    why: str
    unreachable: bool = False


class Observation(Frozen, frozen=True):
    """A part that means nothing for this kind of loop is None."""

    name: str
    kind: Kind
    home: str
    member: str = ""  # tells the agents of one home apart
    blind: Blindness | None = None
    problems: tuple[Problem, ...] = ()
    marker: Marker | None = None
    presence: Presence | None = None
    engram: Home | None = None
    steward: StewardFiles | None = None
    session: Session | None = None
    registry: Status = Status.ABSENT
    clients: tuple[Client, ...] = ()  # those that name the loop's session
