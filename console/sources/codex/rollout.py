"""The last turn in a Codex rollout file."""

from itertools import islice

from msgspec.structs import replace

from console.host import lines
from console.host.files import Document, Look, as_dict, failure, opened, reason, strict_json
from console.model.session import ApiError, Ending, Fault, Origin, Session, Turn
from console.model.text import paragraphs, safe_line
from console.model.times import as_time, parse_iso
from console.sources.claude.client import SESSION_ID

_MOST_LINES = 20_000


def find_rollout(codex_home: str, thread: str) -> str | None:
    import glob

    if not SESSION_ID.fullmatch(thread):
        return None
    return max(glob.glob(f"{glob.escape(codex_home)}/sessions/*/*/*/rollout-*-{thread}.jsonl"), default=None)


def _error(payload: Document, limits: Document) -> ApiError | None:
    if not (error := as_dict(payload.get("error"))):
        return None
    if error.get("codex_error_info") != "usage_limit_exceeded":
        return ApiError(Fault.OTHER, safe_line(error.get("message")))
    windows = (as_dict(limits.get(name)) for name in ("primary", "secondary"))
    resets = [
        as_time(each.get("resets_at")) or 0 for each in windows if (as_time(each.get("used_percent")) or 0) >= 100
    ]
    return ApiError(Fault.QUOTA, safe_line(error.get("message")), max(resets, default=0) or None)


def _last_turn(descriptor: int, size: int) -> Turn | None:
    newest: Turn | None = None
    ending: Document = {}
    limits: Document = {}
    for offset, data in islice(lines.backwards(descriptor, size), _MOST_LINES):
        try:
            record = strict_json(data) if newest is None or b'"event_msg"' in data else {}
        except (ValueError, RecursionError):
            continue
        payload = as_dict(record.get("payload")) if record.get("type") == "event_msg" else {}
        if (at := parse_iso(record.get("timestamp"))) is None:
            continue
        newest, kind = (
            replace(newest, started=at) if newest else Turn(at, Origin.UNKNOWN, at, offset),
            payload.get("type"),
        )
        if kind in ("task_complete", "turn_aborted") and not ending:
            ending, newest = payload, Turn(at, Origin.UNKNOWN, at, offset, replied=True)
        elif kind == "token_count":
            limits = limits or as_dict(payload.get("rate_limits"))
        elif kind == "task_started":
            break
    else:
        if not ending and size < lines.CHUNK:  # a new thread, with no turn yet
            return None
    if newest is None or not ending:
        return newest
    error, words = _error(ending, limits), paragraphs(ending.get("last_agent_message"), 1000)
    how = Ending.ERROR if error else Ending.INTERRUPTED if ending["type"] == "turn_aborted" else Ending.CLOSED
    return replace(newest, ending=how, error=error, words=words)


class Rollout:
    """Read again only when the file has changed."""

    _read: tuple[object, Session] | None = None

    def read(self, look: Look, path: str, thread: str) -> Session:
        look.watch(path)
        try:
            with opened(path) as (descriptor, info):
                version = (path, info.st_ctime_ns, info.st_size)
                if self._read is None or self._read[0] != version:
                    turn = _last_turn(descriptor, info.st_size)
                    busy = ((turn.started, turn.last_at),) if turn else ()
                    known = turn and turn.started
                    self._read = (
                        version,
                        Session(thread, path, last_at=turn and turn.last_at, turn=turn, known_since=known, busy=busy),
                    )
        except (OSError, ValueError) as error:
            look.note(path, failure(error), reason(error))
            return Session(thread, path, failure(error))
        return self._read[1]
