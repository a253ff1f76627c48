"""The client's side of a session's mailbox: it watches one path, and a file that appears there starts a turn.

These hooks run in every session, so this imports next to nothing.
"""

import json
import os
import sys

from console.host.small_files import read_object, write_json
from console.loop.hook_table import REWAKE, HookCall
from console.sources.claude.mailbox_file import mailbox_path
from console.sources.claude.sessions.start import record_path

_LEFT_BEHIND = 600  # seconds after which a message's sender must have been killed


def _place(call: HookCall) -> tuple[str, str, int] | None:
    """The client's folder, its session and its pid. None for `claude -p`, which has no mailbox."""
    root, found, _ = str(call.payload.get("transcript_path")).rpartition("/projects/")
    session = str(call.payload.get("session_id"))
    pid = os.environ.get("CLAUDE_PID", "")
    if call.headless or not (found and pid.isdecimal() and session.replace("-", "").isalnum()):
        return None
    return root, session, int(pid)


def watch(call: HookCall) -> None:
    """Asks the client to watch the mailbox. It forgets that at each new session, and when the agent changes folder."""
    place = _place(call)
    if place is None:
        return
    path = mailbox_path(*place)
    folder = os.path.dirname(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    print(json.dumps({"hookSpecificOutput": {"hookEventName": call.payload["hook_event_name"], "watchPaths": [path]}}))
    _record(*place)
    for entry in os.scandir(folder):
        if call.now - entry.stat().st_mtime > _LEFT_BEHIND:
            os.unlink(entry.path)


def _record(root: str, session: str, pid: int) -> None:
    """In the record of this client's start, so that a sender knows of the mailbox, and nothing more is left behind."""
    path = record_path(root, session)
    start = read_object(path)
    if start.get("pid") == pid and not start.get("has_mailbox"):
        write_json(path, start | {"has_mailbox": True}, os.path.getmtime(path))


def deliver(call: HookCall) -> int | None:
    """It also runs when the file goes, and for any file that another hook watches."""
    place = _place(call)
    if place is None or call.payload.get("file_path") != mailbox_path(*place):
        return None
    path = mailbox_path(*place)
    taken = f"{path}.taken.{os.getpid()}"
    try:
        os.rename(path, taken)  # the sender withdraws by removing it, so only one of us can succeed
    except FileNotFoundError:
        return None
    letter = read_object(taken)
    os.unlink(taken)
    text = letter.get("text")
    expires = letter.get("expires")
    if not isinstance(text, str) or not isinstance(expires, float) or call.now > expires:
        return None
    sys.stderr.buffer.write(text.encode(errors="replace"))
    sys.stderr.buffer.flush()
    return REWAKE
