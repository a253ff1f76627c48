"""Finding a Codex thread's rollout, and following it."""

from functools import partial

from console.host import lines
from console.host.appended import Bookmark
from console.host.files import MEGABYTE, Look, as_dict, failure, opened, reason
from console.judge.timeline.state import as_session, new_state
from console.judge.timeline.step import step
from console.model.codex import CodexThreadState
from console.model.events import Described
from console.model.session import Session
from console.model.text import safe_line
from console.sources.claude.sessions.paths import SESSION_ID
from console.sources.codex.reader import RolloutReader, parsed

REACH = 16 * MEGABYTE


def find_rollout(codex_home: str, thread: str) -> str | None:
    """Not by glob, which takes a folder that it could not list for an empty one."""
    if not SESSION_ID.fullmatch(thread):
        return None
    paths = [f"{codex_home}/sessions"]
    look = Look(0)
    for prefix in ("", "", "", "rollout-"):  # year, month, day, file
        paths = [f"{folder}/{name}" for folder in paths for name in look.names(folder, prefix).value or ()]
    return max((path for path in paths if path.endswith(f"-{thread}.jsonl")), default=None)


def _client_version(descriptor: int, size: int) -> str:
    _, _, first = next(lines.forwards(descriptor, 0, size), (0, 0, b""))
    return safe_line(as_dict(parsed(first).get("payload")).get("cli_version"), 40)


def _first_needed(descriptor: int, size: int) -> int:
    """Where a first read begins: at the last turn that did not fail."""
    floor = lines.line_start(descriptor, max(size - REACH, 0))
    ended_well = False
    for offset, data in lines.backwards(descriptor, size, floor, b'"task_'):
        payload = as_dict(parsed(data).get("payload"))
        if payload.get("type") == "task_complete":
            ended_well = not payload.get("error")
        if payload.get("type") == "task_started" and ended_well:
            return offset
    return floor


class Rollout:
    """Reads only what has been appended since the last look."""

    def __init__(self) -> None:
        self._bookmark = Bookmark()
        self._begin(0, "")

    def _begin(self, start: int, version: str) -> None:
        self._state = new_state()
        step(self._state, Described(0, 0, version=version))
        self._reader = RolloutReader(partial(step, self._state), may_begin_in_a_turn=start > 0)

    def read(self, look: Look, path: str, thread: str) -> tuple[Session, CodexThreadState]:
        look.watch(path)
        try:
            with opened(path) as (descriptor, info):
                if not self._bookmark.holds(descriptor, info):
                    start = _first_needed(descriptor, info.st_size)
                    self._bookmark.move_to(descriptor, info, start)
                    self._begin(start, _client_version(descriptor, info.st_size))
                for offset, data in self._bookmark.new_lines(descriptor, info):
                    self._reader.read(data, offset)
        except (OSError, ValueError) as error:
            look.note(path, failure(error), reason(error))
            return Session(thread, path, failure(error)), CodexThreadState()
        session = as_session(self._state, thread, path)
        return session, CodexThreadState(approval=self._reader.approval, version=session.version)
