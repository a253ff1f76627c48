"""The transcripts of a session's subagents: when each last wrote, whose child it is, and what it has spent."""

import os
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from console.host import lines
from console.host.appended import Bookmark
from console.host.files import Document, Look, opened, read, strict_json
from console.judge.timeline.tokens import TokenCount
from console.model.session import Task, TaskKind
from console.model.text import safe_line
from console.model.times import HOUR
from console.sources.claude.sessions.paths import file_info
from console.sources.claude.transcript import records
from console.sources.claude.transcript.ends import closing
from console.sources.claude.transcript.results import task_label

CHECK_OLD_EVERY = 10  # seconds, for a file that nobody has written for an hour; a month leaves thousands
DEEPEST = 8


class Subagent:
    def __init__(self, path: str, run_id: str) -> None:
        self.path = path
        self.run_id = run_id
        self.id = os.path.basename(path).removeprefix("agent-").removesuffix(".jsonl")
        self.written = 0.0
        self._size = 0
        self._timed_size = 0
        self._timed_to = 0
        self._last_at: float | None = None
        self._counted = Bookmark()
        self._counted_size = 0
        self._counted_in: TokenCount | None = None
        self._parent: str | None = None

    def check(self) -> None:
        info = file_info(self.path)
        if info is None:
            return
        if info.st_size < self._size:
            self._timed_size = 0
            self._timed_to = 0
        self._size = info.st_size
        self.written = info.st_mtime

    def meta(self) -> Document:
        return read(f"{self.path.removesuffix('.jsonl')}.meta.json", strict_json).value or {}

    def parent(self) -> str:
        if self._parent is None and (meta := self.meta()):
            self._parent = safe_line(meta.get("parentAgentId"))
        return self._parent or ""

    def last_at(self) -> float | None:
        """When it last wrote a conversation record. Its file's mtime also moves for bookkeeping."""
        if self._timed_size != self._size:
            try:
                with opened(self.path) as (descriptor, _):
                    whole_to = lines.line_start(descriptor, self._size)
            except (OSError, ValueError):
                return self._last_at
            self._last_at = closing(self.path, self._timed_to).at or self._last_at
            self._timed_size = self._size
            self._timed_to = whole_to
        return self._last_at

    def add_tokens_to(self, count: TokenCount) -> None:
        """Adds those that it has not yet added to this count."""
        is_known = count is self._counted_in
        if self.written < count.since or (is_known and self._counted_size == self._size):
            return
        with suppress(OSError, ValueError), opened(self.path) as (descriptor, info):
            if not (is_known and self._counted.holds(descriptor, info)):
                self._counted.move_to(descriptor, info, 0)
                self._counted_in = count
            for offset, data in self._counted.new_lines(descriptor, info):
                if used := records.subagents_tokens(data, offset):
                    count.add_from_a_subagent(used)
            self._counted_size = self._size


class Subagents:
    """Those of one session id. A file is opened only when it has grown."""

    def __init__(self, transcript: str) -> None:
        self._folder = f"{transcript.removesuffix('.jsonl')}/subagents"
        self._known: dict[str, Subagent] = {}
        self._all_checked = 0.0

    def look(self, look: Look, awaited: set[str]) -> list[Subagent]:
        """`awaited` holds the ids of agents and workflow runs that are still out, however long they were silent."""
        everything = abs(look.now - self._all_checked) > CHECK_OLD_EVERY
        if everything:
            self._all_checked = look.now
        self._list(look, self._folder, "")
        self._list_workflows(look, awaited, everything=everything)
        for each in self._known.values():
            if everything or not each.written or look.now - each.written < HOUR or each.id in awaited:
                each.check()
        return list(self._known.values())

    def _list_workflows(self, look: Look, awaited: set[str], *, everything: bool) -> None:
        lively = awaited | {each.run_id for each in self._known.values() if look.now - each.written < HOUR}
        known_runs = {each.run_id for each in self._known.values()}
        for run_id in look.names(f"{self._folder}/workflows").value or ():
            if everything or run_id in lively or run_id not in known_runs:
                self._list(look, f"{self._folder}/workflows/{run_id}", run_id)

    def _list(self, look: Look, folder: str, run_id: str) -> None:
        for name in look.names(folder, "agent-").value or ():
            if name.endswith(".jsonl") and (path := f"{folder}/{name}") not in self._known:
                self._known[path] = Subagent(path, run_id)


def newest_record(subagents: list[Subagent], since: float) -> float | None:
    """The last time that any of them wrote, if that was after `since`."""
    newest = since
    for each in sorted(subagents, key=lambda each: each.written, reverse=True):
        if each.written < newest - 1:
            break
        newest = max(newest, each.last_at() or 0)
    return newest if newest > since else None


def _descendants(task: Task, subagents: list[Subagent]) -> Iterator[Subagent]:
    recent = [each for each in subagents if each.written >= task.started]
    parents = {task.id}
    for _ in range(DEEPEST):
        children = [each for each in recent if each.id != task.id and each.parent() in parents]
        yield from children
        parents = {each.id for each in children}


def _family(task: Task, subagents: list[Subagent], *, has_a_file: bool) -> list[Subagent]:
    if task.workflow and not has_a_file:
        return [each for each in subagents if each.run_id and task.run_id in ("", each.run_id)]
    if not task.id:  # the client counts it, and we never saw its launch
        return subagents
    return list(_descendants(task, subagents))


def with_progress(task: Task, subagents: list[Subagent]) -> Task:
    """A fairy is at work while it, or any agent below it, writes."""
    if task.kind is not TaskKind.FAIRY:
        return task
    own = next((each for each in subagents if each.id == task.id), None)
    family = _family(task, subagents, has_a_file=own is not None)
    times = (task.active_at, own.last_at() if own else None, newest_record(family, task.started))
    task = replace(task, active_at=max(filter(None, times), default=None))
    if own is None:
        return task
    meta = own.meta()
    return replace(
        task,
        says_finished=meta.get("finished") is True and not (task.resumed or task.parked),
        description=(task.description == task.id and task_label(meta.get("description"))) or task.description,
    )
