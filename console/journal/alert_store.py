"""The file that watchers share: who they are, who answers for which agent, and what is open and unsent.

It is apart from the journal, so that a journal which is locked or lost costs no alert.
"""

import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

import msgspec

from console.host.processes import Processes
from console.journal.database import Database, Layout
from console.model.alerts import Claim, PendingAlert, SharedAlerts, WatcherStatus
from console.model.encoding import as_json
from console.model.text import storable

LEASE = 10  # how long a watcher's claims stand unless it renews them
_TABLES = ("watchers", "claims", "unsent")
_LAYOUT = Layout(
    title="alert store",
    version=1,
    schema="".join(f"CREATE TABLE IF NOT EXISTS {table} (name TEXT PRIMARY KEY, value BLOB);" for table in _TABLES),
    columns=dict.fromkeys(_TABLES, "name, value"),
    patience=1,
)

T = TypeVar("T")


def store_path(state_folder: str) -> str:
    return f"{state_folder}/alerts.db"


def is_live(watcher: WatcherStatus, processes: Processes) -> bool:
    return 0 <= time.monotonic() - watcher.renewed < LEASE and processes.start(watcher.pid) == watcher.start


class AlertStore(Database):
    """Every call may block, and raises Refusal if the file fails."""

    def __init__(self, state_folder: str) -> None:
        super().__init__(store_path(state_folder), _LAYOUT)

    def read(self) -> SharedAlerts:
        with self.transaction(write=False) as db:
            return _read(db)

    def update(self, change: Callable[[SharedAlerts], tuple[SharedAlerts, T]], *, sync: bool = False) -> T:
        """`change` returns what is to be stored, and a result. No other process writes in between."""
        with self.transaction(sync=sync) as db:
            before = _read(db)
            after, result = change(before)
            _write(db, "watchers", before.watchers, after.watchers)
            _write(db, "claims", before.claims, after.claims)
            _write(db, "unsent", before.unsent, after.unsent)
        return result


def _read(db: sqlite3.Connection) -> SharedAlerts:
    return SharedAlerts(
        watchers=_rows(db, "watchers", WatcherStatus),
        claims=_rows(db, "claims", Claim),
        unsent=_rows(db, "unsent", tuple[PendingAlert, ...]),
    )


def _rows(db: sqlite3.Connection, table: str, kind: type[T]) -> dict[str, T]:
    """A damaged row costs no other."""
    found = {}
    for name, value in db.execute(f"SELECT name, value FROM {table}"):
        with suppress(msgspec.DecodeError, UnicodeDecodeError, TypeError):
            found[name] = msgspec.json.decode(value, type=kind)
    return found


def _write(db: sqlite3.Connection, table: str, before: Mapping[str, object], after: Mapping[str, object]) -> None:
    gone = [(name,) for name in before if name not in after]
    changed = [(storable(name), as_json(value)) for name, value in after.items() if before.get(name) != value]
    db.executemany(f"DELETE FROM {table} WHERE name = ?", gone)
    db.executemany(f"REPLACE INTO {table} VALUES (?, ?)", changed)
