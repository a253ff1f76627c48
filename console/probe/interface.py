"""The one interface to agents: stream observations, and perform a named action."""

from collections.abc import Callable
from typing import Protocol

from console.model.action import Outcome, Request
from console.model.base import Frozen, Time
from console.model.observation import Observation


class Update(Frozen, frozen=True):
    """All the agents of one home, sent when anything about them changes."""

    home: str  # as the target named it
    agents: tuple[Observation, ...]
    nap: tuple[Time, Time] = (0, 0)  # when their host last slept and woke


Deliver = Callable[[Update], None]
Progress = Callable[[float], None]


class Probe(Protocol):
    @property
    def notice(self) -> str:
        """Something that the operator should know of how it watches."""

    def start(self, deliver: Deliver, *, follow: bool) -> None:
        """Deliver each home once; with `follow`, again at every change."""

    def perform(self, home: str, member: str, request: Request, progress: Progress) -> Outcome:
        """Blocks until the outcome is known, or known to be lost. What it changed is delivered first."""

    def close(self) -> None: ...
