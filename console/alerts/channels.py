"""The ways an alert leaves. An address may hold a token, so a channel is named by its place in the settings."""

import json
import re
import sys
import threading
from collections.abc import Callable
from functools import cache, partial

from console.alerts import apprise_program
from console.alerts.commands import run_command
from console.fleet.tested_channels import EXEC, notify_name
from console.host import web
from console.model.base import Refusal
from console.model.settings import AlertSettings

Send = Callable[[str, threading.Event], None]  # given the alert as JSON, and an event that stops it; raises Refusal
# Healthchecks answers 200 to a ping that it drops, with "OK (not found)" or "OK (rate limited)".
_DROPPED_PING = re.compile(rb"OK \(([a-z ]{1,40})\)")
UNKNOWN_ADDRESS = "is not an address that Apprise knows, such as ntfy://TOPIC or https://HOST/PATH"
_FAILURES = {
    apprise_program.REJECTED: "the service did not accept it",
    apprise_program.UNKNOWN_ADDRESS: f"it {UNKNOWN_ADDRESS}",
    apprise_program.UNREACHABLE: "no connection could be made to its host",
    apprise_program.FORBIDDEN: "the service did not accept its token or login",
    apprise_program.NOT_FOUND: "the service has nothing at that address (404)",
}


def ping(address: str) -> None:
    """Raises Refusal unless the dead-man service counted it."""
    if dropped := _DROPPED_PING.fullmatch(web.get(address).strip()):
        raise Refusal(f'it answered "OK ({dropped[1].decode()})", so the ping was not counted')


def _execute(command: tuple[str, ...], body: str, stop: threading.Event) -> None:
    if code := run_command(command, body, stop):
        raise Refusal(f"it exited {code}")


def _run_apprise(message: dict[str, object], stop: threading.Event) -> int:
    return run_command((sys.executable, "-P", "-m", apprise_program.__name__), json.dumps(message), stop)


def _notify(address: str, body: str, stop: threading.Event) -> None:
    code = _run_apprise({"address": address, "alert": json.loads(body)}, stop)
    if code:
        raise Refusal(_FAILURES.get(code, f"Apprise exited {code}"))


@cache
def is_unknown(address: str) -> bool:
    """If the check itself fails, the address is kept, and each send says what is wrong."""
    try:
        return _run_apprise({"address": address}, threading.Event()) == apprise_program.UNKNOWN_ADDRESS
    except Refusal:
        return False


def channels(settings: AlertSettings) -> dict[str, Send]:
    """Raises Refusal for one that could never work."""
    found: dict[str, Send] = {}
    if settings.exec:
        found[EXEC] = partial(_execute, settings.exec)
    for number, address in enumerate(settings.notify, 1):
        name = notify_name(number)
        if is_unknown(address):
            raise Refusal(f"{name} {UNKNOWN_ADDRESS}")
        found[name] = partial(_notify, address)
    return found
