"""What every other type here is made of."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

TIME = {"time": True}
# Seconds since the epoch. Whatever is declared so is moved to our clock as it comes in from another host.
Time = Annotated[float, Meta(extra=TIME)]


class Frozen(Struct, frozen=True, omit_defaults=True):
    if TYPE_CHECKING:  # so that `part and part.field` has the type of the field, or None

        def __bool__(self) -> Literal[True]: ...


class Status(StrEnum):
    """What a source found at a path. These are four different things."""

    PRESENT = "present"
    ABSENT = "absent"
    INVALID = "invalid"
    UNREADABLE = "unreadable"


class Problem(Frozen, frozen=True):
    """A file that is there and could not be used."""

    path: str
    status: Status
    why: str


class Evidence(Frozen, frozen=True):
    """A place in a file. A transcript is read from its end, so `line` is worked out from `offset` only for triage."""

    path: str
    text: str
    offset: int = 0
    line: int | None = None


class Refusal(Exception):
    """Something was not done. The message is one line for a person: why, and what to do."""
