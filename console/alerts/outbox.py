"""Alerts that a channel has yet to accept.

On each channel, one agent's news arrives in the order in which it was written:

- Two sends about one agent never run at once.
- A recovery waits for the alerts before it.
- A new alert does not wait long. It stops an earlier send that hangs, and once through, replaces what it passed.
"""

import json
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from console.alerts.channels import Send
from console.model.alerts import PendingAlert, without_agents
from console.model.base import Refusal
from console.model.times import DAY
from console.views.alerts import recovery_of

PATIENCE = 3  # how long a send keeps the next on its channel waiting
ABANDON_AFTER = 60  # for a send that not even its time limit has ended
SAY_AGAIN_AFTER = 30
LONGEST_RETRY = 300
MOST_PENDING = 1000

Start = Callable[[str, Callable[[], None]], Future[None]]


@dataclass
class Sending:
    result: Future[None]
    stop: threading.Event
    abandon_at: float


@dataclass(eq=False)
class Delivery:
    """A pending alert, and how our tries have gone. Times are on the monotonic clock."""

    alert: PendingAlert
    tried: float  # when it was added, or a try last began or ended
    sending: Sending | None = None
    failures: int = 0
    why: str = ""
    not_before: float = 0
    has_hung: bool = False  # so the service may hold a copy that it has yet to pass on
    overtaken: bool = False  # the channel has since accepted another, so the fault lies with this alert
    superseded: set[str] = field(default_factory=set)  # the agents of which later news is through

    def is_before(self, other: "Delivery") -> bool:
        """Whether this is earlier news of one of the other's agents, on the same channel."""
        ours = self.alert
        theirs = other.alert
        if ours.channel != theirs.channel or ours.daily_report or theirs.daily_report:
            return False
        return ours.written < theirs.written and not set(ours.agents).isdisjoint(theirs.agents)


def failure_text(name: str, error: BaseException) -> str:
    """Only a Refusal's message is known to hold no address."""
    return f"{name} failed, and will be tried again: {error if isinstance(error, Refusal) else type(error).__name__}"


def _must_wait(delivery: Delivery, queue: list[Delivery]) -> bool:
    for other in queue:
        if other.sending and delivery.is_before(other):
            return True
        if other.sending and other.is_before(delivery) and not delivery.alert.is_new_trouble:
            return True
        if delivery.alert.recovery and other.alert.is_new_trouble and other.is_before(delivery):
            return True
    return False


