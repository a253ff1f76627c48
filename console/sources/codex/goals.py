"""Codex's database of goals.

Even a read-only connection takes locks, and makes -shm and -wal files. So SQLite only ever opens a private copy.
"""

import os
import re
from contextlib import closing
from typing import Any

from console.host.files import MEGABYTE, Found, Look, as_int, failure, read, reason
from console.model.base import Refusal, Status
from console.model.codex import CodexGoal, GoalStatus
from console.model.text import paragraphs, safe_line
from console.model.times import as_time

FILE = "goals_1.sqlite"
Goals = dict[str, CodexGoal]  # by thread

_ANY_VERSION = re.compile(r"goals_(\d{1,9})\.sqlite")
_PARTS = ("", "-wal", "-journal")
_LARGEST = 256 * MEGABYTE
_WAL_HEADER = 32  # it changes when the log starts over
_TRIES = 5
_TICK = 0.1  # a file that was written this lately can change again, and keep its time
_SETTING_UP = 10
_COLUMNS = "thread_id, status, objective, created_at_ms, updated_at_ms, tokens_used, token_budget"
_DEFERRALS = "thread_goal_continuation_deferrals"  # a fork's copy of a goal, which waits for a first message
_NEWER = "it is from a newer Codex than we know; upgrade engram-console"


def _stamp(path: str) -> tuple[float, int, int, int]:
    try:
        info = os.stat(path)
    except FileNotFoundError:
        return 0, 0, 0, 0
    return info.st_mtime, info.st_ctime_ns, info.st_size, info.st_ino


def _bytes_of(path: str) -> bytes:
    found = read(path, bytes, _LARGEST)
    if found.status in (Status.INVALID, Status.UNREADABLE):
        raise Refusal(found.why)
    return found.value or b""


def _log_header(path: str) -> bytes:
    if not os.path.isfile(f"{path}-wal"):
        return b""
    with open(f"{path}-wal", "rb") as log:
        return log.read(_WAL_HEADER)


def _snapshot(path: str) -> dict[str, bytes]:
    """A log may grow while we read it, since SQLite drops an unfinished end. A checkpoint spoils the copy."""
    for _ in range(_TRIES):
        before = (_stamp(path), _log_header(path))
        parts = {part: _bytes_of(path + part) for part in _PARTS}
        if before == (_stamp(path), _log_header(path)):
            return parts
    raise Refusal("it keeps changing while we read it")


def _rows(parts: dict[str, bytes]) -> list[Any] | None:
    """None if it has no table of goals."""
    import sqlite3
    import tempfile

    with tempfile.TemporaryDirectory(prefix="engram-console-") as folder:
        for part, data in parts.items():
            with open(f"{folder}/{FILE}{part}", "wb") as file:
                file.write(data)
        try:
            with closing(sqlite3.connect(f"{folder}/{FILE}")) as copy:
                copy.text_factory = lambda data: data.decode(errors="replace")
                copy.execute("PRAGMA synchronous = OFF")
                if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
                    raise Refusal("it is corrupt")
                tables = {name for (name,) in copy.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
                if "thread_goals" not in tables:
                    return None
                begun = f"WHERE thread_id NOT IN (SELECT thread_id FROM {_DEFERRALS})" if _DEFERRALS in tables else ""
                return copy.execute(f"SELECT {_COLUMNS} FROM thread_goals {begun}").fetchall()
        except sqlite3.Error as error:
            is_newer = error.sqlite_errorcode == sqlite3.SQLITE_ERROR
            raise Refusal(f"{_NEWER if is_newer else 'it is corrupt'} ({reason(error)})") from None


def _status(word: object) -> GoalStatus:
    try:
        return GoalStatus(str(word))
    except ValueError:
        return GoalStatus.UNRECOGNISED


def _time(milliseconds: object) -> float:
    return as_time((as_int(milliseconds) or 0) / 1000) or 0


def _goals(path: str, rows: list[Any]) -> Goals:
    goals = {}
    for thread, status, objective, created, updated, tokens_used, token_budget in rows:
        goals[safe_line(str(thread), 128)] = CodexGoal(
            path,
            _status(status),
            paragraphs(objective, 2000),
            _time(created),
            _time(updated),
            as_int(tokens_used) or 0,
            as_int(token_budget),
        )
    return goals


class GoalsDatabase:
    """It is copied again only when it has changed."""

    def __init__(self) -> None:
        self._stamps: object = None
        self._found: Found[Goals] = Found(Status.ABSENT)

    def read(self, look: Look, folder: str) -> Found[Goals]:
        names = look.names(folder, "goals_")
        if names.value is None:
            return Found(names.status, why=names.why)
        versions = [int(match[1]) for match in map(_ANY_VERSION.fullmatch, names.value) if match]
        if max(versions, default=1) > 1:
            return Found(Status.INVALID, why=f"goals_{max(versions)}.sqlite has replaced it: {_NEWER}")
        if FILE not in names.value:
            return Found(Status.ABSENT)
        try:
            return self._read_if_changed(look, f"{folder}/{FILE}")
        except OSError as error:
            failure(error)
            return Found(Status.UNREADABLE, why=reason(error))
        except Refusal as error:
            return Found(Status.INVALID, why=str(error))

    def _read_if_changed(self, look: Look, path: str) -> Found[Goals]:
        stamps = [_stamp(path + part) for part in _PARTS]
        if stamps == self._stamps:
            return self._found
        age = abs(look.now - max(written for written, *_ in stamps))
        rows = _rows(_snapshot(path))
        if rows is None and age > _SETTING_UP:
            raise Refusal("it has no table of goals, so it is damaged or from a newer Codex than we know")
        if rows is None:
            look.expire_in(1)
            return Found(Status.ABSENT)
        self._found = Found(Status.PRESENT, _goals(path, rows))
        self._stamps = stamps if age > _TICK else None
        return self._found
