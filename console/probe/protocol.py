"""The probe protocol: one JSON object a line, each with a `type`. It is a public contract; docs/probes.md has it."""

from typing import Any

import msgspec

from console.model.action import Outcome, Request
from console.model.base import Frozen
from console.model.observation import Observation
from console.model.settings import Target
from console.model.text import printable
from console.model.times import LAST_MOMENT

VERSION = 1
HEARTBEAT = 5
SILENCE = 30
LONGEST_MESSAGE = 16 << 20


class Message(Frozen, frozen=True, tag_field="type"):
    pass


class Hello(Message, frozen=True, tag="hello"):
    protocol: int
    clock: float
    read_only: bool = False


class Heartbeat(Message, frozen=True, tag="heartbeat"):
    clock: float
    notice: str = ""


class Seen(Message, frozen=True, tag="seen"):
    home: str
    agents: tuple[Observation, ...]
    nap: tuple[float, float] = (0, 0)


class Working(Message, frozen=True, tag="progress"):
    id: int
    share: float


class Done(Message, frozen=True, tag="outcome"):
    id: int
    outcome: Outcome


class Watch(Message, frozen=True, tag="watch"):
    protocol: int
    homes: tuple[Target, ...]
    follow: bool = True


class Do(Message, frozen=True, tag="do"):
    id: int
    home: str
    request: Request
    member: str = ""


FromProbe = Hello | Heartbeat | Seen | Working | Done
_KNOWN = ("hello", "heartbeat", "seen", "progress", "outcome")


def encode(message: Message) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def _tamed(value: Any, key: str = "") -> Any:
    """With no control character in any text, and no number that arithmetic on times would choke on."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, dict):
        return {printable(name): _tamed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_tamed(item, key) for item in value]
    if isinstance(value, int | float) and abs(value) > (1 << 63 if isinstance(value, int) else LAST_MOMENT):
        raise ValueError(f"{key} is out of range")
    return value


def decode(data: bytes) -> FromProbe | None:
    """A probe's line, or None for a type that a later version added. Raises ValueError if it is garbled."""
    try:
        fields = msgspec.json.decode(data, type=dict[str, Any])
        if isinstance(fields.get("type"), str) and fields["type"] not in _KNOWN:
            return None
        message: FromProbe = msgspec.convert(_tamed(fields), FromProbe)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    return message
