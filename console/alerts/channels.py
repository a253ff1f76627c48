"""The ways an alert leaves. An address may hold a token, so a channel is named by its place in the settings."""

import json
import logging
import subprocess
from collections.abc import Callable
from functools import partial

from console.host.files import reason
from console.model.base import Refusal
from console.model.settings import AlertSettings

Send = Callable[[str], None]  # given the alert as JSON; raises Refusal
_TIMEOUT = 30


def _execute(command: tuple[str, ...], body: str) -> None:
    """Its output is not kept: a failing curl prints its address."""
    quiet = subprocess.DEVNULL
    try:
        done = subprocess.run(
            command, input=f"{body}\n".encode(), stdout=quiet, stderr=quiet, timeout=_TIMEOUT, start_new_session=True
        )
    except subprocess.TimeoutExpired:
        raise Refusal(f"it did not finish in {_TIMEOUT} s") from None
    except OSError as error:
        raise Refusal(f"it could not be run: {reason(error)}") from None
    if done.returncode:
        raise Refusal(f"it exited {done.returncode}")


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
        tone = apprise.NotifyType.SUCCESS if alert["event"] == "recovered" else apprise.NotifyType.FAILURE
        if not service.notify(alert["text"], alert["title"], tone, body_format=apprise.NotifyFormat.TEXT):
            raise Refusal("the service did not accept it")

    return send


def channels(settings: AlertSettings) -> dict[str, Send]:
    """Raises Refusal for one that could never work."""
    found: dict[str, Send] = {"alerts.exec": partial(_execute, settings.exec)} if settings.exec else {}
    names = {f"alerts.notify[{number}]": address for number, address in enumerate(settings.notify, 1)}
    return found | {name: _notifier(name, address) for name, address in names.items()}
