"""The client's side of a session's mailbox: it watches one path, and a file that appears there starts a turn.

These hooks run in every session, so this imports next to nothing.
"""

import json
import os
import sys
from contextlib import suppress

from console.host.small_files import read_object, write_json
from console.loop.hook_table import REWAKE, HookCall
from console.sources.claude.folders import mailbox_path, record_path

_MARK = ".mark"
_LEFT_BEHIND = 600  # seconds after which a message's sender must have been killed


def _session(call: HookCall) -> str:
    """Empty if it can have no mailbox, as under `claude -p`."""
    session = str(call.payload.get("session_id"))
    if call.headless or not call.root or not session.replace("-", "").isalnum():
        return ""
    return session


def watch(call: HookCall) -> None:
    """Asks the client to watch the mailbox. It forgets that at each new session, and when the agent changes folder."""
    session = _session(call)
    if not session:
        return
    folder = os.path.dirname(mailbox_path(call.root, session, ""))
    os.makedirs(folder, 0o700, exist_ok=True)
    token = f"{call.client}x{_mark_of(folder)}"
    path = mailbox_path(call.root, session, token)
    print(json.dumps({"hookSpecificOutput": {"hookEventName": call.payload["hook_event_name"], "watchPaths": [path]}}))
    _record(call, session, token)
    for entry in os.scandir(folder):
        if entry.name != _MARK and call.now - entry.stat().st_mtime > _LEFT_BEHIND:
            os.unlink(entry.path)


def _mark_of(folder: str) -> str:
    """A client goes deaf once the folder has been removed, and listens again only when it is given a new path.

    The hook may be installed twice, as for a user and a project. Both runs must name the same path.
    """
    with suppress(FileExistsError):
        os.symlink(os.urandom(8).hex(), f"{folder}/{_MARK}")  # a link is made whole, and only once
    return os.readlink(f"{folder}/{_MARK}")


def _record(call: HookCall, session: str, token: str) -> None:
    """A sender finds the token in the record of the client's start."""
    path = record_path(call.root, session)
    start = read_object(path)
    if start and start.get("pid") == call.client:
        write_json(path, start | {"mailbox": token}, os.path.getmtime(path))


def deliver(call: HookCall) -> int | None:
    """It also runs when the file goes, and for any file that another hook watches."""
    session = _session(call)
    path = str(call.payload.get("file_path"))
    if not session or path != mailbox_path(call.root, session, path.rpartition(".")[2]):
        return None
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
