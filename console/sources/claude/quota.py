"""A Claude Code account's quota, from what the status-line tap kept."""

from console.host.files import Document, Look, as_dict, as_list, read, strict_json
from console.model.quota import Quota
from console.model.times import as_time
from console.sources.claude.folders import root_of_transcript
from console.sources.claude.quota_file import QUOTA_FILE, WINDOWS
from console.sources.quota import Reading, quota_from, stated_window


def _reading(kept: Document, at: float) -> Reading:
    windows = []
    for name, length in WINDOWS.items():
        stated = as_dict(kept.get(name))
        windows.append(stated_window(name, length, stated.get("used_percentage"), stated.get("resets_at")))
    return Reading(at, tuple(filter(None, windows)))


def _read_quota(look: Look, folder: str) -> Quota | None:
    path = f"{folder}/{QUOTA_FILE}"
    look.watch(path)
    stored = read(path, strict_json).value or {}
    readings = []
    for kept in map(as_dict, as_list(stored.get("readings"))):
        at = as_time(kept.get("at"))
        if at:
            readings.append(_reading(kept, at))
    return quota_from(folder, readings)


class TappedQuota:
    """Every session of a config folder shares one file, which is read once a look."""

    def __init__(self) -> None:
        self._read_for: tuple[Look, str] | None = None  # the look and the folder
        self._quota: Quota | None = None

    def read(self, look: Look, transcript: str) -> Quota | None:
        folder = root_of_transcript(transcript)
        if not folder:
            return None
        if self._read_for != (look, folder):
            self._quota = _read_quota(look, folder)
            self._read_for = (look, folder)
        return self._quota
