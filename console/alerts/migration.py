"""Moves the open and unsent alerts that earlier releases stored into the alert store.

The first release kept them in the journal, in a note for each home. The second kept a file for each watcher.
"""

import json
import os
from contextlib import closing, suppress
from functools import partial
from glob import escape, glob

import msgspec
from msgspec.structs import replace

from console.host.files import read
from console.journal.alert_store import AlertStore
from console.journal.journal import Journal
from console.model.alerts import AlertState, Claim, PendingAlert, SharedAlerts
from console.model.base import Frozen
from console.model.masking import masked_throughout

_NOBODY = ""  # as a watcher's name
_HOME_NOTE = "alerts:"
_LARGEST = 256 << 20


class _WatcherFile(Frozen, frozen=True):
    terms: dict[str, int] = {}  # by agent; the file with the highest has its newest state
    state: AlertState = AlertState()
    imported: frozenset[str] = frozenset()  # the homes whose notes in the journal it has superseded


def migrate(state_folder: str, store: AlertStore, now: float) -> None:
    """The old copies are removed only once the store has them on disk."""
    files = _watcher_files(state_folder)
    with closing(Journal(f"{state_folder}/journal.db")) as journal:
        notes = journal.notes_beginning(_HOME_NOTE, AlertState, AlertState())
        if not (files or notes):
            return
        store.update(partial(_with_states, states=_newest_states(files, notes), now=now), sync=True)
        if not store.durable:
            return
        if notes:
            journal.drop_notes(notes)
    for path in (*files, *glob(f"{escape(state_folder)}/watchers/*.tmp"), f"{state_folder}/watch.lock"):
        with suppress(OSError):
            os.unlink(path)
    with suppress(OSError):
        os.rmdir(f"{state_folder}/watchers")


def _watcher_files(state_folder: str) -> dict[str, _WatcherFile]:
    decode = msgspec.json.Decoder(_WatcherFile).decode
    paths = glob(f"{escape(state_folder)}/watchers/*.json")
    return {path: file for path in paths if (file := read(path, decode, _LARGEST).value)}


def _newest_states(files: dict[str, _WatcherFile], notes: dict[str, AlertState]) -> dict[str, AlertState]:
    """By agent, the stored state that knows it best."""
    newest: dict[str, AlertState] = {}
    imported = {home for file in files.values() for home in file.imported}
    for name, note in notes.items():
        home = name.removeprefix(_HOME_NOTE)
        if home not in imported:
            state = _from_journal(home, note)
            newest |= dict.fromkeys(state.open_keys(), state)
    terms = sorted((term, path, key) for path, file in files.items() for key, term in file.terms.items())
    return newest | {key: files[path].state for _, path, key in terms}


def _from_journal(home: str, note: AlertState) -> AlertState:
    """That release did not record whom an unsent alert is about, so it is filed under all that it could be."""
    agents = tuple(dict.fromkeys((home, *note.episodes)))
    outbox = []
    for alert in note.outbox:
        document = json.loads(alert.body)
        outbox.append(replace(alert, agents=agents, recovery=document["event"] == "recovered"))
    return AlertState(note.episodes, tuple(outbox))


def _masked_anew(alert: PendingAlert) -> PendingAlert:
    """Those releases knew fewer shapes of secret."""
    return replace(alert, body=json.dumps(masked_throughout(json.loads(alert.body))))


def _with_states(shared: SharedAlerts, states: dict[str, AlertState], now: float) -> tuple[SharedAlerts, None]:
    """What the store already knows of an agent is newer."""
    claims = dict(shared.claims)
    unsent = list(shared.unsent.get(_NOBODY, ()))
    for key, state in states.items():
        if key in shared.claims or key not in state.open_keys():
            continue
        claims[key] = Claim(_NOBODY, now, state.episodes.get(key))
        unsent += [_masked_anew(alert) for alert in state.outbox if key in alert.agents]
    return replace(shared, claims=claims, unsent=shared.unsent | {_NOBODY: tuple(dict.fromkeys(unsent))}), None
