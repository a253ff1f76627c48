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
    headless: bool = False  # known only where the console's hook wrote the marker

    @property
    def client_folder(self) -> str:
        return self.path.rsplit("/", 3)[0]


def _seconds(value: object, least: int = 1) -> int | None:
    number = as_int(value, least)
    if number is None:
        return None
    return min(number, LONGEST)


def _ceiling(cadence: Document) -> int:
    """Older configs give one for each size of window."""
    legacy = as_dict(cadence.get("drowsiness_ceiling_max"))
    given = (cadence.get("drowsiness_ceiling_tokens"), legacy.get("1m"), legacy.get("200k"))
    return next(filter(None, map(as_int, given)), _DEFAULTS.ceiling)


def _drowsiness_bounds(config: Document, ceiling: int) -> tuple[float | None, ...]:
    window = "1m" if ceiling > LARGE_WINDOW else "200k"
    display = as_dict(as_dict(config.get("drowsiness_display")).get(window))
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


def _wait(value: object) -> Wait | None:
    fields = as_dict(value)
    description = safe_line(fields.get("description"))
    return_by = parse_iso(fields.get("return_by"))
    if description and return_by:
        return Wait(description, return_by)
    return None


def _ignored(fields: Document) -> Iterator[str]:
    """What a marker says that ENGRAM passes over in silence, each with the reason."""
    for key in fields:
        meant = key.strip().lower()
        if key not in _MARKER_KEYS and meant in _MARKER_KEYS:
            yield f"{safe_line(key)}: only the spelling {meant} is read"
    for key in ("activated", "end_at"):
        if fields.get(key) is not None and parse_iso(fields[key]) is None:
            yield f"{key}: it is not an ISO 8601 time"
    pacer = fields.get("pacer")
    if pacer != "monitor" and safe_line(pacer).lower() == "monitor":
        yield f"the pacer {safe_line(pacer)}: only the spelling monitor is read"
    if fields.get("waiting_on") and _wait(fields["waiting_on"]) is None:
        yield "waiting_on: it needs a description and an ISO 8601 return_by"


def read_marker(look: Look, home: str, config: Config) -> Marker:
    path = f"{home}/{MARKER_FILE}"
    found = look.json(path)
    fields = found.value
    if fields is None:
        why = "" if found.status is Status.ABSENT else found.why
        return Marker(path, found.status, why, found.written, cadence=config.cadence)
    pacer = _pacer(fields.get("pacer"))
    stated_cadence = fields.get("cadence_seconds")
    cadence = _seconds(stated_cadence, 0)
    is_bad_cadence = stated_cadence is not None and cadence is None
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
        bad_cadence=safe_line(json.dumps(stated_cadence), 40) if is_bad_cadence else "",
        ignored=tuple(_ignored(fields))[:5],
        on_call=pacer is Pacer.MONITOR or cadence == 0,
        pacer=pacer,
        waiting_on=_wait(fields.get("waiting_on")),
        end_at=parse_iso(fields.get("end_at")),
    )


def read_presence(look: Look, home: str) -> Presence:
    stamp = look.read(f"{home}/{ACTIVITY_FILE}", lambda data: float(data.decode().strip() or 0))
    activity = as_time(stamp.value)
    found = look.json(f"{home}/{OVERRIDE_FILE}")
    if found.value is None:
        return Presence(None, activity, "" if found.status is Status.ABSENT else found.why)
    mode = found.value.get("mode")
    if mode not in ("user", "auto"):
        return Presence(None, activity, 'its mode is not exactly "user" or "auto"')
    expiry = found.value.get("expires_at")
    expires = parse_iso(expiry)
    if expires is None and expiry is not None and not _is_for_ever(expiry):
        return Presence(None, activity, "its expires_at is not an ISO 8601 time")
    return Presence(Override(Mode(mode), expires, parse_iso(found.value.get("since"))), activity)


def _is_for_ever(expiry: object) -> bool:
    """Whether it is a time that is well formed, but too far off to be read as one."""
    if not isinstance(expiry, str) or expiry[:4] <= "2900":
        return False
    return bool(parse_iso("2000" + expiry[4:]))


def read_sleep(look: Look, home: str) -> float | None:
    """When the agent last consolidated its memory."""
    fields = look.json(f"{home}/sessions/last-sleep-success.json").value or {}
    return parse_iso(fields.get("completed_at"))


def default_name(home: str) -> str:
    """A name for a home that could not be asked for one."""
    parts = [part for part in home.split("/") if part and not part.startswith((".", "~"))]
    return safe_line(parts[-1].removeprefix("agent-"), 80) if parts else "agent"
