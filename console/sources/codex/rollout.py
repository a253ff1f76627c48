"""Finding a Codex thread's rollout, and following it."""

import os
from contextlib import suppress
from functools import partial

from console.host import lines
from console.host.appended import Bookmark
from console.host.files import Document, Look, failure, opened, reason
from console.judge.timeline.state import as_session, new_state
from console.judge.timeline.step import step
from console.judge.timeline.tokens import TokenCount
from console.model.codex import Approval
from console.model.events import Described
from console.model.session import Session
from console.model.text import safe_line
from console.sources.codex import places
from console.sources.codex.calls import arguments_of, parsed
from console.sources.codex.reader import RolloutReader

ARCHIVE = "archived_sessions"
_ID_LENGTH = 36


def thread_in(rollout: str) -> str:
    return rollout.removesuffix(".jsonl")[-_ID_LENGTH:]


def _names(folder: str, prefix: str = "") -> list[str]:
    """Not by glob, which takes a folder that it could not list for an empty one."""
    return [f"{folder}/{name}" for name in Look(0).names(folder, prefix).value or ()]


def _days(codex_home: str) -> list[str]:
    folders = [f"{codex_home}/sessions"]
    for _ in ("year", "month", "day"):
        folders = [inner for folder in folders for inner in _names(folder)]
    return folders


def _rollouts_in(folders: list[str]) -> list[str]:
    return [path for folder in folders for path in _names(folder, "rollout-") if path.endswith(".jsonl")]


def find_rollouts(codex_home: str) -> dict[str, str]:
    """By thread."""
    return {thread_in(path): path for path in _rollouts_in([f"{codex_home}/{ARCHIVE}", *_days(codex_home)])}


def rollouts_from(rollout: str) -> list[str]:
    """Those of the threads that began on the same day as this one, or later."""
    its_day = os.path.dirname(rollout)
    if os.path.basename(its_day) == ARCHIVE:
        return _rollouts_in([its_day])
    return _rollouts_in([day for day in _days(home_of(rollout)) if day >= its_day])


def home_of(rollout: str) -> str:
    return rollout.rpartition("/sessions/")[0]


def _newest_record(path: str, needle: str, *kinds: str) -> Document:
    with suppress(OSError, ValueError), opened(path) as (descriptor, info):
        for _, data in lines.backwards(descriptor, info.st_size, 0, needle.encode()):
            payload = places.payload_of(data)
            if payload.get("type", parsed(data).get("type")) in kinds:
                return payload
    return {}


def recorded_call(path: str, call_id: str) -> Document:
    """Its arguments. Empty if the rollout does not hold it."""
    call = _newest_record(path, call_id, "function_call", "custom_tool_call")
    return arguments_of(call) if call.get("call_id") == call_id else {}


def provider_of(path: str) -> str:
    with suppress(OSError, ValueError), opened(path) as (descriptor, info):
        return safe_line(places.payload_of(places.first_record(descriptor, info.st_size)).get("model_provider"))
    return ""


def last_rights(path: str) -> Document:
    """The settings under which its last turn ran. Empty if none is recorded."""
    return _newest_record(path, '"turn_context"', "turn_context")


class Rollout:
    """Reads only what has been appended since the last look. The first read goes back no further than `reach`."""

    def __init__(self, *, has_a_goal: bool = False, reach: int = places.REACH) -> None:
        self._has_a_goal = has_a_goal
        self._reach = reach
        self.began_outside_daemon = False
        self._bookmark = Bookmark()
        self._count_since: float | None = None
        self._state = new_state()
        self._reader = RolloutReader(partial(step, self._state))

    @property
    def approval(self) -> Approval | None:
        return self._reader.approval

    @property
    def token_count(self) -> TokenCount | None:
        """Its subagents add to this. It is a new one whenever the count starts again."""
        return self._state.tally.tokens

    def read(self, look: Look, path: str, thread: str, count_since: float | None) -> Session:
        """Wakes and tokens are counted from `count_since` on, unless it is None."""
        look.watch(path)
        try:
            with opened(path) as (descriptor, info):
                if count_since != self._count_since or not self._bookmark.holds(descriptor, info):
                    start = self._start_over(descriptor, info.st_size, count_since)
                    self._bookmark.move_to(descriptor, info, start)
                for offset, data in self._bookmark.new_lines(descriptor, info):
                    self._reader.read(data, offset)
        except (OSError, ValueError) as error:
            look.note(path, failure(error), reason(error))
            return Session(thread, path, failure(error))
        return as_session(self._state, thread, path)

    def _start_over(self, descriptor: int, size: int, count_since: float | None) -> int:
        start = places.last_good_turn(descriptor, size, self._reach)
        start = min(start, places.recent_turns(descriptor, size, self._reach))
        if count_since is not None:
            start = min(start, places.turn_before(descriptor, size, count_since))
        own_records = places.own_records(descriptor, size)
        start = max(start, own_records)
        header = places.payload_of(places.first_record(descriptor, size))
        self.began_outside_daemon = header.get("source") in ("cli", "exec")
        version = safe_line(header.get("cli_version"), 40)
        self._count_since = count_since
        self._state = new_state(count_since)
        step(self._state, Described(0, 0, cwd=safe_line(header.get("cwd"), 1000), version=version))
        self._reader = RolloutReader(
            partial(step, self._state),
            has_a_goal=self._has_a_goal,
            may_begin_in_a_turn=start > own_records,
            tokens_before=places.tokens_before(descriptor, start),
        )
        return start
