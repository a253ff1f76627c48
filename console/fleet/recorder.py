"""Between the fleet and the journal, so that a slow or locked journal holds up no verdict."""

import threading
from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from console.journal.journal import MOST_EVENTS, Journal
from console.journal.spare import keep_spare, read_spare
from console.model.base import Refusal
from console.model.memory import Memory
from console.model.status import AgentStatus

Change = Callable[[Memory], Memory]


class Recorder:
    """Each agent's memory, changed here at once and in the journal at the next `sync`. `sync` and `store` block."""

    def __init__(self, journal: Journal, now: Callable[[], float]) -> None:
        self.has_work = threading.Event()
        self._journal = journal
        self._now = now
        self._version = journal.version(ours=False)
        self._memories = journal.memories() or {}
        self._changes: deque[tuple[str, Change | None]] = deque()  # yet to be stored; None forgets the agent
        self._verdicts: deque[tuple[list[AgentStatus], float]] = deque(maxlen=MOST_EVENTS)
        self._newest: dict[str, AgentStatus] = {}  # of each agent in those
        self._overtaken: dict[str, float] = {}  # agents of which another process logged a later look, and its time
        self._lock = threading.Lock()  # over the five above; never held while the journal is used
        self._syncing = threading.RLock()
        self._passing_looks: dict[str, float] = {}
        self._spared: dict[str, Memory] | None = None  # the memories when we last saw to the spare copy
        if journal.path and not self._memories:
            for key, memory in read_spare(journal.path).items():
                self.change(key, _filled_from(memory))

    def memory(self, key: str) -> Memory:
        return self._memories.get(key, _NOTHING)

    def declared(self) -> list[str]:
        """The agents that had a loop when they were last seen."""
        with self._lock:
            return [key for key, memory in self._memories.items() if memory.declared]

    def running_members(self) -> dict[str, list[str]]:
        """By home, the members whose loop ran when they were last seen."""
        members: dict[str, list[str]] = {}
        with self._lock:
            for key, memory in self._memories.items():
                if memory.running_as and "#" in key:
                    home, _, member = key.rpartition("#")
                    members.setdefault(home, []).append(member)
        return members

    def change(self, key: str, change: Change | None) -> None:
        with self._lock:
            _apply(self._memories, key, change)
            self._changes.append((key, change))
        self.has_work.set()

    def log(self, statuses: list[AgentStatus]) -> None:
        if statuses:
            with self._lock:
                self._newest |= {status.key: status for status in statuses}
                self._verdicts.append((statuses, self._now()))
            self.has_work.set()

    def take_overtaken(self) -> dict[str, float]:
        with self._lock:
            overtaken = self._overtaken
            self._overtaken = {}
        return overtaken

    def store(self, key: str, change: Change) -> None:
        """For a change that counts only once it is in the journal. Raises Refusal, and then nothing has changed."""
        with self._syncing:
            self._store_changes()
            self._journal.amend(key, change, self._now())
            with self._lock:
                _apply(self._memories, key, change)

    def sync(self) -> set[str]:
        """Stores what is waiting, and takes in what other processes stored. Returns the agents that those changed."""
        with self._syncing:
            self.has_work.clear()
            try:
                self._store_changes()
                self._store_verdicts()
            except Refusal:  # the journal says what is wrong, and what is waiting goes on waiting
                pass
            if self._journal.version(ours=False) != self._version:
                self._note_passing_looks()
            changed = self._reload()
            self._keep_spare()
            return changed

    def _note_passing_looks(self) -> None:
        """A command may log a trouble that is over before we see it. Only we can then log the recovery."""
        looks = self._journal.looks_of_passers_by()
        with self._lock:
            self._overtaken |= dict(looks.items() - self._passing_looks.items())
        self._passing_looks = looks

    def _keep_spare(self) -> None:
        with self._lock:
            memories = dict(self._memories)
        if self._journal.path and self._journal.durable and memories != self._spared:
            keep_spare(self._journal.path, memories)
            self._spared = memories

    def _store_changes(self) -> None:
        while self._changes:
            key, change = self._changes[0]
            try:
                if change:
                    self._journal.amend(key, change, self._now())
                else:
                    self._journal.forget(key)
            except Refusal:
                raise
            except Exception:  # one that can never be stored must not block the rest
                self._drop_first_change()
                raise
            self._drop_first_change()

    def _drop_first_change(self) -> None:
        with self._lock:
            self._changes.popleft()

    def _store_verdicts(self) -> None:
        while self._verdicts:
            statuses, at = self._verdicts.popleft()
            try:
                overtaken = self._journal.log_verdicts(statuses, at, self._newest)
            except Refusal:
                self._verdicts.appendleft((statuses, at))
                raise
            with self._lock:
                self._overtaken |= overtaken
        with self._lock:
            if not self._verdicts:
                self._newest.clear()

    def _reload(self) -> set[str]:
        version = self._journal.version(ours=False)
        if version == self._version or (fresh := self._journal.memories()) is None:
            return set()
        if self._journal.version(ours=False).file != version.file:  # replaced as we read; the next sync takes it in
            return set()
        with self._lock:
            for key, change in self._changes:
                _apply(fresh, key, change)
            if self._version.file != version.file:  # another file: what we knew is not to be lost with the old one
                for key, known in self._memories.items():
                    if fresh.get(key) != known:
                        change = _filled_from(known)
                        self._changes.append((key, change))
                        _apply(fresh, key, change)
            changed = {key for key in fresh.keys() | self._memories.keys() if fresh.get(key) != self._memories.get(key)}
            self._version = version
            self._memories = fresh
        return changed


_NOTHING = Memory()


def _filled_from(known: Memory) -> Change:
    """Field by field, since whatever has been stored in the meantime is newer, and may be only a part."""

    def fill(stored: Memory) -> Memory:
        blank = [name for name in Memory.__struct_fields__ if getattr(stored, name) == getattr(_NOTHING, name)]
        return replace(stored, **{name: getattr(known, name) for name in blank})

    return fill


def _apply(memories: dict[str, Memory], key: str, change: Change | None) -> None:
    if change:
        memories[key] = change(memories.get(key, _NOTHING))
    else:
        memories.pop(key, None)
