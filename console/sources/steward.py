"""The Loop Steward's files, and its debt reports."""

import os
import threading
from itertools import islice

from console.host import lines, web
from console.host.files import Document, Look, as_dict, failure, json_object, opened, reason, saved_text, strict_json
from console.model.base import Refusal, Status
from console.model.settings import StewardSettings
from console.model.steward import ADJUSTMENT_FILE, AUDIT_FILE, GROUP, Debt, StewardFiles, Stored
from console.model.text import safe_line
from console.model.times import HOUR, as_time, parse_iso

SENSE_EVERY = 60
_COUNTS = ("deferred_evidence", "cue_only_episodes", "open_work", "pending_evidence", "open_adjudication")


def steward_folder(settings: StewardSettings, login: str) -> str:
    """The steward ignores ENGRAM_HOME, so its place is a setting of its own."""
    folder = settings.dir or "~/.engram"
    return os.path.normpath(login + folder[1:] if folder.startswith("~/") else folder)


def debt_in(report: Document) -> Debt:
    """A full report or flat counts. The real steward calls anything else healthy; we raise ValueError."""
    if report.get("error") or report.get("status") in ("error", "failed"):
        raise ValueError(
            f"an error, not a debt report ({safe_line(str(report.get('error') or report['status']), 100)})"
        )
    counts = as_dict(report.get("debt")) or report
    flags = (as_dict(report.get("pressure")), as_dict(counts.get("pressure")), counts)
    mop = next((part["should_trigger_mop"] for part in flags if "should_trigger_mop" in part), None)
    for name in (*report, *counts, *flags[0]):
        if name != name.strip().lower() and name.strip().lower() in (
            *_COUNTS,
            "debt",
            "pressure",
            "should_trigger_mop",
        ):
            raise ValueError(f"not a debt report: the steward reads {name.strip().lower()!r}, and this has {name!r}")
    if mop is None and not any(name in counts for name in _COUNTS):
        raise ValueError("not a debt report: it has no count such as deferred_evidence")
    if mop is not None and not isinstance(mop, bool):
        raise ValueError("not a debt report: should_trigger_mop is neither true nor false")
    for name in _COUNTS:
        value = counts.get(name, 0)
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e15:
            raise ValueError(f"not a debt report: {name} is {safe_line(repr(value), 40)}, where a count belongs")
    deferred, cues, open_work = (int(counts.get(name, 0)) for name in _COUNTS[:3])
    return Debt(deferred, cues, open_work, bool(mop))


def parse_debt(data: bytes) -> Debt:
    return debt_in(json_object(saved_text(data)))


def fetch_debt(settings: StewardSettings, get: web.Get) -> Debt:
    """Raises Refusal: a failure to sense is never a regime."""
    try:
        return parse_debt(
            get(f"{(settings.url or '').rstrip('/')}/api/hygiene/debt", web.token_in(settings.token_file))
        )
    except (ValueError, RecursionError) as error:
        raise Refusal(f"the steward's server sent something that is {error}") from None
    except Refusal as error:
        hint = "; with its auth on, that means no valid steward.token_file" if "HTTP 500" in str(error) else ""
        raise Refusal(f"could not sense debt from the steward's server: {error}{hint}") from None


def _last_apply(look: Look, path: str) -> float | None:
    look.watch(path)
    try:
        with opened(path) as (descriptor, info):
            for _, data in islice(lines.backwards(descriptor, info.st_size, needle=b'"apply"'), 100):
                try:
                    entry = strict_json(data)
                except (ValueError, RecursionError):
                    continue
                if entry.get("event") == "apply" and entry.get("group_id", GROUP) == GROUP:
                    return parse_iso(entry.get("ts"))
    except (OSError, ValueError) as error:
        look.note(path, failure(error), reason(error))
    return None


def read_steward(look: Look, folder: str) -> StewardFiles:
    found = look.json(f"{folder}/{ADJUSTMENT_FILE}")
    fields, stored, applied = found.value or {}, None, None
    trouble = "" if found.status in (Status.PRESENT, Status.ABSENT) else f"the adjustment file is {found.why}"
    if fields and fields.get("group_id", GROUP) == GROUP:
        applied = parse_iso(fields.get("applied_at"))
        lapses = applied and applied + (as_time(fields.get("ttl_hours")) or 12) * HOUR
        regime = safe_line(fields.get("regime"), 40) or "healthy"
        stored = Stored(regime, safe_line(fields.get("reason")), parse_iso(fields.get("expires_at")) or lapses)
    applied = max(filter(None, (applied, _last_apply(look, f"{folder}/{AUDIT_FILE}"))), default=None)
    return StewardFiles(folder, stored, applied, look.written(f"{folder}/session-steward-nudge.md"), trouble=trouble)


class Sensor:
    """Reads debt in the background, so that a slow server never holds up a verdict."""

    def __init__(self, settings: StewardSettings, get: web.Get) -> None:
        self._settings, self._get = settings, get
        self._reading: tuple[Debt | None, str] = (None, "")
        self._asked: float | None = None
        self._thread = threading.Thread(target=self._sense, daemon=True)

    def _sense(self) -> None:
        try:
            self._reading = (fetch_debt(self._settings, self._get), "")
        except Refusal as error:
            self._reading = (None, str(error))

    def read(self, look: Look) -> tuple[Debt | None, str]:
        """The newest debt, or why there is none."""
        due = self._asked is None or abs(look.now - self._asked) > SENSE_EVERY
        if self._settings.url and due and not look.shallow and not self._thread.is_alive():
            self._asked = look.now
            self._thread = threading.Thread(target=self._sense, daemon=True)
            self._thread.start()
            self._thread.join(0.3)
        return self._reading
