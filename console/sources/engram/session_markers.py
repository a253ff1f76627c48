"""The marker that a SessionStart hook leaves for each session. A home may hold thousands."""

import os
import re
import time

from console.host.files import Look, path_in, read, strict_json
from console.model.home_files import SESSION_MARKER, SESSIONS
from console.sources.claude.sessions.paths import file_info, written
from console.sources.engram.home import SessionMarker

_SETTLED = 0.1  # a file is made a moment before it is written, and two changes can fall in one tick of the clock


class SessionMarkers:
    """Reads each marker once for each time that it is written."""

    def __init__(self, home: str) -> None:
        self._folder = f"{home}/{SESSIONS}"
        self._read: dict[str, tuple[int, SessionMarker | None]] = {}  # by name, with when the file last changed
        self._listed: int | None = None  # when the folder had last changed, at the last whole reading

    def have_changed(self, look: Look) -> bool:
        """Whether a marker may have come or gone since `read`."""
        look.watch(f"{self._folder}/")
        return _changed_at(self._folder) != self._listed

    def read(self, look: Look) -> list[SessionMarker]:
        """The sessions that are no fairy's, newest first by when the transcript was written."""
        listed = _changed_at(self._folder)
        problems_before = len(look.problems)
        names = [name for name in look.names(self._folder).value or () if re.fullmatch(SESSION_MARKER, name)]
        self._read = {name: self._marker(look, name) for name in names}
        is_whole = len(look.problems) == problems_before and abs(time.time() - listed / 1e9) > _SETTLED
        self._listed = listed if is_whole else None
        by_path = {marker.path: marker for _, marker in self._read.values() if marker}
        return sorted((marker._replace(written=written(path)) for path, marker in by_path.items()), reverse=True)

    def _marker(self, look: Look, name: str) -> tuple[int, SessionMarker | None]:
        path = os.path.join(self._folder, name)
        changed = _changed_at(path)
        known = self._read.get(name)
        if known and known[0] == changed:
            return known
        found = read(path, strict_json)
        look.note(path, found.status, found.why)
        if found.value is None:
            return 0, None
        transcript = path_in(found.value, "transcript_path")
        if not transcript or found.value.get("role") not in (None, "interactive"):
            return changed, None
        cleared = found.value.get("source") == "clear"
        headless = found.value.get("headless") is True
        return changed, SessionMarker(0, transcript, name.removesuffix(".json"), cleared, headless)


def _changed_at(path: str) -> int:
    info = file_info(path)
    return info.st_ctime_ns if info else 0


def read_sessions(look: Look, home: str) -> list[SessionMarker]:
    return SessionMarkers(home).read(look)
