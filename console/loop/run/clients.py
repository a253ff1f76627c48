"""Finding the clients that a round starts. A session is the round's only if one of the round's processes holds it."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import psutil

from console.host.family import Family
from console.host.files import Look
from console.model.base import Status
from console.model.times import as_time
from console.sources.claude.rounds import forget_old_rounds, note_round
from console.sources.claude.sessions.paths import file_info, find_transcript
from console.sources.codex.rollout import find_rollouts
from console.sources.run.records import ClientName

_SEARCH_EVERY = 2  # seconds
_SETTLING = 0.3  # file times are coarse, so a change may hide behind the one before it
_REGISTRY = "sessions"  # Claude Code's, with a file for each of its processes
_LOCKS = "thread-writer-locks"  # Codex keeps one open for each of its threads


class HeldSession(NamedTuple):
    client: ClientName
    home: str  # its client's own folder
    id: str

    def find_transcript(self) -> str | None:
        if self.client is ClientName.CODEX:
            return find_rollouts(self.home).get(self.id)
        return find_transcript(Look(0), self.home, self.id)


class ClientFinder:
    """A client may be gone within a second. So we watch where clients announce themselves, and search when one does.

    Claude Code rewrites its entry in place, which leaves the folder as it was. With --continue or --resume, the entry
    names a throwaway session until then. So the entries of the round's clients are watched as well.
    """

    def __init__(self, leader: int, began: float) -> None:
        self.found: dict[HeldSession, None] = {}  # in the order of their finding
        self._leader = leader
        self._family = Family(leader)
        self._began = began
        self._claude_homes: set[str] = set()
        self._folders: set[str] = set()  # in which clients announce themselves
        self._entries: set[str] = set()  # those that the last search read
        self._stamps: dict[str, int] = {}
        self._changed_at = time.monotonic()
        self._searched_at = 0.0
        self._learn_places(dict(os.environ))

    def watch(self) -> None:
        """Call often. It costs little until something changes."""
        now = time.monotonic()
        stamps = {path: _stamp(path) for path in self._folders | self._entries}
        if stamps != self._stamps:
            self._stamps = stamps
            self._changed_at = now
        if now - self._changed_at < _SETTLING or now - self._searched_at > _SEARCH_EVERY:
            self.search()

    def search(self) -> None:
        self._searched_at = time.monotonic()
        members = self._family.members()
        for process in members:
            with suppress(psutil.Error, OSError):
                self._learn_places(process.environ())
                self.found |= dict.fromkeys(_codex_threads(process))
        pids = dict.fromkeys([self._leader, *(process.pid for process in members)])  # a crash leaves its entry
        self._entries.clear()
        for pid in pids:
            for session in self._claude_sessions(pid):
                if session not in self.found:
                    note_round(session.home, session.id)
                self.found[session] = None

    def forget_old_rounds(self) -> None:
        for home in self._claude_homes:
            forget_old_rounds(home)

    def _learn_places(self, environment: dict[str, str]) -> None:
        """A script may give its clients folders of their own."""
        login = environment.get("HOME") or os.path.expanduser("~")
        claude_home = os.path.abspath(environment.get("CLAUDE_CONFIG_DIR") or f"{login}/.claude")
        codex_home = environment.get("CODEX_HOME") or f"{login}/.codex"
        self._claude_homes.add(claude_home)
        self._folders |= {f"{claude_home}/{_REGISTRY}", f"{codex_home}/{_LOCKS}"}

    def _claude_sessions(self, pid: int) -> Iterator[HeldSession]:
        for home in self._claude_homes:
            path = f"{home}/{_REGISTRY}/{pid}.json"
            found = Look(0).json(path)
            if found.status is not Status.ABSENT:
                self._entries.add(path)
            entry = found.value or {}
            started = as_time(entry.get("startedAt"), 1000) or found.written or 0
            session = entry.get("sessionId")
            if isinstance(session, str) and started >= self._began - 1:  # an older one had this pid before
                yield HeldSession(ClientName.CLAUDE_CODE, home, session)


def _stamp(path: str) -> int:
    info = file_info(path)
    return info.st_mtime_ns if info else 0


def _codex_threads(process: psutil.Process) -> Iterator[HeldSession]:
    for file in process.open_files():
        home, in_locks, name = file.path.rpartition(f"/{_LOCKS}/")
        if in_locks and name.endswith(".lock") and not name.startswith("."):
            yield HeldSession(ClientName.CODEX, home, name.removesuffix(".lock"))
