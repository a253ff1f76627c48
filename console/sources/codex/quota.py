"""A Codex account's quota, from the `rate_limits` in a rollout."""

from collections import deque

from console.host import lines
from console.host.files import MEGABYTE, Look, as_dict, as_int, opened, strict_json
from console.model.quota import Quota
from console.model.times import MINUTE, parse_iso
from console.sources.quota import Reading, quota_from, stated_window

_NEEDLE = b'"used_percent"'
_FIRST_READ = MEGABYTE
_MOST_READINGS = 500


def _reading(data: bytes) -> Reading | None:
    try:
        record = strict_json(data)
    except (ValueError, RecursionError):
        return None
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


class RolloutQuota:
    """Reads a rollout's tail once, and from then on only what is appended."""

    def __init__(self) -> None:
        self._file: tuple[str, int] | None = None
        self._offset = 0
        self._readings: deque[Reading] = deque(maxlen=_MOST_READINGS)

    def read(self, look: Look, transcript: str) -> Quota | None:
        try:
            with opened(transcript) as (descriptor, info):
                if self._file != (transcript, info.st_ino) or info.st_size < self._offset:
                    self._file = (transcript, info.st_ino)
                    self._offset = lines.line_start(descriptor, max(info.st_size - _FIRST_READ, 0))
                    self._readings.clear()
                for _, following, data in lines.forwards(descriptor, self._offset, info.st_size):
                    self._offset = following
                    if _NEEDLE in data and (reading := _reading(data)):
                        self._readings.append(reading)
        except (OSError, ValueError):  # the rollout's own reader reports that
            return None
        return quota_from(transcript.rpartition("/sessions/")[0] or transcript, list(self._readings))
