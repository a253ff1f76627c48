"""The subagents of a Codex thread. Each is a thread too, with a rollout whose first record names its parent."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from console.host.appended import Bookmark
from console.host.files import as_dict, opened
from console.model.events import Event, TokensUsed
from console.model.work import Deed
from console.sources.claude.sessions.paths import file_info
from console.sources.codex import places
from console.sources.codex.reader import RolloutReader
from console.sources.codex.rollout import rollouts_from, thread_in


def parent_of(rollout: str) -> str | None:
    """Empty for a thread that is no subagent. None until its first record can be read."""
    with suppress(OSError, ValueError), opened(rollout) as (descriptor, info):
        if header := places.payload_of(places.first_record(descriptor, info.st_size)):
            spawn = as_dict(as_dict(as_dict(header.get("source")).get("subagent")).get("thread_spawn"))
            return str(header.get("parent_thread_id") or spawn.get("parent_thread_id") or "")
    return None


class Descendants:
    """The rollouts of a thread's subagents, and of theirs. Each file is opened for this only once."""

    def __init__(self, rollout: str) -> None:
        self._rollout = rollout
        self._parents: dict[str, str | None] = {}  # by rollout

    def find(self) -> list[str]:
        for path in rollouts_from(self._rollout):
            if self._parents.get(path) is None:
                self._parents[path] = parent_of(path)
        found: list[str] = []
        family = {thread_in(self._rollout)}
        while children := self._children_of(family):
            found += children
            family.update(map(thread_in, children))
        return found

    def last_written(self) -> float | None:
        return max((info.st_mtime for info in map(file_info, self.find()) if info), default=None)

    def _children_of(self, family: set[str]) -> list[str]:
        return [path for path, parent in self._parents.items() if parent in family and thread_in(path) not in family]


def _pass_on_tokens(tell: Callable[[TokensUsed], object], event: Event) -> None:
    if type(event) is TokensUsed:
        tell(event)


class SubagentWork:
    """Tells what a thread's subagents spend and get done from `since` on, and perhaps a little from before."""

    def __init__(
        self,
        rollout: str,
        since: float,
        tell_of_tokens: Callable[[TokensUsed], object],
        tell_of_a_deed: Callable[[Deed], None] | None = None,
    ) -> None:
        self._descendants = Descendants(rollout)
        self._since = since
        self._tell = partial(_pass_on_tokens, tell_of_tokens)
        self._tell_of_a_deed = tell_of_a_deed
        self._followed: dict[str, tuple[Bookmark, RolloutReader]] = {}

    def read(self) -> None:
        """Tells only what is new since the last call."""
        for path in self._descendants.find():
            info = file_info(path)
            read_to = self._followed[path][0].offset if path in self._followed else 0
            if info and info.st_mtime >= self._since and info.st_size > read_to:
                with suppress(OSError, ValueError):
                    self._read_on(path)

    def _read_on(self, path: str) -> None:
        with opened(path) as (descriptor, info):
            if path not in self._followed:
                self._followed[path] = self._begin(descriptor, info)
            bookmark, reader = self._followed[path]
            for offset, data in bookmark.new_lines(descriptor, info):
                reader.read(data, offset)

    def _begin(self, descriptor: int, info: os.stat_result) -> tuple[Bookmark, RolloutReader]:
        start = places.own_turn_before(descriptor, info.st_size, self._since)
        bookmark = Bookmark()
        bookmark.move_to(descriptor, info, start)
        tokens_before = places.tokens_before(descriptor, start)
        return bookmark, RolloutReader(self._tell, tokens_before=tokens_before, tell_of_a_deed=self._tell_of_a_deed)
