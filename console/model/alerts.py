"""What a watcher keeps between runs, so that a restart neither repeats nor loses an alert. Fields are only added."""

from enum import IntEnum, StrEnum

from msgspec.structs import replace

from console.model.base import Frozen


class Episode(Frozen, frozen=True):
    """One agent's trouble, from well to well. Its cause may change on the way."""

    trouble: str  # the present state/cause
    noticed: float
    told: tuple[str, ...] = ()  # each trouble that has been alerted
    told_at: float = 0
    well_since: float | None = None
    changed: float = 0  # when the present trouble followed another
    needed_person: bool = False  # at some time it was worse than `unknown`
    sent_at: float = 0  # when a channel last accepted an alert of it
    since: float = 0  # when the verdict said that it began, at the last look at which it needed a person
    is_news: bool = False  # the present trouble is to be alerted, even if one of its cause has been
    try_promised: bool = False  # the last alert said that auto_revive would try
    gone_since: float | None = None  # the fleet no longer lists the agent
    muted_until: float = 0  # this and the rest are what we still know of an agent that is gone
    name: str = ""
    kind: str = "engram"
    home: str = ""
    prompt: str = ""  # the id of the last prompt at which it was seen to wait


class PendingAlert(Frozen, frozen=True):
    """An alert that one channel has yet to accept."""

    channel: str
    written: float
    body: str  # JSON
    agents: tuple[str, ...] = ()  # their keys
    recovery: bool = False
    repeat: bool = False
    reached: bool = False  # another channel has accepted it
    daily_report: bool = False  # it says nothing of any agent's episode

    @property
    def is_new_trouble(self) -> bool:
        return not (self.recovery or self.repeat or self.daily_report)


def without_agents(alert: PendingAlert, keys: set[str]) -> PendingAlert:
    return replace(alert, agents=tuple(key for key in alert.agents if key not in keys))


class AlertState(Frozen, frozen=True):
    episodes: dict[str, Episode] = {}
    outbox: tuple[PendingAlert, ...] = ()

    def open_keys(self) -> set[str]:
        """The agents of which something is still to be said."""
        return {*self.episodes, *(key for pending in self.outbox for key in pending.agents)}


class AlertStatus(StrEnum):
    """The values are a public contract."""

    NONE = "none"
    HELD = "held"
    SENT = "sent"
    MUTED = "muted"
    UNCOVERED = "uncovered"


class AgentAlert(Frozen, frozen=True):
    """Whether a person has been told of an agent's trouble, or would be."""

    state: AlertStatus
    reason: str = ""
    sent_at: float | None = None


class Fitness(IntEnum):
    """How well a watcher can alert. A fitter one takes over its agents."""

    STALLED = 0
    NO_CHANNEL = 1
    IMPAIRED = 2  # it still tries, but its channels fail or some of its homes are not being looked at
    FIT = 3


class WatcherStatus(Frozen, frozen=True):
    """What a running watcher says of itself."""

    pid: int = 0
    start: str = ""
    renewed: float = 0  # on the host's monotonic clock
    trouble: str = ""
    fitness: Fitness = Fitness.FIT
    alerts: dict[str, AgentAlert] = {}  # for agents in trouble
    channels: dict[str, str] = {}  # each channel's name -> the journal's note of when it last worked


class Claim(Frozen, frozen=True):
    """Who answers for an agent, or last did. It outlives that watcher, so that the next can go on from it."""

    watcher: str
    at: float
    episode: Episode | None = None


class SharedAlerts(Frozen, frozen=True):
    """All that is in the alert store."""

    watchers: dict[str, WatcherStatus] = {}  # by name
    claims: dict[str, Claim] = {}  # by agent
    unsent: dict[str, tuple[PendingAlert, ...]] = {}  # by the name of the watcher that has them

    @property
    def state(self) -> AlertState:
        episodes = {key: claim.episode for key, claim in self.claims.items() if claim.episode}
        return AlertState(episodes, tuple(alert for alerts in self.unsent.values() for alert in alerts))


def home_in(key: str, homes: set[str]) -> bool:
    """An agent's key is its home's, or that followed by `#` and a member."""
    return key in homes or key.rpartition("#")[0] in homes
