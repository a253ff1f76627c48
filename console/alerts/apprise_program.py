"""A program that sends one alert through Apprise, which is large, and so is loaded in no other process.

It is given JSON on stdin, since an address may hold a token. With no `alert` in that, it only checks the `address`.
"""

import json
import logging
import re
import signal
import sys
from functools import partial
from typing import Any

from console.alerts.fitting import Room, fitted

REJECTED = 3  # exit codes
UNKNOWN_ADDRESS = 4
UNREACHABLE = 5
FORBIDDEN = 6
NOT_FOUND = 7
LONGEST_LIFE = 35  # in case the watcher that would end it has gone
# Apprise gives the cause of a failure only in its log, which may also hold the address.
_CAUSES = {r"connection error": UNREACHABLE, r"error=40[13]\b": FORBIDDEN, r"error=404\b": NOT_FOUND}


def main() -> int:
    signal.alarm(LONGEST_LIFE)
    import apprise

    message = json.load(sys.stdin)
    services = apprise.Apprise()
    address = message["address"]
    if not (services.add(address) or services.add(_as_webhook(address))):
        return UNKNOWN_ADDRESS
    alert = message.get("alert")
    if alert is None:
        return 0
    title, text = _fitted_to(services, alert)
    for service in services:
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # markup may yet make a fitted text too long
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
    tones = {"recovered": apprise.NotifyType.SUCCESS, "report": apprise.NotifyType.INFO}
    tone = tones.get(alert["event"], apprise.NotifyType.FAILURE)
    with apprise.LogCapture(level=logging.WARNING) as log:  # type: ignore[no-untyped-call]
        if services.notify(text, title, tone, body_format=apprise.NotifyFormat.TEXT):
            return 0
        return _cause_in(log.getvalue())


def _as_webhook(address: str) -> str:
    """Apprise's way to write a web address that takes JSON. It passes on only the parameters that begin with a dash."""
    if not address.startswith(("http://", "https://")):
        return address
    place, _, query = address.replace("http", "json", 1).partition("?")
    parameters = "&".join(f"-{each}" for each in query.split("&") if each)
    return f"{place}?{parameters}".removesuffix("?")


def _cause_in(log: str) -> int:
    for pattern, cause in _CAUSES.items():
        if re.search(pattern, log, re.IGNORECASE):
            return cause
    return REJECTED


def _fitted_to(services: Any, alert: dict[str, Any]) -> tuple[str, str]:
    """The title and the text. An address may ask for a long text to be split instead."""
    rooms = [_room_of(each) for each in services if each.overflow_mode != "split" and each.body_maxlen > 0]
    if not rooms:
        return alert["title"], alert["text"]
    return fitted(alert, min(rooms, key=lambda room: room.body))


def _room_of(service: Any) -> Room:
    from apprise import NotifyFormat
    from apprise.conversion import convert_between

    return Room(
        body=service.body_maxlen,
        title=service.title_maxlen,
        title_counts=service.overflow_amalgamate_title,
        lines=service.body_max_line_count,
        markup=partial(convert_between, NotifyFormat.TEXT, _format_sent(service.notify_format)),
    )


def _format_sent(formats: Any) -> Any:
    """A service names one format or several, and of several it is sent plain text if it can be."""
    if isinstance(formats, str):
        return formats
    return "text" if "text" in formats else formats[0]


if __name__ == "__main__":
    sys.exit(main())