def _what_is_left(passed: Delivery) -> PendingAlert | None:
    """Of news that later news has passed. A recovery that arrived now would say that all is well."""
    alert = passed.alert
    places = [place for place, key in enumerate(alert.agents) if key not in passed.superseded]
    if not places or alert.repeat:
        return None
    if not alert.recovery:
        return alert
    document = json.loads(alert.body)
    if len(document["agents"]) != len(alert.agents):  # we no longer know which is which
        return None
    body = json.dumps(recovery_of(document, places))
    return replace(alert, body=body, agents=tuple(alert.agents[place] for place in places))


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

    @property
    def stuck(self) -> bool:
        """Whether no channel works."""
        down = {each.alert.channel for each in self._deliveries if each.why and not each.overtaken}
        return bool(down) and down >= self.channels.keys()

    def failures(self) -> dict[str, str]:
        """Why each channel that cannot deliver something cannot."""
        return {each.alert.channel: each.why for each in self._deliveries if each.why}

    def failure_for(self, key: str) -> str:
        """Why something about this agent cannot be delivered. Empty if nothing has failed."""
        return next((each.why for each in self._deliveries if each.why and key in each.alert.agents), "")

    def stamp(self, now: float) -> float:
        """The `written` of a new alert, which orders it: after all that wait, even if the clock was set back."""
        return max([now, *(math.nextafter(each.alert.written, math.inf) for each in self._deliveries[-1:])])

    def add(self, alert: PendingAlert, delay: float = 0) -> None:
        """A reminder takes the place of those before it, so an outage does not end in a flood."""
        if alert in self.pending:
            return
        for each in list(self._deliveries):
            earlier = each.alert
            replaced = earlier.repeat and earlier.channel == alert.channel and set(earlier.agents) <= set(alert.agents)
            if alert.repeat and replaced and not each.sending:
                self._deliveries.remove(each)
        delivery = Delivery(alert, self._monotonic())
        if delay:
            delivery.not_before = self._monotonic() + delay
        self._deliveries.append(delivery)
        self._deliveries.sort(key=lambda each: each.alert.written)
        if len(self._deliveries) > MOST_PENDING:
            self._drop(min(self._deliveries, key=lambda each: not each.alert.reached))

    def forget(self, keys: set[str]) -> None:
        """Another watcher has taken over what was pending for these agents."""
        for each in list(self._deliveries):
            each.alert = without_agents(each.alert, keys)
            if not each.alert.agents:
                self._drop(each)

    def collect(self, now: float) -> list[PendingAlert]:
        """Notes how the sends have ended, and returns the alerts that were accepted."""
        accepted = []
        for each in self._deliveries:
            if each.sending is None:
                continue
            if not each.sending.result.done():
                if self._monotonic() > each.sending.abandon_at:
                    self._failed(each, Refusal("it hangs"))
            elif error := each.sending.result.exception():
                self._failed(each, error)
            else:
                accepted.append(each)
        self._deliveries = [each for each in self._deliveries if each not in accepted]
        for each in accepted:
            self._supersede(each)
            self._accepted(each.alert, now)
        return [each.alert for each in accepted]

    def send(self) -> None:
        """Begins the next send on each channel."""
        self._readdress()
        for channel, send in self.channels.items():
            queue = [each for each in self._deliveries if each.alert.channel == channel]
            chosen = self._next(queue)
            if chosen is None:
                continue
            in_its_way = [each.sending for each in queue if each.sending and each.is_before(chosen)]
            for sending in in_its_way:
                sending.stop.set()
                sending.abandon_at = min(sending.abandon_at, self._monotonic() + PATIENCE)
            if not in_its_way:
                self._begin(chosen, send)

    def _next(self, queue: list[Delivery]) -> Delivery | None:
        """New alerts go before retries. Earlier news of the same agent gets one more chance to go first."""
        moment = self._monotonic()
        if any(each.sending and moment - each.tried < PATIENCE for each in queue):
            return None
        due = [each for each in queue if not each.sending and each.not_before <= moment]
        due.sort(key=lambda each: each.not_before)
        chosen = next((each for each in due if not _must_wait(each, queue)), None)
        return self._earlier_with_a_chance(chosen or next(iter(due), None), queue) or chosen

    def _earlier_with_a_chance(self, delivery: Delivery | None, queue: list[Delivery]) -> Delivery | None:
        if delivery is None:
            return None
        for each in queue:
            has_a_chance = each.tried < delivery.tried and not (each.sending or each.overtaken or each.alert.repeat)
            if has_a_chance and each.is_before(delivery) and not _must_wait(each, queue):
                return each
        return None

    def _begin(self, delivery: Delivery, send: Send) -> None:
        stop = threading.Event()
        delivery.tried = self._monotonic()
        result = self._start(f"sending to {delivery.alert.channel}", partial(send, delivery.alert.body, stop))
        delivery.sending = Sending(result, stop, delivery.tried + ABANDON_AFTER)

    def _drop(self, delivery: Delivery) -> None:
        if delivery.sending:
            delivery.sending.stop.set()
        self._deliveries.remove(delivery)

    def _failed(self, delivery: Delivery, error: BaseException) -> None:
        moment = self._monotonic()
        if moment - delivery.tried >= PATIENCE:
            delivery.has_hung = True
        delivery.sending = None
        delivery.tried = moment
        delivery.failures += 1
        delivery.why = failure_text(delivery.alert.channel, error)
        delivery.not_before = moment + min(2 ** min(delivery.failures, 9), LONGEST_RETRY)

    def _supersede(self, accepted: Delivery) -> None:
        """Takes out what it has passed. If a recovery that hung may still turn up, the trouble is told once more."""
        passed = [each for each in self._deliveries if each.is_before(accepted)]
        for each in passed:
            each.superseded.update(accepted.alert.agents)
            if left := _what_is_left(each):
                each.alert = left
            else:
                self._drop(each)
        if accepted.alert.is_new_trouble and any(each.has_hung and each.alert.recovery for each in passed):
            body = json.dumps(json.loads(accepted.alert.body) | {"repeat": True})
            self.add(replace(accepted.alert, body=body, repeat=True, reached=True), SAY_AGAIN_AFTER)

    def _accepted(self, alert: PendingAlert, now: float) -> None:
        for each in list(self._deliveries):
            if each.alert.body == alert.body:
                each.alert = replace(each.alert, reached=True)
            if each.alert.channel != alert.channel or not each.failures:
                continue
            if not each.overtaken:  # the channel may have just come back
                each.overtaken = True
                each.not_before = self._monotonic()
            elif now - each.alert.written > DAY:
                self._drop(each)

    def _readdress(self) -> None:
        """An alert whose channel has left the settings goes to the present ones, unless it has reached someone."""
        if not self.channels:
            return
        for each in [each for each in self._deliveries if each.alert.channel not in self.channels]:
            self._drop(each)
            if not each.alert.reached:
                for channel in self.channels:
                    self.add(replace(each.alert, channel=channel))
