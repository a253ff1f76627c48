"""The lines of a wrapper's log. They are stored, so records and fields are only ever added."""

import codecs
from enum import StrEnum
from typing import Annotated, Any

import msgspec

from console.model import events
from console.model.base import Frozen
from console.model.run import Leaving
from console.model.session import ApiError, Ending
from console.model.times import LAST_MOMENT
from console.model.work import Deed

Moment = Annotated[float, msgspec.Meta(gt=0, lt=LAST_MOMENT)]


class Record(Frozen, frozen=True, tag_field="record"):
    at: Moment


class Started(Record, frozen=True, tag="started"):
    rounds_done: int = 0  # by the wrappers before this one


class Planned(Record, frozen=True, tag="planned"):
    due: Moment
    reason: str = ""  # for a wait that is not the usual one


class Began(Record, frozen=True, tag="began"):
    round: int


class ClientName(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"


class Joined(Record, frozen=True, tag="joined"):
    """The round started a client."""

    client: ClientName
    session: str
    transcript: str


class Told(Record, frozen=True, tag="told"):
    """One event of a round's work, such as a call that its client made."""

    event: str
    fields: dict[str, Any]
    by_subagent: bool = False


class Did(Record, frozen=True, tag="did"):
    """A client of the round got something done."""

    deed: Deed


class Heard(Record, frozen=True, tag="heard"):
    """The command has printed something."""


class Ended(Record, frozen=True, tag="ended"):
    round: int
    ending: Ending
    error: ApiError | None = None


class Left(Record, frozen=True, tag="left"):
    """The wrapper's last record."""

    how: Leaving
    why: str


AnyRecord = Started | Planned | Began | Joined | Told | Did | Heard | Ended | Left

# What a round takes over from its clients. When its turn begins and ends, and what wakes it, is the wrapper's to say.
_WORK: tuple[type[events.Event], ...] = (
    events.Replied,
    events.TokensUsed,
    events.CallBegan,
    events.CallEnded,
    events.Compacted,
    events.Requested,
    events.Described,
)
WORK_EVENTS = {kind.__name__: kind for kind in _WORK}
_DECODER: msgspec.json.Decoder[AnyRecord] = msgspec.json.Decoder(AnyRecord)


def decode(data: bytes) -> AnyRecord | None:
    """None for a line that is damaged."""
    try:
        return _DECODER.decode(data.removeprefix(codecs.BOM_UTF8))
    except (ValueError, RecursionError):
        return None


def tag_of(kind: type[Record]) -> bytes:
    """What finds such records in a log, without decoding its lines."""
    return f'"record":"{kind.__struct_config__.tag}"'.encode()


def told(event: events.Event, at: float, *, by_subagent: bool = False) -> Told:
    fields = msgspec.to_builtins(event)
    del fields["at"], fields["offset"]
    return Told(at, type(event).__name__, fields, by_subagent)


def event_in(record: Told, offset: int) -> events.Event | None:
    """None for an event that this release does not know."""
    kind = WORK_EVENTS.get(record.event)
    if kind is None:
        return None
    try:
        return msgspec.convert(record.fields | {"at": record.at, "offset": offset}, kind)
    except msgspec.ValidationError:
        return None
