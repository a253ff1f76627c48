"""Which session went on as which: /clear, /branch and /background each give a loop a new session id."""

import os
from collections.abc import Iterator

from console.host.files import Look
from console.model.session import Client, Life
from console.sources.claude.sessions.paths import project_folders, session_of, usual_folder, written
from console.sources.claude.transcript.ends import Opening, closing, opening

LONGEST = 32  # ids that we follow back
SAME_MOMENT = 1  # the client lets go of one session and opens the next within this
WRITE_DELAY = 5  # by then both files show it
MOST_TRIED = 30  # transcripts whose end we read, to find the one that was handed to a background client


def _transcripts(folder: str) -> Iterator[str]:
    return (f"{folder}/{name}" for name in Look(0).names(folder).value or () if name.endswith(".jsonl"))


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
        while len(earlier) < LONGEST and (session := self._before.get(session, "")):
            earlier.append(session)
        return earlier

    def after(self, session: str) -> str | None:
        return self._after.get(session)

    def is_copy(self, session: str) -> bool:
        """Whether its file may begin with a copy of its predecessor's conversation."""
        return session in self._copies

    def link(self, old: str, new: str, *, copied: bool) -> None:
        if old != new and new not in self._before and new not in self.before(old):
            self._before[new], self._after[old] = old, new
            if copied:
                self._copies.add(new)

    def saw(self, clients: list[Client]) -> None:
        """Call with the whole registry, at each look."""
        held = {(client.pid, client.started): client.session for client in clients}
        self._switched = {new: old for new, old in self._switched.items() if new in held.values()}
        for process, session in held.items():
            if (old := self._held.get(process, session)) != session:
                self._switched[session] = old
        self._held, self._clients = held, clients

    def search_back(
        self, look: Look, root: str, session: str, path: str | None, client: Client | None, *, cleared: bool = False
    ) -> None:
        """Looks for the session that this one replaced. `client` holds it or held it, perhaps under a later id."""
        key = (session, client.started if client else 0)
        if session in self._before or key in self._searched_back:
            return
        first = opening(path) if path else Opening()
        holder = client if client and client.session == session else None
        began = first.at or (holder and holder.session_since)
        handed = _handovers(look, root, client, path) if client and client.background else {}
        if old := handed.get(session):
            self.link(old, session, copied=True)
        elif first.forked_from:
            if self._was_free(first.forked_from, client) and not (client and _only_forked(client, path, first)):
                self.link(first.forked_from, session, copied=True)
        elif (old := self._switched.get(session)) and (first.at is None or first.cleared or cleared):
            if first.at is None or (holder and first.at >= (holder.session_since or holder.started) - WRITE_DELAY):
                self.link(old, session, copied=False)
        elif began and (first.cleared or cleared or first.at is None):
            folder = os.path.dirname(path) if path else usual_folder(root, holder.cwd if holder else "")
            background = first.background if first.at else bool(holder and holder.background)
            old = self._cleared_away(folder, session, began, client, background=background)
            if not old and client and client.job_id and began > client.started:
                # A job is named after its first session, which has no records if it ran no turn.
                old = next((each for each in handed if each.startswith(client.job_id)), None)
            if old:
                self.link(old, session, copied=False)
        newest = max(began or 0, holder.started if holder else 0)
        is_awaited = first.at is None and holder and holder.life is not Life.GONE and not holder.background
        if look.now > newest + WRITE_DELAY and not is_awaited:
            self._searched_back.add(key)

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
            elif first.forked_from == session and all(each.session != session_of(other) for each in self._clients):
                self.link(session, session_of(other), copied=True)
        if look.now > left_at + WRITE_DELAY:
            self._searched_on.add((session, left_at))

    def _was_free(self, session: str, client: Client | None) -> bool:
        """A session that another process held while this one ran cannot have been this one's."""
        if client is None:
            return all(each.session != session for each in self._clients)
        rivals = [each for each in self._clients if each.session == session]
        if client.session_since:  # one that came later has only resumed it
            rivals = [each for each in rivals if each.started < client.session_since]
        return not any(each.alive or each.activity_at >= client.started for each in rivals)

    def _cleared_away(
        self, folder: str, session: str, began: float, client: Client | None, *, background: bool
    ) -> str | None:
        """Nothing names the session that /clear replaced: it is the one that had just gone quiet."""
        since = min(client.started, began - WRITE_DELAY) if client else began - WRITE_DELAY
        claims = {}
        for path in _transcripts(folder):
            other = session_of(path)
            if other == session or other in self._after or (touched := written(path)) < since:
                continue
            last = closing(path)
            if background and not last.background:
                continue
            if last.left_at and abs(last.left_at - began) < SAME_MOMENT:
                return other
            if client and client.started <= (last.at or 0) <= began and self._was_free(other, client):
                claims[other] = (abs(touched - began) < WRITE_DELAY, last.at or 0)
        return max(claims, key=claims.__getitem__, default=None)


def _only_forked(client: Client, path: str | None, first: Opening) -> bool:
    """Whether the client began on a copy, and so never ran the loop. /branch keeps the process."""
    original = closing(f"{os.path.dirname(path or '')}/{first.forked_from}.jsonl")
    return not client.session_since and not original.left_at and client.started > (original.at or 0)


def _handovers(look: Look, root: str, client: Client, path: str | None) -> dict[str, str]:
    """Sessions by the successor that each one's transcript names, from those written about when the client started."""
    folder = os.path.dirname(path) if path else usual_folder(root, client.cwd)
    folders = [folder] if os.path.isdir(folder) else project_folders(look, root)
    paths = [each for folder in folders for each in _transcripts(folder)]
    paths.sort(key=lambda each: abs(written(each) - client.started))
    return {new: session_of(each) for each in reversed(paths[:MOST_TRIED]) if (new := closing(each).successor)}
