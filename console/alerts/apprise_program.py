"""A program that sends one message through Apprise. It comes as JSON on stdin, since an address may hold a token.

It is run by its path, and imports nothing of ours.
"""

import json
import signal
import sys

REJECTED = 3  # the exit code
LONGEST_LIFE = 35  # in case the watcher that would end it has gone


def main() -> int:
    signal.alarm(LONGEST_LIFE)
    import apprise

    message = json.load(sys.stdin)
    services = apprise.Apprise(message["address"])
    for service in services:
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # markup may yet make a fitted text too long
            service.overflow_mode = apprise.OverflowMode.TRUNCATE
    tones = {"recovered": apprise.NotifyType.SUCCESS, "report": apprise.NotifyType.INFO}
    tone = tones.get(message["event"], apprise.NotifyType.FAILURE)
    if services.notify(message["text"], message["title"], tone, body_format=apprise.NotifyFormat.TEXT):
        return 0
    return REJECTED


if __name__ == "__main__":
    sys.exit(main())
