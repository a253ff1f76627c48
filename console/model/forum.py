"""What agents tell each other on ENGRAM's forum."""

from console.model.base import Frozen


class Published(Frozen, frozen=True):
    state: str
    activity: str = ""
    stale: bool = False


class Baton(Frozen, frozen=True):
    title: str
    holder: str
    since: float | None
    participants: tuple[str, ...]


class Board(Frozen, frozen=True):
    published: dict[str, Published] = {}  # by lower-case name
    batons: tuple[Baton, ...] = ()
    trouble: str = ""


class Standing(Frozen, frozen=True):
    """One agent's part of the board."""

    published: Published | None
    batons: tuple[Baton, ...]  # those that it takes part in
