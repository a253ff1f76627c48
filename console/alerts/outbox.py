"""Alerts that a channel has yet to accept. One that is rejected or hangs keeps no other waiting."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from console.alerts.channels import Send
from console.model.alerts import PendingAlert
from console.model.base import Refusal
from console.model.times import DAY

PATIENCE = 3  # how long a send keeps the next on its channel waiting, for the sake of their order
ABANDON_AFTER = 60
LONGEST_RETRY = 300
MOST_PENDING = 1000

Start = Callable[[str, Callable[[], None]], Future[None]]


@dataclass(eq=False)
class Delivery:
    """A pending alert, and how our tries have gone. Times are on the monotonic clock."""

    alert: PendingAlert
    tried: float  # when it was last begun, or else added
    sending: Future[None] | None = None
    failures: int = 0
    why: str = ""
    not_before: float = 0
    overtaken: bool = False  # the channel has since accepted another, so the fault lies with this alert

    def shares_agents(self, other: "Delivery") -> bool:
        return not set(self.alert.agents).isdisjoint(other.alert.agents)


def failure_text(name: str, error: BaseException) -> str:
    """Only a Refusal's message is known to hold no address."""
    return f"{name} failed, and will be tried again: {error if isinstance(error, Refusal) else type(error).__name__}"


class Outbox:
    """For one thread. `start` runs a send in the background, and `monotonic` is the clock."""

    def __init__(self, start: Start, monotonic: Callable[[], float]) -> None:
        self.channels: dict[str, Send] = {}
        self._start = start
        self._monotonic = monotonic
        self._deliveries: list[Delivery] = []  # oldest first

    @property
    def pending(self) -> tuple[PendingAlert, ...]:
        return tuple(each.alert for each in self._deliveries)

    @property
    def busy(self) -> bool:
        return any(each.sending for each in self._deliveries)

    def failures(self, keys: frozenset[str]) -> dict[str, str]:
        """Why each channel that cannot deliver something about these agents cannot."""
        return {each.alert.channel: each.why for each in self._about(keys) if each.why}

    def stuck(self, keys: frozenset[str]) -> bool:
        """Whether no channel works."""
        down = {each.alert.channel for each in self._about(keys) if each.why and not each.overtaken}
        return bool(down) and down >= self.channels.keys()

    def stamp(self, now: float) -> float:
        """The `written` of a new alert, which orders it: after all that wait, even if the clock was set back."""
        return max([now, *(math.nextafter(each.alert.written, math.inf) for each in self._deliveries[-1:])])

    def add(self, alert: PendingAlert) -> None:
        """A reminder takes the place of those before it, so an outage does not end in a flood."""
        if alert in self.pending:
            return
        for each in list(self._deliveries):
            earlier = each.alert
            replaced = earlier.repeat and earlier.channel == alert.channel and set(earlier.agents) <= set(alert.agents)
            if alert.repeat and replaced and not each.sending:
                self._deliveries.remove(each)
        self._deliveries.append(Delivery(alert, self._monotonic()))
        self._deliveries.sort(key=lambda each: each.alert.written)
        if len(self._deliveries) > MOST_PENDING:
            self._deliveries.remove(min(self._deliveries, key=lambda each: not each.alert.reached))

    def forget(self, keys: set[str]) -> None:
        """Another watcher has taken over what was pending for these agents."""
        for each in self._deliveries:
            each.alert = replace(each.alert, agents=tuple(key for key in each.alert.agents if key not in keys))
        self._deliveries = [each for each in self._deliveries if each.alert.agents]

    def collect(self, now: float) -> list[PendingAlert]:
        """Notes how the sends have ended, and returns the alerts that were accepted."""
        accepted = []
        for each in list(self._deliveries):
            if each.sending is None:
                continue
            if not each.sending.done():
                if self._monotonic() - each.tried > ABANDON_AFTER:
                    self._failed(each, Refusal(f"it did not finish in {ABANDON_AFTER} s"))
            elif error := each.sending.exception():
                self._failed(each, error)
            else:
                accepted.append(each)
        for each in accepted:
            self._accepted(each, now)
        return [each.alert for each in accepted]

    def send(self, keys: frozenset[str]) -> None:
        """Begins the next send about these agents on each channel."""
        self._readdress()
        for channel, send in self.channels.items():
            if chosen := self._next([each for each in self._about(keys) if each.alert.channel == channel]):
                chosen.tried = self._monotonic()
                chosen.sending = self._start(f"sending to {channel}", partial(send, chosen.alert.body))

    def _about(self, keys: frozenset[str]) -> Iterable[Delivery]:
        return (each for each in self._deliveries if not keys.isdisjoint(each.alert.agents))

    def _next(self, queue: list[Delivery]) -> Delivery | None:
        """New alerts go before retries. Earlier news of the same agent gets one more chance to go first."""
        moment = self._monotonic()
        if any(each.sending and moment - each.tried < PATIENCE for each in queue):
            return None
        idle = [each for each in queue if not each.sending]
        due = [each for each in idle if each.not_before <= moment]
        if not due:
            return None
        chosen = min(due, key=lambda each: each.not_before)
        for earlier in idle[: idle.index(chosen)]:
            if earlier.shares_agents(chosen) and earlier.tried < chosen.tried and not earlier.overtaken:
                return earlier
        return chosen

    def _failed(self, delivery: Delivery, error: BaseException) -> None:
        delivery.sending = None
        delivery.failures += 1
        delivery.why = failure_text(delivery.alert.channel, error)
        delivery.not_before = self._monotonic() + min(2 ** min(delivery.failures, 9), LONGEST_RETRY)

    def _accepted(self, delivery: Delivery, now: float) -> None:
        alert = delivery.alert
        kept = []
        for each in self._deliveries:
            if each is delivery:
                continue
            if each.alert.body == alert.body:
                each.alert = replace(each.alert, reached=True)
            if each.alert.channel == alert.channel and each.failures:
                if self._outdated(each, delivery, now):
                    continue
                if not each.overtaken:  # the channel may have just come back
                    each.not_before = self._monotonic()
                each.overtaken = True
            kept.append(each)
        self._deliveries = kept

    def _outdated(self, rejected: Delivery, accepted: Delivery, now: float) -> bool:
        """A recovery that arrived after a later alert would say that all is well."""
        later_news = rejected.alert.written < accepted.alert.written and rejected.shares_agents(accepted)
        given_up = rejected.overtaken and now - rejected.alert.written > DAY
        is_superseded = later_news and not accepted.alert.daily_report
        return given_up or (is_superseded and (rejected.alert.recovery or rejected.alert.repeat))

    def _readdress(self) -> None:
        """An alert whose channel has left the settings goes to the present ones, unless it has reached someone."""
        if not self.channels:
            return
        for each in [each for each in self._deliveries if each.alert.channel not in self.channels]:
            self._deliveries.remove(each)
            if not each.alert.reached:
                for channel in self.channels:
                    self.add(replace(each.alert, channel=channel))
