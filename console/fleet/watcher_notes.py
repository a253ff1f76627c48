"""The files in which watchers say whom they answer for. They lie beside the journal, and need no lock."""

import os
import tempfile
import time
from contextlib import suppress

import msgspec

from console.host.files import read
from console.host.processes import Processes
from console.model.alerts import WatcherNote
from console.model.encoding import as_json

LEASE = 10  # how long a note's claims stand unless it is renewed
_LARGEST = 256 << 20
_decode = msgspec.json.Decoder(WatcherNote).decode


def is_live(note: WatcherNote, processes: Processes) -> bool:
    return 0 <= time.monotonic() - note.renewed < LEASE and processes.start(note.pid) == note.start


class WatcherNotes:
    """Each method raises OSError if the folder cannot be used."""

    def __init__(self, state_folder: str) -> None:
        self.folder = f"{state_folder}/watchers"
        self._known: dict[str, WatcherNote] = {}

    def read(self, *, but: str = "") -> dict[str, WatcherNote]:
        """By name. A note that cannot be read just now stands as it last was."""
        try:
            files = os.listdir(self.folder)
        except FileNotFoundError:
            files = []
        names = {file.removesuffix(".json") for file in files if file.endswith(".json")} - {but}
        found = {name: read(self._path(name), _decode, _LARGEST).value or self._known.get(name) for name in names}
        self._known = {name: note for name, note in found.items() if note}
        return self._known

    def write(self, name: str, note: WatcherNote) -> None:
        """Not synced: a note is rewritten every few seconds, and a busy disk must not delay an alert."""
        os.makedirs(self.folder, 0o700, exist_ok=True)
        temporary = f"{self.folder}/{name}.tmp"
        with open(temporary, "wb") as file:
            file.write(as_json(note))
        os.replace(temporary, self._path(name))

    def try_writing(self) -> None:
        """As a watcher would, but it leaves nothing behind."""
        folder = self.folder if os.path.lexists(self.folder) else os.path.dirname(self.folder)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(b"{}")

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self.folder}/{name}.json"
