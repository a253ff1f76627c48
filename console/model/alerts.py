"""What a watcher keeps between runs, so that a restart neither repeats nor loses an alert. Fields are only added."""

from console.model.base import Frozen


class Episode(Frozen, frozen=True):
    """One agent's trouble, from its first sight until it is well again."""

    trouble: str  # state/cause
    noticed: float
    told: tuple[str, ...] = ()  # each trouble that has been alerted
    told_at: float = 0
    well_since: float | None = None
    revived_for: float | None = None  # the death for which a revive has been tried


class PendingAlert(Frozen, frozen=True):
    """An alert that one channel has yet to accept."""

    channel: str
    written: float
    body: str  # JSON


class AlertState(Frozen, frozen=True):
    """For one home."""

    episodes: dict[str, Episode] = {}
    outbox: tuple[PendingAlert, ...] = ()
