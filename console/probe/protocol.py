"""The probe protocol: one JSON object a line, each with a `type`. It is a public contract; docs/probes.md has it."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from console.model.action import Outcome, Request
from console.model.activity import OtherSession
from console.model.base import Frozen, Problem, Status
from console.model.encoding import as_json
from console.model.observation import ITS_PROBE, Blindness, Kind, Observation
from console.model.settings import Target
from console.model.text import printable, safe_line
from console.model.times import LAST_MOMENT
from console.probe.interface import JudgeInputs
from console.probe.shapes import UnknownValue, shape_of, with_known_values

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
    behind: float = 0  # every change has been sent, but for those of the last so many seconds


class Seen(Message, frozen=True, tag="seen"):
    home: str
    agents: tuple[Observation, ...]
    nap: tuple[float, float] = (0, 0)
    clock: float = 0  # when the look began
    sessions: tuple[OtherSession, ...] = ()  # never among the agents, where a released console would judge them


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
    tolerant: bool = False  # this console may be sent enum values that it does not know


class Do(Message, frozen=True, tag="do"):
    id: int
    home: str
    request: Request
    member: str = ""
    inputs: JudgeInputs = JudgeInputs()


FromProbe = Hello | Heartbeat | Seen | Working | Done
_KNOWN = ("hello", "heartbeat", "seen", "progress", "outcome")


def encode(message: Message) -> bytes:
    return as_json(message) + b"\n"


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
        if fields.get("type") == "seen" and isinstance(agents := fields.get("agents"), list):
            seen = msgspec.convert(with_known_values(_tamed(fields | {"agents": []}), shape_of(Seen), []), Seen)
            return replace(seen, agents=tuple(map(_observation, agents)))
        if fields.get("type") == "outcome":
            return msgspec.convert(with_known_values(_tamed(fields), shape_of(Done), []), Done)
        message: FromProbe = msgspec.convert(_tamed(fields), FromProbe)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    return message


class _Named(msgspec.Struct):
    name: str
    home: str
    kind: str
    member: str = ""


def _observation(fields: Any) -> Observation:
    """What is wrong with one agent's observation costs only that agent, and an unknown value as little as it can."""
    with suppress(ValueError):
        return msgspec.convert(_tamed(fields), Observation)
    unknown: list[str] = []
    try:
        seen = msgspec.convert(with_known_values(_tamed(fields), shape_of(Observation), unknown), Observation)
    except ValueError as error:
        named = msgspec.convert(fields, _Named)
        kind = Kind(named.kind) if named.kind in tuple(Kind) else Kind.ENGRAM
        why = (
            _too_new(unknown)
            if isinstance(error, UnknownValue)
            else f"sent something garbled ({safe_line(str(error))})"
        )
        name, home, member = map(printable, (named.name, named.home, named.member))
        return Observation(name, kind, home, member, Blindness(f"Its probe {why}"))
    return replace(seen, problems=(*seen.problems, Problem(ITS_PROBE, Status.INVALID, _too_new(unknown))))


def _too_new(values: list[str]) -> str:
    return f"sent a value that we do not know ({safe_line(values[-1], 40)}); upgrade this engram-console"
