"""Which session went on as which: /clear, /branch and /background each give a loop a new session id."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from console.host.files import Look
from console.model.session import Client, Life
from console.sources.claude.sessions.paths import project_folders, session_of, usual_folder, written
from console.sources.claude.transcript.ends import Opening, closing, opening

LONGEST_CHAIN = 32  # ids that are followed back
SAME_MOMENT = 1  # the client lets go of one session and opens the next within this
WRITE_DELAY = 5  # by then both files show it
MOST_TRIED = 30  # transcripts whose end is read, to find the one that was handed to a background client


def _transcripts(folder: str) -> Iterator[str]:
    return (f"{folder}/{name}" for name in Look(0).names(folder).value or () if name.endswith(".jsonl"))


class _NewSession(NamedTuple):
    """A session whose predecessor is sought."""

    id: str
    path: str | None
    first: Opening  # empty until its transcript is written
    client: Client | None  # it holds the session or held it, perhaps under a later id
    is_known_cleared: bool

    @property
    def holder(self) -> Client | None:
        """The client, if it has this very id."""
        if self.client and self.client.session == self.id:
            return self.client
        return None

    @property
    def began(self) -> float:
        """Zero if it is not known."""
        if self.first.at:
            return self.first.at
        return self.holder.session_since if self.holder else 0

    @property
    def may_come_from_clear(self) -> bool:
        return self.first.at is None or self.first.cleared or self.is_known_cleared

    @property
    def began_as_holder_switched(self) -> bool:
        """One that is older than the switch was resumed, and replaced nothing."""
        if self.first.at is None:
            return True
        if self.holder is None:
            return False
        return self.first.at >= (self.holder.session_since or self.holder.started) - WRITE_DELAY

    @property
    def is_in_background(self) -> bool:
        if self.first.at:
            return self.first.background
        return self.holder is not None and self.holder.background

    def is_settled(self, now: float) -> bool:
        """Whether the files show by now all that they ever will about its start."""
        holder = self.holder
        if holder is None:
            return now > self.began + WRITE_DELAY
        if self.first.at is None and holder.life is not Life.GONE and not holder.background:
            return False  # its first record is still to come
        return now > max(self.began, holder.started) + WRITE_DELAY


class Lineage:
    """Links between session ids. Each is looked for until the files can no longer show it, and then remembered."""

    def __init__(self) -> None:
        self._before: dict[str, str] = {}
        self._after: dict[str, str] = {}
        self._copies: set[str] = set()
        self._searched_back: set[tuple[str, float]] = set()
        self._searched_on: set[tuple[str, float]] = set()
        self._held: dict[tuple[int, float], str] = {}  # by each process, at the last look
        self._switched: dict[str, str] = {}  # what the process that holds a session held before it
        self._clients: list[Client] = []

    def before(self, session: str) -> list[str]:
        """Its earlier ids, newest first."""
        earlier: list[str] = []
        while session in self._before and len(earlier) < LONGEST_CHAIN:
            session = self._before[session]
            earlier.append(session)
        return earlier

    def after(self, session: str) -> str | None:
        return self._after.get(session)

    def is_copy(self, session: str) -> bool:
        """Whether its file may begin with a copy of its predecessor's conversation."""
        return session in self._copies

    def link(self, old: str, new: str, *, copied: bool) -> None:
        if old == new or new in self._before or new in self.before(old):
            return
        self._before[new] = old
        self._after[old] = new
        if copied:
            self._copies.add(new)

    def saw(self, clients: list[Client]) -> None:
        """Call with the whole registry, at each look."""
        held = {(client.pid, client.started): client.session for client in clients}
        self._switched = {new: old for new, old in self._switched.items() if new in held.values()}
        for process, session in held.items():
            old = self._held.get(process, session)
            if old != session:
                self._switched[session] = old
        self._held = held
        self._clients = clients

    def search_back(
        self, look: Look, root: str, session: str, path: str | None, client: Client | None, *, cleared: bool = False
    ) -> None:
        """Looks for the session that this one replaced. `client` holds it or held it, perhaps under a later id."""
        key = (session, client.started if client else 0)
        if session in self._before or key in self._searched_back:
            return
        new = _NewSession(session, path, opening(path) if path else Opening(), client, cleared)
        self._link_to_predecessor(look, root, new)
        if new.is_settled(look.now):
            self._searched_back.add(key)

    def _link_to_predecessor(self, look: Look, root: str, new: _NewSession) -> None:
        handovers = _handovers(look, root, new)
        if new.id in handovers:
            self.link(handovers[new.id], new.id, copied=True)
        elif new.first.forked_from:
            if self._was_free(new.first.forked_from, new.client) and not _was_only_forked(new):
                self.link(new.first.forked_from, new.id, copied=True)
        elif new.may_come_from_clear:
            old = self._replaced_by_clear(root, new, handovers)
            if old:
                self.link(old, new.id, copied=False)

    def _replaced_by_clear(self, root: str, new: _NewSession, handovers: dict[str, str]) -> str | None:
        if self._switched.get(new.id):
            return self._switched[new.id] if new.began_as_holder_switched else None
        if not new.began:
            return None
        return self._gone_quiet(root, new) or _first_session_of_job(new, handovers)

    def _gone_quiet(self, root: str, new: _NewSession) -> str | None:
        """Nothing names the session that /clear replaced: it is the one that had just gone quiet."""
        client = new.client
        likelihoods = {}
        for path, written_at in self._written_beside(root, new):
            other = session_of(path)
            last = closing(path)
            if new.is_in_background and not last.background:
                continue
            if last.left_at and abs(last.left_at - new.began) < SAME_MOMENT:
                return other
            last_at = last.at or 0
            if client and client.started <= last_at <= new.began and self._was_free(other, client):
                likelihoods[other] = (abs(written_at - new.began) < WRITE_DELAY, last_at)
        return max(likelihoods, key=lambda other: likelihoods[other], default=None)

    def _written_beside(self, root: str, new: _NewSession) -> Iterator[tuple[str, float]]:
        """The other transcripts in its folder that have no successor and are new enough, with when each was written."""
        since = new.began - WRITE_DELAY
        if new.client:
            since = min(since, new.client.started)
        for path in _transcripts(_folder(root, new.path, new.holder)):
            other = session_of(path)
            if other == new.id or other in self._after:
                continue
            written_at = written(path)
            if written_at >= since:
                yield path, written_at

    def search_on(self, look: Look, path: str, left_at: float) -> None:
        """Looks for what replaced a session that its client let go of. No registry entry may be left to lead to it."""
        session = session_of(path)
        if session in self._after or (session, left_at) in self._searched_on:
            return
        newer = [other for other in _transcripts(os.path.dirname(path)) if written(other) >= left_at - WRITE_DELAY]
        for other in newer:
            first = opening(other)
            if first.cleared and abs((first.at or 0) - left_at) < SAME_MOMENT:
                if not first.background or closing(path).background:
                    self.link(session, session_of(other), copied=False)
            elif first.forked_from == session and not self._entries_of(session_of(other)):
                self.link(session, session_of(other), copied=True)
        if look.now > left_at + WRITE_DELAY:
            self._searched_on.add((session, left_at))

    def _entries_of(self, session: str) -> list[Client]:
        return [client for client in self._clients if client.session == session]

    def _was_free(self, session: str, client: Client | None) -> bool:
        """A session that another process held while this client ran cannot have been this client's."""
        rivals = self._entries_of(session)
        if client is None:
            return not rivals
        if client.session_since:  # one that came later has only resumed it
            rivals = [rival for rival in rivals if rival.started < client.session_since]
        return not any(rival.alive or rival.activity_at >= client.started for rival in rivals)


