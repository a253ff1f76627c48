"""A Codex account's quota, from the `rate_limits` in a rollout."""

from collections import deque
from functools import lru_cache

from console.host import lines
from console.host.appended import Bookmark
from console.host.files import MEGABYTE, Look, as_dict, as_int, opened
from console.model.quota import Quota
from console.model.times import MINUTE, parse_iso
from console.sources.codex.calls import parsed
from console.sources.codex.rollout import home_of
from console.sources.quota import Reading, quota_from, stated_window

_NEEDLE = b'"used_percent"'
_FIRST_READ = MEGABYTE
_MOST_READINGS = 500
_MOST_ROLLOUTS = 64


def _reading(data: bytes) -> Reading | None:
    record = parsed(data)
    payload = as_dict(record.get("payload"))
    at = parse_iso(record.get("timestamp"))
    limits = as_dict(payload.get("rate_limits"))
    is_the_accounts = limits.get("limit_id") in (None, "codex")  # some models have a limit of their own
    if not (at and record.get("type") == "event_msg" and payload.get("type") == "token_count" and is_the_accounts):
        return None
    windows = []
    for name in ("primary", "secondary"):
        stated = as_dict(limits.get(name))
        length = (as_int(stated.get("window_minutes")) or 0) * MINUTE
        windows.append(stated_window(name, length, stated.get("used_percent"), stated.get("resets_at")))
    return Reading(at, tuple(filter(None, windows)))


class _Readings:
    """Reads a rollout's tail once, and from then on only what is appended."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._bookmark = Bookmark()
        self._kept: deque[Reading] = deque(maxlen=_MOST_READINGS)

    def read(self) -> list[Reading]:
        with opened(self._path) as (descriptor, info):
            if not self._bookmark.holds(descriptor, info):
                start = lines.line_start(descriptor, max(info.st_size - _FIRST_READ, 0))
                self._bookmark.move_to(descriptor, info, start)
                self._kept.clear()
            stated = (data for _, data in self._bookmark.new_lines(descriptor, info) if _NEEDLE in data)
            self._kept.extend(filter(None, map(_reading, stated)))
        return list(self._kept)


class RolloutQuota:
    def __init__(self) -> None:
        self._readings_in = lru_cache(_MOST_ROLLOUTS)(_Readings)

    def read(self, look: Look, transcript: str) -> Quota | None:
        try:
            readings = self._readings_in(transcript).read()
        except (OSError, ValueError):  # the rollout's own reader reports that
            return None
        return quota_from(home_of(transcript) or transcript, readings)


class NoQuota:
    """For a goal that is over. What its rollout last said is old, and no look should pay to read it."""

    def read(self, look: Look, transcript: str) -> None:
        return None
