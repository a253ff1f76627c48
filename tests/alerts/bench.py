"""The real alerter and outbox, on a clock that the test moves and with channels that it controls."""

import json
from concurrent.futures import Future

import msgspec

from console.alerts.alerter import Alerter, Mending
from console.alerts.outbox import Outbox
from console.model.alerts import AlertState
from console.model.base import Refusal
from console.model.settings import AlertSettings
from console.views.alert_commands import Sender


class HangsError(Exception):
    """Raised by a channel's `fault` for a send that never ends."""


class Channel:
    def __init__(self):
        self.accepted = []
        self.has_failed = False
        self.fault = lambda document: None

    def __call__(self, body, _stop):
        document = json.loads(body)
        if error := self.fault(document):
            self.has_failed = True
            raise error
        self.accepted.append(document)

    def titles(self):
        return [document["title"] for document in self.accepted]


def down(_):
    return Refusal("it exited 1")


def _at_once(send):
    """A send that hangs ends only when it is told to stop."""
    future = Future()
    try:
        future.set_result(send())
    except Refusal as error:
        future.set_exception(error)
    except HangsError:
        _, stop = send.args
        stop.set = lambda: future.done() or future.set_exception(Refusal("it was stopped"))
    return future


class Bench:
    def __init__(self, now, settings=None, channels=("alerts.exec",)):
        self.now = now
        self._elapsed = 0  # the monotonic clock, which goes on when `now` is set back
        self.settings = settings or AlertSettings()
        self.channels = {name: Channel() for name in channels}
        self.said = []
        self.mending = Mending([])
        self._sends = 0
        self._begin()

    def _begin(self):
        self.outbox = Outbox(self._start, lambda: self._elapsed)
        self.outbox.channels = self.channels
        self.alerter = Alerter(self.outbox, self.said.append, lambda *_: self.mending, Sender("tower"))

    def _start(self, _, send):
        self._sends += 1
        return _at_once(send)

    def restart(self):
        stored = msgspec.json.decode(msgspec.json.encode(self.alerter.state), type=AlertState)
        self._begin()
        self.alerter.adopt(stored)

    def _move_to(self, now):
        self._elapsed += abs(now - self.now)
        self.now = now

    def step(self, now, statuses):
        self._move_to(now)
        gone = self.alerter.episodes.keys() - {status.key for status in statuses}
        self.alerter.review(statuses, gone, self.settings, now)
        self.deliver(now)

    def deliver(self, now):
        """Goes on sending for as long as that ends at once, as the watcher does."""
        self._move_to(now)
        while self.outbox.pending:
            before = (self._sends, self.outbox.busy)
            self.outbox.send()
            self.alerter.collect(now)
            if (self._sends, self.outbox.busy) == before:
                break
