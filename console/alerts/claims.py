"""Which watcher answers for which agent. An agent's episode and unsent alerts change hands with its claim."""

from collections.abc import Callable
from typing import NamedTuple

from console.model.alerts import AlertState, Claim, PendingAlert, SharedAlerts, WatcherStatus, without_agents
from console.model.times import DAY

KEPT_FOR = 30 * DAY  # what a watcher has left, if no other takes it over


class Bid(NamedTuple):
    """What a watcher brings to the store."""

    name: str
    status: WatcherStatus
    wanted: frozenset[str]
    held: frozenset[str]
    has_lapsed: bool  # its claims ran out, so another watcher may know better
    state: AlertState
    now: float


class Share(NamedTuple):
    """What it takes away."""

    held: frozenset[str]
    outdated: set[str]  # it is to forget what it knew of these
    inherited: AlertState  # and then go on from this
    shared: SharedAlerts


def _unsent_after(
    shared: SharedAlerts, bid: Bid, taken: frozenset[str], outdated: set[str], inherited: AlertState
) -> dict[str, tuple[PendingAlert, ...]]:
    """By watcher, once the bidder has taken some agents over and dropped what it knew of the outdated ones."""
    unsent = {name: _not_about(alerts, taken, bid.now) for name, alerts in shared.unsent.items()}
    ours = [without_agents(alert, outdated) for alert in bid.state.outbox]
    unsent[bid.name] = (*(alert for alert in ours if alert.agents), *inherited.outbox)
    return {name: alerts for name, alerts in unsent.items() if alerts}


def share_out(shared: SharedAlerts, bid: Bid, is_live: Callable[[WatcherStatus], bool]) -> Share:
    """A claim stands until its watcher goes, stops renewing it, or is less fit than the one that bids."""
    rivals = {name: status for name, status in shared.watchers.items() if name != bid.name and is_live(status)}
    theirs = {key: claim for key, claim in shared.claims.items() if claim.watcher != bid.name}
    as_fit = {name for name, status in rivals.items() if status.fitness >= bid.status.fitness}
    held = bid.wanted - {key for key, claim in theirs.items() if claim.watcher in as_fit}
    taken = held & theirs.keys()
    unbroken = frozenset() if bid.has_lapsed else held & bid.held
    outdated = (theirs.keys() & bid.held) - unbroken
    inherited = _state_of(taken - unbroken, shared, bid.name)

    episodes = {key: each for key, each in bid.state.episodes.items() if key not in outdated} | inherited.episodes
    claims = {key: claim for key, claim in theirs.items() if claim.watcher in rivals or bid.now - claim.at < KEPT_FOR}
    for key in held | episodes.keys():
        claims[key] = _claim(shared.claims.get(key), Claim(bid.name, bid.now, episodes.get(key)))

    unsent = _unsent_after(shared, bid, taken, outdated, inherited)
    return Share(held, outdated, inherited, SharedAlerts(rivals | {bid.name: bid.status}, claims, unsent))


def _state_of(keys: frozenset[str], shared: SharedAlerts, but: str) -> AlertState:
    episodes = {key: episode for key in keys if (episode := shared.claims[key].episode)}
    others = [alert for name, alerts in shared.unsent.items() if name != but for alert in alerts]
    return AlertState(episodes, tuple(alert for alert in others if not keys.isdisjoint(alert.agents)))


def _claim(before: Claim | None, now: Claim) -> Claim:
    """One that has not changed is written only once a day."""
    if before and (before.watcher, before.episode) == (now.watcher, now.episode) and abs(now.at - before.at) < DAY:
        return before
    return now


def _not_about(alerts: tuple[PendingAlert, ...], keys: frozenset[str], now: float) -> tuple[PendingAlert, ...]:
    return tuple(alert for alert in alerts if keys.isdisjoint(alert.agents) and now - alert.written < KEPT_FOR)
