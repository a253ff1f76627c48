"""A Claude Code account's quota, from what the status-line tap kept."""

from console.host.files import Document, Look, as_dict, as_list, read, strict_json
from console.model.quota import Quota
from console.model.times import as_time
from console.sources.claude.quota_file import QUOTA_FILE, WINDOWS
from console.sources.quota import Reading, quota_from, stated_window


def _reading(kept: Document, at: float) -> Reading:
    windows = []
    for name, length in WINDOWS.items():
        stated = as_dict(kept.get(name))
        windows.append(stated_window(name, length, stated.get("used_percentage"), stated.get("resets_at")))
    return Reading(at, tuple(filter(None, windows)))


class TappedQuota:
    """Every session of a config folder shares one file, which is read once a look."""

    _read: tuple[Look, str, Quota | None] | None = None

    def read(self, look: Look, transcript: str) -> Quota | None:
        folder = transcript.rpartition("/projects/")[0]
        if folder and (self._read is None or self._read[:2] != (look, folder)):
            look.watch(path := f"{folder}/{QUOTA_FILE}")
            kept = map(as_dict, as_list((read(path, strict_json).value or {}).get("readings")))
            readings = [_reading(each, at) for each in kept if (at := as_time(each.get("at")))]
            self._read = (look, folder, quota_from(folder, readings))
        return self._read[2] if folder and self._read else None
