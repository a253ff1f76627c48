"""What the console's commands and hooks have recorded of who runs a home's loop."""

import msgspec

from console.host.files import Look
from console.model.base import Frozen, Status
from console.model.engram import Marker
from console.model.home_files import OWNER_FILE


class ScriptProcess(Frozen, frozen=True):
    pid: int
    start: str  # tells it from a later process with its pid
    namespace: str = ""


class OwnerRecord(Frozen, frozen=True):
    """It names a session or a script, or neither if the loop was started outside any session."""

    activated: float | None  # that of the marker, as the record holds for one loop only
    at: float
    transcript: str = ""
    script: tuple[ScriptProcess, ...] = ()  # its shell, after any subshells; it runs while one of them does
    relayed: bool = False  # the process before this one entered once and left, as under cron
    entries: int = 0  # how often this process has entered


def read_owner(look: Look, home: str, marker: Marker) -> OwnerRecord | None:
    """The record for the declared loop, or for the last one if none is declared."""
    record = look.read(f"{home}/{OWNER_FILE}", lambda data: msgspec.json.decode(data, type=OwnerRecord)).value
    if record is None or (marker.status is Status.PRESENT and record.activated != marker.activated):
        return None
    return record
