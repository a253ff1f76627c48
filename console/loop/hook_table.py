"""The Claude Code hooks that we install, and the function that answers each.

They run in every session, so this module imports next to nothing, and a function's module loads only at its event.
"""

import os
from collections.abc import Callable

from console.sources.claude.folders import root_of_transcript

REWAKE = 2  # the exit code with which an `asyncRewake` hook starts a turn. Its standard error is the message


class HookCall:
    """One run of a hook."""

    def __init__(self, payload: dict[str, object], now: float, find_home: Callable[[], str], *, named: bool) -> None:
        self.payload = payload
        self.now = now
        self.root = root_of_transcript(str(payload.get("transcript_path")))
        pid = os.environ.get("CLAUDE_PID", "")
        self.client = int(pid) if pid.isdecimal() else None  # its pid
        self.headless = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")  # `claude -p`, or the SDK
        self.find_home = find_home  # it may give up root, and the environment with it
        self.home_is_named = named


class Row:
    """`answer` is "module:function". It takes a HookCall, may print, and returns the exit code, or None for 0.

    `keys` go into the hook's entry in the settings. An event has one entry, whose one process runs its rows in order,
    so at most one of them may print.
    """

    def __init__(self, event: str, answer: str, **keys: object) -> None:
        self.event = event
        self.answer = answer
        self.keys = keys


# The rows that call `find_home` come last, so that the others run as the client's own user.
HOOKS = (
    Row("PermissionRequest", "console.loop.permission:hold", timeout=21 * 24 * 3600),  # as long as a dialog may wait
    Row("SessionStart", "console.loop.mailbox:watch"),
    Row("CwdChanged", "console.loop.mailbox:watch"),
    Row("FileChanged", "console.loop.mailbox:deliver", asyncRewake=True),
    Row("SessionStart", "console.loop.hooks:answer"),
    Row("UserPromptSubmit", "console.loop.hooks:answer"),
    Row("Stop", "console.loop.hooks:answer"),
)


def keys_by_event() -> dict[str, dict[str, object]]:
    """Each event that we hook, with what its entry in the settings has besides the command."""
    events: dict[str, dict[str, object]] = {}
    for row in HOOKS:
        events.setdefault(row.event, {"timeout": 10}).update(row.keys)
    return events
