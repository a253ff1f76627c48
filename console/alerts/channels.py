"""The ways an alert leaves. An address may hold a token, so a channel is named by its place in the settings."""

import json
import logging
import re
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from console.alerts import apprise_program
from console.alerts.commands import run_command
from console.alerts.fitting import Room, fitted
from console.fleet.tested_channels import EXEC, notify_name
from console.host import web
from console.model.base import Refusal
from console.model.settings import AlertSettings

Send = Callable[[str, threading.Event], None]  # given the alert as JSON, and an event that stops it; raises Refusal
# Healthchecks answers 200 to a ping that it drops, with "OK (not found)" or "OK (rate limited)".
_DROPPED_PING = re.compile(rb"OK \(([a-z ]{1,40})\)")


def ping(address: str) -> None:
    """Raises Refusal unless the dead-man service counted it."""
    if dropped := _DROPPED_PING.fullmatch(web.get(address).strip()):
        raise Refusal(f'it answered "OK ({dropped[1].decode()})", so the ping was not counted')


def _execute(command: tuple[str, ...], body: str, stop: threading.Event) -> None:
    if code := run_command(command, body, stop):
        raise Refusal(f"it exited {code}")


def _notify(address: str, room: Room | None, body: str, stop: threading.Event) -> None:
    alert = json.loads(body)
    title, text = fitted(alert, room) if room else (alert["title"], alert["text"])
    message = {"address": address, "event": alert["event"], "title": title, "text": text}
    code = run_command((sys.executable, "-P", apprise_program.__file__), json.dumps(message), stop)
    if code == apprise_program.REJECTED:
        raise Refusal("the service did not accept it")
    if code:
        raise Refusal(f"Apprise exited {code}")


def _format_sent(formats: Any) -> Any:
    """A service names one format or several, and of several it is sent plain text if it can be."""
    if isinstance(formats, str):
        return formats
    return "text" if "text" in formats else formats[0]


def _room_at(name: str, address: str) -> Room | None:
    """None if the address asks for long messages to be split. Raises Refusal for one that could never work."""
    try:
        import apprise
        from apprise.conversion import convert_between
    except ImportError:
        raise Refusal('alerts.notify needs Apprise; in a checkout, run: pip install ".[alerts]"') from None
    logging.getLogger("apprise").disabled = True
    services = apprise.Apprise()
    if not services.add(address):
        raise Refusal(f"{name} is not an address that Apprise knows, such as ntfy://HOST/TOPIC")
    rooms = [
        Room(
            body=each.body_maxlen,
            title=each.title_maxlen,
            title_counts=each.overflow_amalgamate_title,
            lines=each.body_max_line_count,
            markup=partial(convert_between, apprise.NotifyFormat.TEXT, _format_sent(each.notify_format)),
        )
        for each in services
        if each.overflow_mode != apprise.OverflowMode.SPLIT and each.body_maxlen > 0
    ]
    return min(rooms, key=lambda room: room.body, default=None)


def channels(settings: AlertSettings) -> dict[str, Send]:
    """Raises Refusal for one that could never work."""
    found: dict[str, Send] = {}
    if settings.exec:
        found[EXEC] = partial(_execute, settings.exec)
    for number, address in enumerate(settings.notify, 1):
        name = notify_name(number)
        found[name] = partial(_notify, address, _room_at(name, address))
    return found
