"""Recording who runs the loop, at the moment when that is known."""

import os
from contextlib import suppress

import msgspec

from console.host import writing
from console.host.files import Look
from console.host.processes import Processes
from console.loop.caller import calling_session, script_above
from console.model.base import Refusal
from console.model.engram import Marker
from console.model.home_files import OWNER_FILE
from console.sources.claude.sessions.sessions import Sessions
from console.sources.engram.home import read_config, read_marker
from console.sources.engram.owner_record import OwnerRecord, ScriptProcess, read_owner
from console.sources.engram.ownership import LoopOwner, OwnerFinder


def keep_owner(home: str, record: OwnerRecord) -> None:
    writing.write(f"{home}/{OWNER_FILE}", msgspec.json.encode(record), record.at)


def find_owner(home: str, marker: Marker, now: float, *known: str) -> LoopOwner:
    """As the console finds it. `known` are the transcripts of sessions that may have no marker."""
    processes = Processes()
    return OwnerFinder(home, Sessions(processes), processes).find(Look(now, shallow=True), marker, *known)


def note_entry(home: str, now: float) -> None:
    """Whoever calls `loop enter` owns a loop that nobody else does. A loop goes on if this cannot be recorded."""
    with suppress(Refusal, OSError), writing.locked(home):
        look = Look(now)
        marker = read_marker(look, home, read_config(look, home))
        record = _record_of_entry(home, marker, read_owner(look, home, marker), now)
        if record:
            keep_owner(home, record)


def _record_of_entry(home: str, marker: Marker, before: OwnerRecord | None, now: float) -> OwnerRecord | None:
    processes = Processes()
    owner = find_owner(home, marker, now)
    if owner.transcript and not owner.ownership.guessed:
        return None
    caller = calling_session(processes)
    if caller and not caller.client.headless:
        return None if _script_runs(before, processes) else OwnerRecord(marker.activated, now, caller.transcript)
    # A `claude -p` is only a round of the script that started it.
    script = script_above(caller.client.pid if caller else os.getpid(), processes)
    if not script:
        return None
    if before is None or not before.script:
        return OwnerRecord(marker.activated, now, script=script, entries=1)
    if script[-1] == before.script[-1]:
        return OwnerRecord(marker.activated, now, script=script, entries=before.entries + 1)
    if _script_runs(before, processes):
        return None
    return OwnerRecord(marker.activated, now, script=script, entries=1, relayed=before.entries == 1)


def _script_runs(record: OwnerRecord | None, processes: Processes) -> bool:
    def runs(process: ScriptProcess) -> bool:
        return processes.start(process.pid) == process.start

    return record is not None and any(map(runs, record.script))
