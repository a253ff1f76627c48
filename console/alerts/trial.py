"""Sending a test alert through each channel, and noting those that worked."""

import json
import threading
import time
from contextlib import closing
from typing import NamedTuple

from console.alerts.channels import channels, ping
from console.config.settings import journal_path
from console.fleet.tested_channels import PING, record_pass
from console.journal.journal import Journal
from console.model.base import Refusal
from console.model.settings import AlertSettings
from console.views.alerts import test_document


class Trial(NamedTuple):
    passed: list[str]
    failures: dict[str, str]  # why, by the channel's name
    not_recorded: str  # why the journal does not know of those that passed


def try_channels(alerts: AlertSettings) -> Trial:
    senders = channels(alerts)
    if address := alerts.ping:
        senders[PING] = lambda *_: ping(address)
    if not senders:
        raise Refusal("there is nothing to test; set alerts.notify, alerts.exec or alerts.ping, or pass --exec")
    failures = {}
    for name, send in senders.items():
        try:
            send(json.dumps(test_document(time.time())), threading.Event())
        except Refusal as error:
            failures[name] = str(error)
    passed = [name for name in senders if name not in failures]
    with closing(Journal(journal_path())) as journal:
        is_recorded = not passed or (record_pass(journal, alerts, passed, time.time()) and journal.durable)
        return Trial(passed, failures, "" if is_recorded else journal.trouble)
