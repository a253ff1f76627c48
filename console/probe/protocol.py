"""The probe protocol: one JSON object a line, each with a `type`. Both ends speak the same version of it."""

from typing import Any

import msgspec
from msgspec.structs import replace

from console.kinds.registry import KINDS
from console.model.action import Outcome, Request
from console.model.activity import OtherSession
from console.model.base import Frozen
from console.model.encoding import as_json
from console.model.observation import Blindness, Observation
from console.model.settings import Target
from console.model.text import printable, safe_line
from console.model.times import LAST_MOMENT
from console.probe.interface import JudgeInputs

VERSION = 2  # raised by any release that changes a type that travels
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
    host_sleep: tuple[float, float] = (0, 0)
    clock: float = 0  # when the look began
    sessions: tuple[OtherSession, ...] = ()  # those that are no loop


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
    inputs: JudgeInputs = JudgeInputs()
    callers_sessions: tuple[str, ...] = ()


FromProbe = Hello | Heartbeat | Seen | Working | Done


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


def decode(data: bytes) -> FromProbe:
    """A probe's line. Raises ValueError if it is garbled."""
    try:
        fields = msgspec.json.decode(data, type=dict[str, Any])
        agents = fields.get("agents")
        if fields.get("type") == "seen" and isinstance(agents, list):
            seen = msgspec.convert(_tamed(fields | {"agents": []}), Seen)
            return replace(seen, agents=tuple(map(_observation, agents)))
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
    """What is wrong with one agent's observation costs only that agent."""
    named = msgspec.convert(fields, _Named)
    if named.kind not in KINDS:
        raise ValueError(f"a loop of the unknown kind {safe_line(named.kind, 40)}")
    try:
        return msgspec.convert(_tamed(fields), Observation)
    except ValueError as error:
        blindness = Blindness(f"Its probe sent something garbled ({safe_line(str(error))})")
    return Observation(printable(named.name), named.kind, printable(named.home), printable(named.member), blindness)
