"""What we keep: changes of verdict, actions, each agent's memory, and the markers of ended loops."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, TypeVar

import msgspec

from console.journal.database import Database, Layout
from console.judge.alerting.alerts import is_same_death
from console.model.action import SavedFile
from console.model.base import Refusal
from console.model.encoding import as_json
from console.model.history import Entry
from console.model.memory import Memory
from console.model.status import AgentStatus
from console.model.text import masked, storable
from console.model.verdict import State

MOST_EVENTS = 10_000  # of each sort that `_OLD_EVENTS` tells apart
TRIM_EVERY = 500  # rows
MOST_AGENTS = 5_000
MARKERS_EACH = 5
OVERLAP = 30  # how much later than another process one may get to log what it saw at the same time
MARKER_BYTES = 32 << 20
_SCHEMA = """
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY, agent TEXT NOT NULL, name TEXT NOT NULL, at REAL NOT NULL, state TEXT NOT NULL,
    cause TEXT NOT NULL, since REAL, notable INTEGER NOT NULL, text TEXT NOT NULL,
    UNIQUE (agent, state, cause, since));
CREATE INDEX IF NOT EXISTS events_by_agent ON events (agent, id);
CREATE INDEX IF NOT EXISTS events_by_time ON events (notable, at);
CREATE TABLE IF NOT EXISTS memory (agent TEXT PRIMARY KEY, at REAL NOT NULL, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS markers (id INTEGER PRIMARY KEY, agent TEXT NOT NULL, restored INTEGER, files BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value BLOB NOT NULL);
"""
_COLUMNS = {
    "events": "id, agent, name, at, state, cause, since, notable, text",
    "memory": "agent, at, value",
    "markers": "id, agent, restored, files",
    "notes": "name, value",
}
_LAYOUT = Layout("journal", 1, _SCHEMA, _COLUMNS)
_INSERT = "INSERT OR IGNORE INTO events (agent, name, at, state, cause, since, notable, text) VALUES (?,?,?,?,?,?,?,?)"
_AS_OF = "as-of:"  # with an agent's key, names the note of who saw its newest logged verdict, and when
_PASSER_BY = ""  # as the writer in that note: a command that looks once, and so will not log what comes next
_ROUTINE = {state.value for state in State if state.rank > State.LATE.rank}
_ENDED = f"('{State.OFF}', '{State.STOPPING}')"
_TROUBLED = str(tuple(state.value for state in State if state.troubled))
# Rows of one sort never push out those of another. The verdict that follows an end or a trouble is kept with it,
# since it says how long that lasted.
_OLD_EVENTS = f"""
WITH with_previous AS (
    SELECT id, at, state, cause, notable, lag(state) OVER (PARTITION BY agent, state = '' ORDER BY id) AS previous
    FROM events
), sorted AS (
    SELECT id, at, CASE
        WHEN state IN {_ENDED} OR previous IN {_ENDED} OR (state = '' AND cause IN ('end', 'undo')) THEN 'ends'
        WHEN state IN {_TROUBLED} OR previous IN {_TROUBLED} OR cause = 'auto_revive' THEN 'troubles'
        WHEN notable THEN 'notable'
        ELSE 'routine'
    END AS sort FROM with_previous
)
SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY sort ORDER BY at DESC, id DESC) AS age FROM sorted)
WHERE age > ?
"""

_masked_once = lru_cache(1024)(masked)  # most rows repeat a few summaries

T = TypeVar("T")


class Version(NamedTuple):
    file: int
    our_writes: int
    others_writes: int


def _decode(data: bytes, kind: type[T], default: T) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, TypeError):
        return default


def _kept(text: str) -> str:
    return masked(storable(text))[:2000]


def _entry(at: float, key: str, name: str, state: str, text: str, cause: str = "", since: float | None = None) -> Entry:
    """An earlier release may have written the row, and masked less."""
    return Entry(at, key, name, state, _masked_once(text), cause, since)


def _trim(db: sqlite3.Connection) -> None:
    db.execute(f"DELETE FROM events WHERE id IN ({_OLD_EVENTS})", (MOST_EVENTS,))
    old = "SELECT agent FROM memory ORDER BY at DESC LIMIT -1 OFFSET ?"
    db.execute(f"DELETE FROM memory WHERE agent IN ({old})", (MOST_AGENTS,))
    in_use = "SELECT ?1 || agent FROM events"
    db.execute(f"DELETE FROM notes WHERE name LIKE ?1 || '%' AND name NOT IN ({in_use})", (_AS_OF,))


class _Logged(NamedTuple):
    """A verdict as the journal has it."""

    state: str = ""
    cause: str = ""
    since: float | None = None
    at: float = 0


def _last_verdict(db: sqlite3.Connection, key: str) -> _Logged:
    query = "SELECT state, cause, since, at FROM events WHERE agent = ? AND state != '' ORDER BY id DESC LIMIT 1"
    return _Logged(*db.execute(query, (key,)).fetchone() or ())


def _is_logged(status: AgentStatus, last: _Logged) -> bool:
    """Whether its verdict is only the last one going on."""
    verdict = status.verdict
    is_alike = (last.state, last.cause) == (verdict.state, verdict.cause or "")
    goes_on = verdict.since == last.since or (last.since is None and (verdict.since or 0) <= last.at)
    if is_alike and (goes_on or not verdict.state.needs_person):
        return True
    return last.state == State.DEAD and is_same_death(status, last.since, last.cause)


def _verdict_row(status: AgentStatus, last: _Logged, now: float, *, is_back: bool) -> tuple[object, ...]:
    """`is_back` says that this very verdict was logged before, and then another."""
    verdict = status.verdict
    is_trouble = verdict.state not in _ROUTINE
    recovered = last.state not in ("", *_ROUTINE) and not is_trouble
    text = verdict.summary
    if recovered or (is_back and is_trouble):
        text = f"{verdict.state} again: {text}"
    since = None if is_back else verdict.since  # the table holds each dated verdict only once
    at = now
    if since and not recovered:
        at = min(max(since, last.at), now)
    notable = recovered or is_trouble
    return status.key, storable(status.name), at, verdict.state, verdict.cause or "", since, notable, _kept(text)


class Journal(Database):
    """Every call may block. Reading never raises; a write raises Refusal, or returns False, when it was not kept."""

    def __init__(self, path: str | None) -> None:
        super().__init__(path, _LAYOUT)
        self._written = 0
        self._writer = os.urandom(8).hex()

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with suppress(Refusal), self.transaction(write=False) as db:
            return db.execute(query, values).fetchall()
        return []

    def version(self, *, ours: bool = True) -> Version:
        """Changes when another process writes, and with `ours` when this one logs something."""
        data_version = self.data_version()  # first, since it may open the file anew
        return Version(self._openings if self.durable else 0, self._written if ours else 0, data_version)

    def memories(self) -> dict[str, Memory] | None:
        with suppress(Refusal), self.transaction(write=False) as db:
            return {
                key: _decode(value, Memory, Memory()) for key, value in db.execute("SELECT agent, value FROM memory")
            }
        return None

    def amend(self, key: str, change: Callable[[Memory], Memory], now: float) -> Memory:
        with self.transaction() as db:
            row = db.execute("SELECT value FROM memory WHERE agent = ?", (key,)).fetchone()
            memory = change(_decode(row[0], Memory, Memory()) if row else Memory())
            db.execute("REPLACE INTO memory VALUES (?, ?, ?)", (key, now, as_json(memory)))
        return memory

    def forget(self, key: str) -> None:
        with self.transaction() as db:
            db.execute("DELETE FROM memory WHERE agent = ?", (key,))

    def sign_as_a_passer_by(self) -> None:
        self._writer = _PASSER_BY

    def looks_of_passers_by(self) -> dict[str, float]:
        """The agents whose newest verdict was logged by a command that looks only once, and when it looked."""
        notes = self.notes_beginning(_AS_OF, tuple[str, float], (_PASSER_BY, 0.0))
        return {name.removeprefix(_AS_OF): at for name, (writer, at) in notes.items() if writer == _PASSER_BY}

    def log_verdicts(
        self, statuses: Iterable[AgentStatus], now: float, newest: Mapping[str, AgentStatus]
    ) -> dict[str, float]:
        """`newest` has each agent's latest status. It is read only once we have the lock, which may take a while.

        A verdict is left out if another process has logged a later one. Returns, by agent, when those were seen.
        """
        overtaken = {}
        with self.transaction() as db:
            for status in statuses:
                their_look = self._look_of_another(db, status.key)
                if 0 < their_look - (status.as_of or now) < OVERLAP:
                    overtaken[status.key] = their_look
                else:
                    self._log_verdict(db, status, now, is_current=newest.get(status.key, status) is status)
        return overtaken

    def _look_of_another(self, db: sqlite3.Connection, key: str) -> float:
        """When the agent's newest logged verdict was seen; 0 if we logged it, since our own come in order."""
        row = db.execute("SELECT value FROM notes WHERE name = ?", (_AS_OF + key,)).fetchone()
        writer, as_of = _decode(row[0], tuple[str, float], ("", 0.0)) if row else ("", 0.0)
        is_ours = writer == self._writer and writer != _PASSER_BY
        return 0 if is_ours else as_of

    def _log_verdict(self, db: sqlite3.Connection, status: AgentStatus, now: float, *, is_current: bool) -> None:
        """Several processes log the same changes, so a verdict is kept once, unless it has come back after another."""
        verdict = status.verdict
        last = _last_verdict(db, status.key)
        if _is_logged(status, last):
            return
        identity = (status.key, verdict.state, verdict.cause or "", verdict.since)
        query = "SELECT 1 FROM events WHERE agent = ? AND state = ? AND cause = ? AND since = ?"
        is_back = bool(db.execute(query, identity).fetchone())
        if is_back and not is_current:
            return
        self._insert(db, _verdict_row(status, last, now, is_back=is_back))
        look = (self._writer, status.as_of or now)
        db.execute("REPLACE INTO notes VALUES (?, ?)", (_AS_OF + status.key, as_json(look)))

    def log(self, key: str, name: str, now: float, text: str, *, action: str = "") -> bool:
        """Something that a person should be able to look up. `action` names one that was carried out, as its cause."""
        with suppress(Refusal):
            with self.transaction() as db:
                self._insert(db, (key, storable(name), now, "", action, None, True, _kept(text)))
            return True
        return False

    def _insert(self, db: sqlite3.Connection, event: tuple[object, ...]) -> None:
        number = db.execute(_INSERT, event).lastrowid
        self._written += 1
        if number and number % TRIM_EVERY == 0:
            _trim(db)

    def entries(
        self, limit: int, *, routine: bool = False, since: float = 0, homes: list[str] | None = None
    ) -> list[Entry]:
        """Newest first."""
        where = ["at > ?"] if routine else ["at > ?", "notable = 1"]
        home = "substr(agent, 1, instr(agent || '#', '#') - 1)"  # a member's key is its home's, then `#` and its name
        wanted = {each.partition("#")[0] for each in homes or ()}
        where += [f"(? OR {home} IN (SELECT value FROM json_each(?)))"]
        query = f"SELECT at, agent, name, state, text FROM events WHERE {' AND '.join(where)} ORDER BY at DESC, id DESC"
        return [
            _entry(*row)
            for row in self._rows(f"{query} LIMIT ?", since, not wanted, msgspec.json.encode(wanted).decode(), limit)
        ]

    def entries_of(self, key: str, since: float) -> list[Entry]:
        """One agent's, in the order written, from the verdict that stood at that time."""
        standing = "SELECT coalesce(max(id), 0) FROM events WHERE agent = ?1 AND state != '' AND at < ?2"
        columns = "at, agent, name, state, text, cause, since"
        query = f"SELECT {columns} FROM events WHERE agent = ?1 AND (at >= ?2 OR id = ({standing})) ORDER BY id"
        return [_entry(*row) for row in self._rows(query, key, since)]

    def claim_note(self, name: str, keys: Iterable[str], moment: float) -> bool:
        """Notes that moment for these agents, unless one already has it. Of two processes that try, one succeeds."""
        with self.transaction(sync=True) as db:
            row = db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
            noted = _decode(row[0], dict[str, float], {}) if row else {}
            noted = {key: at for key, at in noted.items() if at == moment}
            claimed = dict.fromkeys(map(storable, keys), moment)
            if not noted.keys().isdisjoint(claimed):
                return False
            db.execute("REPLACE INTO notes VALUES (?, ?)", (name, as_json(noted | claimed)))
        return True

    def save_markers(self, key: str, files: tuple[SavedFile, ...]) -> int:
        """Call before the files are removed. Returns the copy's id."""
        if not self.durable:
            raise Refusal(f"an end could not be undone, because {self.trouble or 'there is no journal'}")
        with self.transaction(sync=True) as db:
            saved = db.execute("INSERT INTO markers (agent, files) VALUES (?, ?)", (key, msgspec.json.encode(files)))
            old = "SELECT id FROM markers WHERE agent = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
            db.execute(f"DELETE FROM markers WHERE id IN ({old})", (key, MARKERS_EACH))
            sizes = "SELECT id, sum(length(files)) OVER (ORDER BY id DESC) AS total FROM markers"
            db.execute(f"DELETE FROM markers WHERE id IN (SELECT id FROM ({sizes}) WHERE total > ?)", (MARKER_BYTES,))
        return saved.lastrowid or 0

    def saved_markers(self, key: str) -> tuple[int, tuple[SavedFile, ...]] | None:
        """The newest copy, unless it has been put back."""
        for number, restored, files in self._rows(
            "SELECT id, restored, files FROM markers WHERE agent = ? ORDER BY id DESC LIMIT 1", key
        ):
            if not restored:
                return number, _decode(files, tuple[SavedFile, ...], ())
        return None

    def settle_markers(self, number: int, *, restored: bool) -> None:
        """The copy was put back, or it is not needed because the end was refused."""
        with suppress(Refusal), self.transaction() as db:
            db.execute(
                "UPDATE markers SET restored = 1 WHERE id = ?" if restored else "DELETE FROM markers WHERE id = ?",
                (number,),
            )

    def note(self, name: str, kind: type[T], default: T) -> T:
        rows = self._rows("SELECT value FROM notes WHERE name = ?", name)
        return _decode(rows[0][0], kind, default) if rows else default

    def notes_beginning(self, prefix: str, kind: type[T], default: T) -> dict[str, T]:
        rows = self._rows("SELECT name, value FROM notes WHERE instr(name, ?) = 1", prefix)
        return {name: _decode(value, kind, default) for name, value in rows}

    def drop_notes(self, names: Iterable[str]) -> None:
        with self.transaction() as db:
            db.executemany("DELETE FROM notes WHERE name = ?", [(name,) for name in names])

    def keep_notes(self, notes: Mapping[str, object]) -> bool:
        """All of them, or none."""
        with suppress(Refusal):
            with self.transaction() as db:
                db.executemany("REPLACE INTO notes VALUES (?, ?)", [(name, as_json(v)) for name, v in notes.items()])
            return True
        return False
