"""The one interface to agents: stream observations, and perform a named action."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from console.model.action import Outcome, Request
from console.model.activity import OtherSession
from console.model.base import Frozen, Time
from console.model.memory import Memory
from console.model.observation import Observation
from console.model.settings import AgentSettings, Limits


class Update(Frozen, frozen=True):
    """All the agents of one home, sent when anything about them changes."""

    home: str  # as the target named it
    agents: tuple[Observation, ...]
    at: Time  # when the look began
    host_sleep: tuple[Time, Time] = (0, 0)  # when their host last slept and woke
    sessions: tuple[OtherSession, ...] = ()  # those that are no loop


class Checked(NamedTuple):
    """How far a probe vouches for a home: nothing changed up to then that it has not delivered."""

    at: float
    running: float  # the same moment, in `running_time`


class JudgeInputs(Frozen, frozen=True):
    """What the judge needs beside an observation. An action is sent them, so that it reaches the console's verdict."""

    memory: Memory = Memory()
    agent: AgentSettings = AgentSettings()
    limits: Limits = Limits()


class Order(NamedTuple):
    """One request, for one agent of a home."""

    member: str
    request: Request
    inputs: JudgeInputs = JudgeInputs()
    callers_sessions: tuple[str, ...] = ()  # of any client that started the console


Deliver = Callable[[Update], None]
Progress = Callable[[float], None]


class Probe(Protocol):
    @property
    def notice(self) -> str:
        """Something that the operator should know of how it watches."""

    def start(self, deliver: Deliver, *, follow: bool) -> None:
        """Deliver each home once; with `follow`, again at every change."""

    def checked(self, home: str) -> Checked:
        """Never blocks."""

    def perform(self, home: str, order: Order, progress: Progress) -> Outcome:
        """Blocks until the outcome is known, or known to be lost. What it changed is delivered first."""

    def close(self) -> None: ...