def _folder(root: str, path: str | None, client: Client | None) -> str:
    """Where a session's transcript is, or where its client will write it."""
    if path:
        return os.path.dirname(path)
    return usual_folder(root, client.cwd if client else "")


def _was_only_forked(new: _NewSession) -> bool:
    """Whether the client began on a copy, and so never ran the loop. /branch keeps the process."""
    if new.client is None or new.client.session_since:
        return False
    original = closing(f"{os.path.dirname(new.path or '')}/{new.first.forked_from}.jsonl")
    return not original.left_at and new.client.started > (original.at or 0)


def _first_session_of_job(new: _NewSession, handovers: dict[str, str]) -> str | None:
    """A background job is named after its first session, which has no records if it ran no turn."""
    client = new.client
    if client is None or not client.job_id or new.began <= client.started:
        return None
    return next((session for session in handovers if session.startswith(client.job_id)), None)


def _handovers(look: Look, root: str, new: _NewSession) -> dict[str, str]:
    """The sessions that were handed to the background about when its client started, by the successor of each."""
    client = new.client
    if client is None or not client.background:
        return {}
    own_folder = _folder(root, new.path, client)
    folders = [own_folder] if os.path.isdir(own_folder) else project_folders(look, root)
    paths = [path for folder in folders for path in _transcripts(folder)]
    paths.sort(key=lambda path: abs(written(path) - client.started))
    handovers = {}
    for path in reversed(paths[:MOST_TRIED]):  # the nearest in time comes last, and wins
        successor = closing(path).successor
        if successor:
            handovers[successor] = session_of(path)
    return handovers
