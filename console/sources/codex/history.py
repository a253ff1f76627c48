"""A Codex loop's past as events, from its rollout."""

from bisect import bisect_left

from console.host import lines
from console.host.files import MEGABYTE, opened
from console.model import events
from console.model.base import Refusal
from console.model.times import parse_iso
from console.sources.codex.reader import RolloutReader, parsed
from console.sources.codex.rollout import REACH
from console.sources.evidence import unreadable
from console.sources.history_request import HistoryRequest

_PROGRESS_EVERY = 2 * MEGABYTE


def _start_for(descriptor: int, end: int, since: float) -> int:
    """The opening of the last turn before that time."""

    def stamp(block: int) -> float:
        found = lines.forwards(descriptor, lines.line_start(descriptor, block * lines.CHUNK), end)
        return next((at for *_, data in found if (at := parse_iso(parsed(data).get("timestamp")))), since)

    block = max(bisect_left(range(end // lines.CHUNK + 1), since, key=stamp) - 1, 0)
    offset = lines.line_start(descriptor, block * lines.CHUNK)
    floor = lines.line_start(descriptor, max(offset - REACH, 0))
    return next((found for found, _ in lines.backwards(descriptor, offset, floor, b'"task_started"')), floor)


def tell_history(request: HistoryRequest) -> None:
    """Raises Refusal."""
    path = request.session.path
    reader = RolloutReader(request.tell)
    request.tell(events.SessionRenewed(0, 0, path, is_same_conversation=True))
    try:
        with opened(path) as (descriptor, info):
            start = _start_for(descriptor, info.st_size, request.since)
            told = start
            for offset, _, data in lines.forwards(descriptor, start, info.st_size):
                reader.read(data, offset)
                if offset - told > _PROGRESS_EVERY:
                    told = offset
                    request.progress((offset - start) / (info.st_size - start))
    except OSError as error:
        raise Refusal(unreadable(path, error)) from None
