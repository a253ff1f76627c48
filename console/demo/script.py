"""What a scenario is made of."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

from console.demo.client import Client, Faults
from console.demo.world import World
from console.fleet.operating.operator import Operator
from console.judge.findings.cadence import band
from console.model.forum import Baton
from console.model.settings import AgentSettings
from console.model.status import AgentStatus
from console.model.times import HOUR

PROLOGUE = HOUR + 1000


class Player(Protocol):
    name: str
    settings: AgentSettings

    def start(self) -> None: ...

    def faults(self) -> Faults: ...


P = TypeVar("P", bound=Player)


class Beat(NamedTuple):
    """A caption, shown only while what it promises is true of the real verdicts."""

    at: float  # seconds into the scenario, at its own speed
    caption: str
    promise: dict[str, str]  # agent -> such as "dead/no-rearm", "sleeping|working" or "sleeping +monitor-stale"
    do: Callable[[], object] | None = None
    press: Callable[[Operator, AgentStatus], object] | None = (
        None  # a key pressed for the viewer, on each agent promised
    )


def keeps(status: AgentStatus, promise: str) -> bool:
    states, *others = promise.split()
    verdict = status.verdict
    wake = status.wake
    facts = {f"+{finding.code}" for finding in status.findings}
    facts |= {f"@{band(wake.delay)}"} if wake and wake.delay else set()
    facts |= {f"={status.steward.active.regime}"} if status.steward and status.steward.active else set()
    is_in_state = not {verdict.state, f"{verdict.state}/{verdict.cause}"}.isdisjoint(states.split("|"))
    return is_in_state and facts >= set(others)


class Stage:
    """Where a scenario casts its agents. They start about an hour before the curtain."""

    def __init__(self, world: World, speed: float) -> None:
        self.world = world
        self.speed = speed
        self.curtain = world.time + PROLOGUE
        self.players: list[Player] = []
        self.batons: list[Baton] = []

    def cast(self, player: P, wakes_at: float | None = None) -> P:
        """`wakes_at` is in seconds into the scenario."""
        self.players.append(player)
        delay = self.world.random.uniform(0, 600)
        if wakes_at is not None and isinstance(player, Client):
            player.aim = self.curtain + wakes_at * self.speed
            delay = (player.aim - self.world.time) % player.period
        self.world.after(delay, player.start)
        return player

    def earlier(self, minutes: float, deed: Callable[[], object]) -> None:
        self.world.after(self.curtain - minutes * 60 - self.world.time, deed)


class Scenario(NamedTuple):
    about: str
    speed: float
    write: Callable[[Stage], list[Beat]]
