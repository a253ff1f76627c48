"""What the judge says of one agent. The screen, `status`, triage, alerts and metrics all show this."""

from collections.abc import Collection
from enum import StrEnum

from console.model.base import Frozen
from console.model.engram import Gate
from console.model.forum import Standing
from console.model.goal import Goal
from console.model.history import History
from console.model.keys import Action
from console.model.memory import Memory
from console.model.observation import Observation
from console.model.session import Client, Task, Wake
from console.model.steward import Debt, Pass, Regime, Stored
from console.model.verdict import Finding, Verdict


class TurnState(StrEnum):
    IDLE = "idle"
    WORKING = "working"
    WAITING = "waiting"
    ERROR = "error"
    GONE = "gone"
    UNKNOWN = "unknown"


class Health(StrEnum):
    UP = "up"
    PAUSED = "paused"
    GAP = "re-arming"
    STALE = "stale"
    DUPLICATE = "duplicate"
    ORPHAN = "orphan"
    DOWN = "down"

    @property
    def well(self) -> bool:
        return self in (Health.UP, Health.PAUSED, Health.GAP)


class Monitor(Frozen, frozen=True):
    name: str
    health: Health
    polled: float | None = None
    expires: float | None = None
    note: str = ""


class Steward(Frozen, frozen=True):
    active: Stored | None
    sensed: Regime | None
    last: Pass | None
    debt: Debt | None = None  # what `sensed` rests on
    sensed_at: float | None = None  # None while the server is polled; else when a pass last sensed


class Drowsiness(Frozen, frozen=True):
    share: float  # of the ceiling
    level: str
    top: bool


class AgentStatus(Frozen, frozen=True):
    seen: Observation
    memory: Memory
    verdict: Verdict
    findings: tuple[Finding, ...]
    turn: TurnState
    client: Client | None
    wake: Wake | None
    gate: Gate | None
    tasks: tuple[Task, ...]
    monitors: tuple[Monitor, ...]
    steward: Steward | None
    drowsiness: Drowsiness | None
    holds_until: float  # with no new observation, nothing here but the gate's seconds changes before this time
    handoff: tuple[str, ...] = ()  # what it was doing, beyond a marker's words
    before_its_client_went: Verdict | None = None  # of a dead loop: a crash or a restart hides how it stood
    past: History | None = None  # its last hour, or today if it is in trouble; read only for those who show it
    out_of_reach: tuple[Action, ...] = ()  # those that no channel could carry to its client
    undated: bool = False  # the files do not date its trouble, so `since` is when this process first saw it
    standing: Standing | None = None
    key: str = ""  # the agent's identity in the fleet
    home_key: str = ""  # its home's
    name: str = ""  # unique in the fleet
    other_names: tuple[str, ...] = ()  # those that a release gave it
    remedy_key: str = ""  # the key, in these settings, of the verdict's remedy
    as_of: float | None = None  # on its way to the journal: when the agent was seen to be so

    @property
    def host(self) -> str:
        """Where its home is, as ssh knows it. Empty for this host."""
        return self.home_key.partition(":")[0]

    @property
    def goal(self) -> Goal | None:
        """Of a loop whose kind is `goal` or `ralph`."""
        session = self.seen.session
        return session.goal if session and session.goal and session.goal.kind == self.seen.kind else None

    def is_called(self, names: Collection[str]) -> bool:
        """`names` are case-folded."""
        return any(name.casefold() in names for name in (self.name, *self.other_names))
