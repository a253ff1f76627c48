"""The Loop Steward's files, and its debt reports."""

import os
import time
from collections.abc import Iterable
from concurrent.futures import Future, wait
from contextlib import suppress

from console.host import background, web
from console.host.appended import Tail
from console.host.files import Document, Look, as_dict, json_object, saved_text, strict_json
from console.model.base import Refusal, Status
from console.model.settings import StewardSettings
from console.model.steward import ADJUSTMENT_FILE, AUDIT_FILE, GROUP, Debt, StewardFiles, Stored
from console.model.text import masked, safe_line
from console.model.times import HOUR, as_time, parse_iso

SENSE_EVERY = 60
WEDGED_AFTER = 30  # a request is given 8 s
_QUICK_ANSWER = 0.3
_USUAL_TTL_HOURS = 12
_COUNTS = (
    "deferred_evidence", "deferred", "cue_only_episodes", "cue_only",
    "open_work", "pending_evidence", "open_adjudication",
)  # fmt: skip
_MOP_FLAGS = ("should_trigger_mop", "should_mop")
_NAMES = (*_COUNTS, *_MOP_FLAGS, "debt", "pressure")


def steward_folder(settings: StewardSettings, login: str) -> str:
    """The steward ignores ENGRAM_HOME, so its place is a setting of its own."""
    folder = settings.dir or "~/.engram"
    return os.path.normpath(login + folder[1:] if folder.startswith("~/") else folder)


def _count(counts: Document, name: str) -> int:
    value = counts.get(name, 0)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e15:
        raise ValueError(f"not a debt report: {name} is {masked(safe_line(repr(value), 40))}, where a count belongs")
    return int(value)


def _check_no_error(report: Document) -> None:
    if report.get("error") or report.get("status") in ("error", "failed"):
        said = masked(safe_line(str(report.get("error") or report["status"]), 100))
        raise ValueError(f"an error, not a debt report ({said})")


def _check_spelling(names: Iterable[str]) -> None:
    for name in names:
        meant = name.strip().lower()
        if name != meant and meant in _NAMES:
            raise ValueError(f"not a debt report: the steward reads {meant!r}, and this has {name!r}")


def _mop_flags(*parts: Document) -> list[object]:
    return [part[name] for part in parts for name in _MOP_FLAGS if part.get(name) is not None]


def debt_in(report: Document) -> Debt:
    """From a full report or flat counts. Raises ValueError for anything else, which the real steward calls healthy."""
    _check_no_error(report)
    counts = as_dict(report.get("debt")) or report
    pressure = as_dict(report.get("pressure"))
    _check_spelling([*report, *counts, *pressure])
    flags = _mop_flags(counts, pressure, as_dict(counts.get("pressure")))
    if not flags and not any(name in counts for name in _COUNTS):
        raise ValueError("not a debt report: it has no count such as deferred_evidence")
    if not all(isinstance(flag, bool) for flag in flags):
        raise ValueError("not a debt report: should_trigger_mop is neither true nor false")
    found = {name: _count(counts, name) for name in _COUNTS}
    return Debt(
        deferred_evidence=found["deferred_evidence"] or found["deferred"],
        cue_only_episodes=found["cue_only_episodes"] or found["cue_only"],
        open_work=found["open_work"],
        should_trigger_mop=any(flags),
    )


def parse_debt(data: bytes) -> Debt:
    return debt_in(json_object(saved_text(data)))


def fetch_debt(settings: StewardSettings, get: web.Get) -> Debt:
    """Raises Refusal, which is `web.Unreachable` if the server is down. A failure to sense is never a regime."""
    url = f"{(settings.url or '').rstrip('/')}/api/hygiene/debt"
    failed = "could not sense debt from the steward's server"
    try:
        return parse_debt(get(url, web.token_in(settings.token_file)))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"the steward's server sent something that is {error}") from None
    except web.Unreachable as error:
        raise web.Unreachable(f"{failed}: {error}") from None
    except Refusal as error:
        may_be_auth = isinstance(error, web.BadStatus) and error.status == 500  # its answer to a missing token
        hint = "; with its auth on, that means no valid steward.token_file" if may_be_auth else ""
        raise Refusal(f"{failed}: {error}{hint}") from None


def _last_apply(audit_lines: list[bytes]) -> float | None:
    for data in audit_lines:
        with suppress(ValueError, RecursionError):
            entry = strict_json(data)
            if entry.get("event") == "apply" and entry.get("group_id", GROUP) == GROUP:
                return parse_iso(entry.get("ts"))
    return None


def _stored_adjustment(fields: Document, applied: float | None) -> Stored:
    expires = parse_iso(fields.get("expires_at"))
    if applied and not expires:
        expires = applied + (as_time(fields.get("ttl_hours")) or _USUAL_TTL_HOURS) * HOUR
    regime = safe_line(fields.get("regime"), 40) or "healthy"
    return Stored(regime, safe_line(fields.get("reason")), expires)


class StewardReader:
    """The steward's files. Its audit log is never rotated, so a look reads only what was added."""

    def __init__(self) -> None:
        self._applies = Tail(b'"apply"', 100)

    def read(self, look: Look, folder: str) -> StewardFiles:
        found = look.json(f"{folder}/{ADJUSTMENT_FILE}")
        trouble = "" if found.status in (Status.PRESENT, Status.ABSENT) else f"the adjustment file is {found.why}"
        stored = None
        applied = None
        fields = found.value
        if fields and fields.get("group_id", GROUP) == GROUP:
            applied = parse_iso(fields.get("applied_at"))
            stored = _stored_adjustment(fields, applied)
        audited = _last_apply(self._applies.read(look, f"{folder}/{AUDIT_FILE}"))
        applied = max(filter(None, (applied, audited)), default=None)
        nudged = look.written(f"{folder}/session-steward-nudge.md")
        return StewardFiles(folder, stored, applied, nudged, trouble=trouble)


class Sensor:
    """Reads debt in the background, so that a slow server never holds up a verdict."""

    def __init__(self, settings: StewardSettings, get: web.Get) -> None:
        self._settings = settings
        self._get = get
        self._reading: tuple[Debt | None, str] = (None, "")
        self._pending: Future[Debt] | None = None
        self._asked: float | None = None
        self._began = 0.0  # on the monotonic clock

    def read(self, look: Look) -> tuple[Debt | None, str]:
        """The newest debt, or why there is none."""
        self._collect()
        due = self._asked is None or abs(look.now - self._asked) > SENSE_EVERY
        if self._settings.url and due and not look.shallow and self._pending is None:
            self._asked = look.now
            self._began = time.monotonic()
            self._pending = background.run_once("sensing debt", lambda: fetch_debt(self._settings, self._get))
            wait([self._pending], _QUICK_ANSWER)
            self._collect()
        if self._pending and time.monotonic() - self._began > WEDGED_AFTER:
            return None, "could not sense debt: the request to the steward's server has not come back"
        return self._reading

    def _collect(self) -> None:
        if self._pending is None or not self._pending.done():
            return
        error = self._pending.exception()
        if error is None:
            self._reading = (self._pending.result(), "")
        elif isinstance(error, Refusal):
            self._reading = (None, str(error))
        else:
            self._reading = (None, f"could not sense debt ({background.describe(error)})")
        self._pending = None
