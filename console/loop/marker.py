"""The loop's own side of the convention: its marker, its entry on each wake, and its wake prompt."""

import json
import os
from typing import NamedTuple

from console.host import writing
from console.host.files import Document, Look, read, strict_json
from console.judge.gate import gate
from console.loop.owning import keep_owner
from console.model.base import Refusal, Status
from console.model.engram import MARKER_FILE, Gate, Marker, Pacer
from console.model.text import WAKE_TAG
from console.model.times import iso, parse_iso
from console.sources.engram.home import read_config, read_marker, read_presence, read_sleep
from console.sources.engram.owner_record import OwnerRecord

ENVELOPE = "⟦ENGRAM⟧⟦/ENGRAM⟧"
_MARKER_KEYS = frozenset(("activated", "kind", "topic", "state", "cadence_seconds", "pacer"))
STUB = (
    "Run `engram-console loop enter`. On stop, end here and arm nothing. On defer N, arm for N seconds and do no work. "
    "On proceed, carry on from the marker's `state`, save a new one with `engram-console loop set --string state`, "
    "and end the turn with ScheduleWakeup for the full cadence, with this same prompt, and CronList beside it."
)


class Entry(NamedTuple):
    decision: str  # stop, defer or proceed
    reason: str
    defer_seconds: int = 0
    dormant: bool = False


def wake_prompt(text: str) -> str:
    body = text.strip()
    while tag := next((tag for tag in (WAKE_TAG, "&lt;loop-wake&gt;") if body.startswith(tag)), None):
        body = body.removeprefix(tag).lstrip()
    return "\n".join((WAKE_TAG, body or STUB, *([] if "⟦ENGRAM⟧" in body else [ENVELOPE])))


def _write(path: str, fields: Document, now: float, *, new: bool = False) -> None:
    try:
        data = json.dumps(fields, indent=2, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        data = json.dumps(fields, indent=2).encode()
    writing.write(path, data + b"\n", now, new=new)


def marker_in(home: str, now: float) -> tuple[Marker, str]:
    """The marker, and why the loop that it declares is over, if it is. Raises Refusal for a corrupt one."""
    look = Look(now)
    marker = read_marker(look, home, read_config(look, home))
    if marker.status is Status.ABSENT:
        return marker, "no-marker"
    if marker.status is not Status.PRESENT:
        raise Refusal(
            f"{marker.path} is {marker.why}; it is left as it is, so mend it or run `engram-console loop end`"
        )
    if marker.end_at and marker.end_at <= now:
        return marker, "past-end"
    return marker, "slept" if marker.ended_by_sleep(read_sleep(look, home)) else ""


def start(
    home: str, now: float, fields: Document, cadence: int | None, until: float | None, transcript: str = ""
) -> None:
    """`transcript` is that of the session in which this is run, which then owns the loop."""
    with writing.explained(f"make {home}"):
        os.makedirs(home, 0o700, exist_ok=True)
    with writing.locked(home):
        old, over = marker_in(home, now)
        if not over:
            raise Refusal(
                f"a loop is already declared ({old.topic or 'no topic'}); end it first, with `engram-console loop end`"
            )
        pace = {"cadence_seconds": cadence or read_config(Look(now), home).cadence, "pacer": Pacer.WAKEUP.value}
        bound = {"end_at": iso(until)} if until else {}
        fields = {"activated": iso(now), **fields, "state": "", **pace, "loop_prompt": wake_prompt(""), **bound}
        keep_owner(home, OwnerRecord(parse_iso(iso(now)), now, transcript))
        _write(old.path, fields, now, new=old.status is Status.ABSENT)


def ask_gate(home: str, now: float) -> Gate:
    look = Look(now)
    return gate(read_presence(look, home), read_config(look, home), now)


def enter(home: str, now: float, *, tidy: bool = True) -> Entry:
    """With `tidy`, the marker of a loop that is over is removed."""
    marker, over = marker_in(home, now)
    if over and marker.declared and tidy:
        with writing.locked(home):
            marker, over = marker_in(home, now)  # a new loop may have begun meanwhile
            if over:
                writing.remove(marker.path)
    if over:
        return Entry("stop", over)
    answer = ask_gate(home, now)
    return Entry(answer.decision, answer.reason, answer.defer_seconds, dormant=now > marker.stale_at)


def end(home: str) -> bool:
    """Whether there was a marker. Even a corrupt one goes, and it goes last: until then the loop has not ended."""
    names = (f"{MARKER_FILE}.pending", MARKER_FILE)
    if all(read(f"{home}/{name}", bytes).status is Status.ABSENT for name in names):
        return False
    with writing.locked(home):
        for name in names:
            writing.remove(f"{home}/{name}")
    return True


def set_key(path: str, key: str, value: object, now: float) -> None:
    """Changes that key alone, and keeps the order of the rest. It never creates the marker."""
    if read(path, bytes).status is Status.ABSENT:
        raise Refusal(f"there is no marker at {path}; a loop begins with `engram-console loop start`")
    with writing.locked(os.path.dirname(path)):
        found = read(path, strict_json)
        if found.value is None:
            raise Refusal(f"{path} is {'gone' if found.status is Status.ABSENT else found.why}; nothing was changed")
        # Agents run this with no permission prompt, so it must not be a way to edit their client's settings.
        if not os.path.basename(path).startswith("loop-mode") and not _MARKER_KEYS & found.value.keys():
            raise Refusal(f"{path} is not a loop's marker; nothing was changed")
        _write(path, found.value | {key: value}, now)


def wait(home: str, description: str | None, until: float, now: float) -> None:
    declared = description and {"description": description, "return_by": iso(until)}
    set_key(f"{home}/{MARKER_FILE}", "waiting_on", declared, now)
