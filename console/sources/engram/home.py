"""The small files of an ENGRAM home, read exactly as ENGRAM reads them."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from console.host.files import Document, Look, as_dict, as_int
from console.model.base import Status
from console.model.engram import (
    ACTIVITY_FILE,
    LARGE_WINDOW,
    MARKER_FILE,
    OVERRIDE_FILE,
    Config,
    Marker,
    Mode,
    Override,
    Pacer,
    Presence,
    Wait,
)
from console.model.text import paragraphs, safe_line
from console.model.times import LONGEST, as_time, parse_iso

_MARKER_KEYS = ("activated", "topic", "state", "cadence_seconds", "pacer", "waiting_on", "end_at")
_BOUNDS = ("refreshed_below", "energetic_below", "a_little_drowsy_below")
_DEFAULTS = Config()


class SessionMarker(NamedTuple):
    written: float  # its transcript; 0 if there is none yet
    path: str
    id: str
    cleared: bool = False
    headless: bool = False  # known only where our own hook wrote the marker

    @property
    def client_folder(self) -> str:
        return self.path.rsplit("/", 3)[0]


def _seconds(value: object, least: int = 1) -> int | None:
    number = as_int(value, least)
    return number and min(number, LONGEST)


def _ceiling(cadence: Document) -> int:
    """Older configs give one for each size of window."""
    legacy = as_dict(cadence.get("drowsiness_ceiling_max"))
    given = (cadence.get("drowsiness_ceiling_tokens"), legacy.get("1m"), legacy.get("200k"))
    return next(filter(None, map(as_int, given)), _DEFAULTS.ceiling)


def _drowsiness_bounds(config: Document, ceiling: int) -> tuple[float | None, ...]:
    display = as_dict(as_dict(config.get("drowsiness_display")).get("1m" if ceiling > LARGE_WINDOW else "200k"))
    return tuple(as_time(display.get(key)) for key in _BOUNDS) if display else ()


def read_config(look: Look, home: str) -> Config:
    config = look.json(f"{home}/config.json").value or {}
    cadence = as_dict(config.get("cadence"))
    ceiling = _ceiling(cadence)
    return Config(
        name=safe_line(config.get("agent_name"), 80),
        cooldown=_seconds(cadence.get("cooldown_seconds")) or _DEFAULTS.cooldown,
        engaged_window=_seconds(cadence.get("engaged_window_seconds")) or _DEFAULTS.engaged_window,
        ceiling=ceiling,
        cadence=_seconds(as_dict(config.get("loop")).get("heartbeat_cadence_seconds"), 60) or _DEFAULTS.cadence,
        drowsiness_bounds=_drowsiness_bounds(config, ceiling),
    )


def _pacer(value: object) -> Pacer:
    if value == "monitor":
        return Pacer.MONITOR
    text = safe_line(value).lower()
    if text == "schedulewakeup":
        return Pacer.WAKEUP
    return Pacer.SYSTEMD if "systemd" in text else Pacer.OTHER


def _ignored(fields: Document) -> Iterator[str]:
    for key in fields:
        if key not in _MARKER_KEYS and (meant := key.strip().lower()) in _MARKER_KEYS:
            yield f"{safe_line(key)}: only the spelling {meant} is read"
    for key in ("activated", "end_at"):
        if fields.get(key) is not None and parse_iso(fields[key]) is None:
            yield f"{key}: it is not an ISO 8601 time"
    pacer = fields.get("pacer")
    if pacer != "monitor" and safe_line(pacer).lower() == "monitor":
        yield f"the pacer {safe_line(pacer)}: only the spelling monitor is read"
    wait = fields.get("waiting_on")
    if wait and not (safe_line(as_dict(wait).get("description")) and parse_iso(as_dict(wait).get("return_by"))):
        yield "waiting_on: it needs a description and an ISO 8601 return_by"


def read_marker(look: Look, home: str, config: Config) -> Marker:
    found = look.json(path := f"{home}/{MARKER_FILE}")
    if (fields := found.value) is None:
        why = "" if found.status is Status.ABSENT else found.why
        return Marker(path, found.status, why, found.written, cadence=config.cadence)
    written, pacer = fields.get("cadence_seconds"), _pacer(fields.get("pacer"))
    cadence = _seconds(written, 0)
    wait = as_dict(fields.get("waiting_on"))
    awaited, return_by = safe_line(wait.get("description")), parse_iso(wait.get("return_by"))
    return Marker(
        path,
        found.status,
        written=found.written,
        stamp=found.stamp,
        activated=parse_iso(fields.get("activated")),
        kind=safe_line(fields.get("kind"), 40),
        topic=safe_line(fields.get("topic")),
        state=paragraphs(fields.get("state")),
        cadence=cadence or config.cadence,
        bad_cadence=safe_line(json.dumps(written), 40) if cadence is None and written is not None else "",
        ignored=tuple(_ignored(fields))[:5],
        on_call=pacer is Pacer.MONITOR or cadence == 0,
        pacer=pacer,
        waiting_on=Wait(awaited, return_by) if awaited and return_by else None,
        end_at=parse_iso(fields.get("end_at")),
    )


def read_presence(look: Look, home: str) -> Presence:
    stamp = look.read(f"{home}/{ACTIVITY_FILE}", lambda data: float(data.decode().strip() or 0))
    activity = as_time(stamp.value)
    found = look.json(f"{home}/{OVERRIDE_FILE}")
    if found.value is None:
        return Presence(None, activity, "" if found.status is Status.ABSENT else found.why)
    mode, expiry = found.value.get("mode"), found.value.get("expires_at")
    if mode not in ("user", "auto"):
        return Presence(None, activity, 'its mode is not exactly "user" or "auto"')
    expires = parse_iso(expiry)
    if expires is None and isinstance(expiry, str) and parse_iso("2000" + expiry[4:]) and expiry[:4] > "2900":
        expiry = None  # so far off that it is for ever
    if expiry is not None and expires is None:
        return Presence(None, activity, "its expires_at is not an ISO 8601 time")
    return Presence(Override(Mode(mode), expires, parse_iso(found.value.get("since"))), activity)


def read_sleep(look: Look, home: str) -> float | None:
    return parse_iso((look.json(f"{home}/sessions/last-sleep-success.json").value or {}).get("completed_at"))


def default_name(home: str) -> str:
    """A name for a home that could not be asked for one."""
    parts = [part for part in home.split("/") if part and not part.startswith((".", "~"))]
    return safe_line(parts[-1].removeprefix("agent-"), 80) if parts else "agent"
