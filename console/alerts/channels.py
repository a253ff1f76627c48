"""The ways an alert leaves. An address may hold a token, so a channel is named by its place in the settings."""

import json
import logging
import os
import re
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psutil

from console.fleet.tested_channels import EXEC, notify_name
from console.host import web
from console.host.files import reason
from console.model.base import Refusal
from console.model.settings import AlertSettings

Send = Callable[[str], None]  # given the alert as JSON; raises Refusal
COMMAND_TIMEOUT = 30
# Healthchecks answers 200 to a ping that it drops, with "OK (not found)" or "OK (rate limited)".
_DROPPED_PING = re.compile(rb"OK \(([a-z ]{1,40})\)")


def run_command(command: tuple[str, ...], body: str, timeout: float = COMMAND_TIMEOUT) -> None:
    """Its output is not kept: a failing curl prints its address."""
    quiet = subprocess.DEVNULL
    try:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
    except (OSError, ValueError) as error:
        raise Refusal(f"it could not be run: {reason(error)}") from None
    with process:
        try:
            process.communicate(f"{body}\n".encode(), timeout)
        except subprocess.TimeoutExpired:
            _kill_with_children(process.pid)
            raise Refusal(f"it did not finish in {timeout:g} s") from None
    if process.returncode:
        raise Refusal(f"it exited {process.returncode}")


def _kill_with_children(pid: int) -> None:
    """Its process group has the orphans. Its descendants include those, such as `timeout`, that left the group."""
    descendants = []
    with suppress(psutil.Error, OSError):
        descendants = psutil.Process(pid).children(recursive=True)
    with suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    for child in descendants:
        with suppress(psutil.Error, OSError):
            child.kill()


def ping(address: str) -> None:
    """Raises Refusal unless the dead-man service counted it."""
    if dropped := _DROPPED_PING.fullmatch(web.get(address).strip()):
        raise Refusal(f'it answered "OK ({dropped[1].decode()})", so the ping was not counted')


def _notifier(name: str, address: str) -> Send:
    try:
        import apprise
    except ImportError:
        raise Refusal('alerts.notify needs Apprise; in a checkout, run: pip install ".[alerts]"') from None
    for logger in ("apprise", "urllib3"):
        logging.getLogger(logger).disabled = True
    service = apprise.Apprise()
    if not service.add(address):
        raise Refusal(f"{name} is not an address that Apprise knows, such as ntfy://HOST/TOPIC")

    def send(body: str) -> None:
        alert = json.loads(body)
        tones = {"recovered": apprise.NotifyType.SUCCESS, "report": apprise.NotifyType.INFO}
        tone = tones.get(alert["event"], apprise.NotifyType.FAILURE)
        if not service.notify(alert["text"], alert["title"], tone, body_format=apprise.NotifyFormat.TEXT):
            raise Refusal("the service did not accept it")

    return send


def channels(settings: AlertSettings) -> dict[str, Send]:
    """Raises Refusal for one that could never work."""
    found: dict[str, Send] = {}
    if settings.exec:
        found[EXEC] = partial(run_command, settings.exec)
    for number, address in enumerate(settings.notify, 1):
        found[notify_name(number)] = _notifier(notify_name(number), address)
    return found
