"""The tap on Claude Code's status-line input. It runs at every redraw, so it imports next to nothing."""

import json
import os
import sys
import time
from contextlib import suppress
from typing import Any

from console.sources.claude.quota_file import QUOTA_FILE, WINDOWS, client_folder

_MOST_SESSIONS = 50
_HOUR = 3600


def tap() -> None:
    """Passes its input on untouched, for the user's own status line, and then keeps any quota that it states."""
    data = sys.stdin.buffer.read()
    with suppress(OSError), open(sys.stdout.fileno(), "wb") as output:
        output.write(data)
    with suppress(Exception):  # a fault of ours must not cost them their status line
        keep(json.loads(data), time.time())


def keep(payload: dict[str, Any], now: float) -> None:
    stated = payload.get("rate_limits") or {}
    windows = {name: stated[name] for name in WINDOWS if stated.get(name)}
    if not windows:
        return
    path = f"{client_folder()}/{QUOTA_FILE}"
    readings, sessions = _stored(path)
    session = str(payload.get("session_id"))
    heard = windows | {"api_ms": (payload.get("cost") or {}).get("total_api_duration_ms")}
    before = sessions.pop(session, None)
    # A redraw repeats what the session's last reply said, however long ago that was.
    if before and heard.items() <= before.items():
        return
    if before or not (readings and _is_behind(windows, readings[-1])):
        readings = [*_thinned(readings, now), windows | {"at": now}]
    sessions = dict([*sessions.items(), (session, heard)][-_MOST_SESSIONS:])
    temporary = f"{path}.{os.getpid()}.tmp"
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            json.dump({"readings": readings, "sessions": sessions}, file)
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def _stored(path: str) -> tuple[list[dict[str, Any]], dict[str, dict[str, Any]]]:
    """A damaged file is begun afresh."""
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
        return [each | {"at": float(each["at"])} for each in stored["readings"]], dict(stored["sessions"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return [], {}


def _is_behind(windows: dict[str, Any], newest: dict[str, Any]) -> bool:
    """Whether another session has already told of more use in the same window."""
    return any(
        window["resets_at"] == newest[name]["resets_at"] and window["used_percentage"] < newest[name]["used_percentage"]
        for name, window in windows.items()
        if name in newest
    )


def _thinned(readings: list[dict[str, Any]], now: float) -> list[dict[str, Any]]:
    """Enough to tell a pace by: one for each five minutes of the last hour, and one an hour for two days."""
    kept: dict[tuple[int, float], dict[str, Any]] = {}
    for reading in readings:
        age = now - reading["at"]
        step = 300 if age < _HOUR else _HOUR
        if 0 <= age < 48 * _HOUR:
            kept.setdefault((step, reading["at"] // step), reading)
    return list(kept.values())
