"""The sessions of a Claude Code config directory: which id a loop has now, who holds it, and what it is doing."""

from collections.abc import Collection
from itertools import pairwise

from msgspec.structs import replace

from console.host.files import Found, Look
from console.host.processes import Processes
from console.model.base import Status
from console.model.session import Activity, Client, Session
from console.sources.claude.sessions.chain import SessionChain, chain_of
from console.sources.claude.sessions.holders import Holders, live_client
from console.sources.claude.sessions.jobs import client_zone, held_jobs
from console.sources.claude.sessions.lineage import LONGEST_CHAIN, Lineage
from console.sources.claude.sessions.paths import Paths, file_info, session_of
from console.sources.claude.sessions.registry import Registry
from console.sources.claude.transcript import subagents
from console.sources.claude.transcript.following import Needs, Transcript
from console.sources.claude.transcript.subagents import Subagents


class Sessions:
    """Follows the sessions of one home from look to look. At each look, read the registry before anything else."""

    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._registry = Registry(processes)
        self._holders = Holders()
        self._paths = Paths()
        self._lineage = Lineage()
        self._transcripts: dict[str, Transcript] = {}  # by path
        self._subagents: dict[str, Subagents] = {}  # by the path of their session's transcript
        self._used: set[str] = set()  # the paths that were read at this look

    def forget_unused(self) -> None:
        self._transcripts = {path: each for path, each in self._transcripts.items() if path in self._used}
        self._subagents = {path: each for path, each in self._subagents.items() if path in self._used}
        self._paths.forget_unused()
        self._used = set()

    def registry(self, look: Look, root: str) -> Found[list[Client]]:
        found = self._registry.read(look, root)
        self._lineage.saw(found.value or [])
        self._holders.update(found)
        return found

    def recent(self, look: Look) -> list[str]:
        """The sessions that a client holds, or that one which crashed held within the last day."""
        return self._holders.recent_sessions(look.now)

    def was_held(self, session: str) -> bool:
        """Whether the registry names it, or did while it was followed."""
        return self._holders.ever_held(session)

    def find(self, look: Look, root: str, session: str, *, expected: bool = False) -> str | None:
        """Its transcript. One that no client holds is searched for only once, unless it is `expected`."""
        live = self._holders.live(session)
        if live:
            return self._paths.find(look, root, session, live.cwd, expected=True)
        return self._paths.find(look, root, session, expected=expected)

    def glance(self, look: Look, path: str, needs: Needs | None = None) -> Session:
        """What one transcript says by itself."""
        self._used.add(path)
        if path not in self._transcripts:
            self._transcripts[path] = Transcript(path)
        return self._transcripts[path].read(look, needs)

    def trace_back(self, look: Look, root: str, session: str, cleared: Collection[str] = ()) -> list[str]:
        """Its earlier ids, newest first. `cleared` holds the sessions that are known to have been opened by /clear."""
        client = self._holders.newest(session)
        current = session
        for _ in range(LONGEST_CHAIN):
            path = self.find(look, root, current)
            self._lineage.search_back(look, root, current, path, client, cleared=current in cleared)
            earlier = self._lineage.before(current)
            if not earlier:
                break
            current = earlier[0]
        return self._lineage.before(session)

    def _trace_on(self, look: Look, root: str, session: str) -> list[str]:
        """This id and the later ones, oldest first."""
        ids: list[str] = []
        current: str | None = session
        while current is not None and current not in ids:
            ids.append(current)
            self._search_successor(look, root, current)
            current = self._lineage.after(current)
        return ids

    def _search_successor(self, look: Look, root: str, session: str) -> None:
        path = self.find(look, root, session)
        if path is None:
            return
        transcript = self.glance(look, path)
        if transcript.successor:
            self._lineage.link(session, transcript.successor, copied=True)
        elif transcript.left_at and not self._holders.live(session):
            self._lineage.search_on(look, path, transcript.left_at)

    def chain(self, look: Look, root: str, session: str, cleared: Collection[str] = ()) -> SessionChain | None:
        """The conversation that this id is part of, or None if it has no transcript.

        Call `trace_back` first for each session that may be its successor.
        """
        later = self._trace_on(look, root, session)
        ids = [*reversed(later), *self.trace_back(look, root, session, cleared)]
        paths = self._paths_of(look, root, ids)
        transcripts = {name: self.glance(look, path) for name, path in paths.items()}
        return chain_of(look, ids, transcripts, self._holders, self._lineage)

    def _paths_of(self, look: Look, root: str, ids: list[str]) -> dict[str, str]:
        paths = {name: self.find(look, root, name) for name in ids}
        return {name: path for name, path in paths.items() if path}

    def is_only_a_copy(self, look: Look, root: str, session: Session) -> bool:
        """/fork and --fork-session repeat a loop's arms in a new session, and leave the loop where it was."""
        if not session.copied_from or self.trace_back(look, root, session.id):
            return False
        if max([session.last_arm, *session.fires]) > session.copied_until:
            return False
        original = self.find(look, root, session.copied_from)
        if original is None:
            return False
        return (self.glance(look, original).last_at or 0) >= session.copied_until

    def follow(
        self, look: Look, path: str, clients: list[Client], count_since: float | None = None, *, jobs: bool = False
    ) -> Session:
        """A session in full, with its earlier ids and its subagents, read as deeply as its client's state calls for."""
        root = path.rsplit("/", 3)[0]
        name = session_of(path)
        earlier = self.trace_back(look, root, name)
        paths = [path, *self._earlier_paths(look, root, earlier)]

        client = live_client(clients)
        zone = client_zone(self._processes, client)
        needs = Needs(jobs=jobs, count_since=count_since, zone=zone)
        if not clients:
            needs = needs._replace(tasks_since=0)
        elif client and client.activity is not Activity.IDLE:
            needs = needs._replace(tasks_since=client.holding_since)
        needs = self._with_inherited(look, paths, needs)

        session = self.glance(look, path, needs)
        if session.status is not Status.PRESENT:
            return session
        if session.last_at is None and not earlier and _is_empty(path):
            look.note(path, Status.INVALID, "it was emptied")  # a client makes the file with its first record
            return Session(name, path, Status.INVALID)
        session = _linked(session, earlier, needs.inherited, clients)
        session = replace(session, jobs=held_jobs(look, self._processes, session, client, zone))
        session = self._with_subagents(look, session, paths)

        clean_exit = self._holders.are_all_known and not clients and not session.successor
        switched_away = clean_exit and self._holders.any_changed_session(session.left_at)
        return replace(session, clean_exit=clean_exit, switched_away=switched_away)

    def _earlier_paths(self, look: Look, root: str, earlier: list[str]) -> list[str]:
        """Without a copy that was never written, which repeats none of its original's turns."""
        return [
            path
            for name, path in self._paths_of(look, root, earlier).items()
            if not self._lineage.is_copy(name) or self.glance(look, path).last_at
        ]

    def _with_inherited(self, look: Look, paths: list[str], needs: Needs) -> Needs:
        """Reads the earlier transcripts from the oldest on, each with what it inherits. `paths` are newest first."""
        for older, newer in pairwise(reversed(paths)):
            inherited = self.glance(look, older, needs)
            if self._lineage.is_copy(session_of(newer)):
                inherited = _without_what_is_copied(inherited, needs.inherited)
            needs = needs._replace(inherited=inherited)
        return needs

    def _with_subagents(self, look: Look, session: Session, paths: list[str]) -> Session:
        awaited = {name for task in session.tasks for name in (task.id, task.run_id)}
        found = []
        spend = session.spend
        for path in paths:
            if path not in self._subagents:
                self._subagents[path] = Subagents(path)
            its_own = self._subagents[path].look(look, awaited)
            found += its_own
            count = self._transcripts[path].token_count
            if spend and count:
                for subagent in its_own:
                    subagent.add_tokens_to(count)
                spend = replace(spend, tokens=spend.tokens + count.by_subagents)
        return replace(
            session,
            tasks=tuple(subagents.with_progress(task, found) for task in session.tasks),
            subagent_at=subagents.newest_record(found, session.turn.last_at if session.turn else 0),
            spend=spend,
        )


def _is_empty(path: str) -> bool:
    info = file_info(path)
    return info is not None and info.st_size == 0


def _linked(session: Session, earlier: list[str], inherited: Session | None, clients: list[Client]) -> Session:
    """With the ids that come before and after it."""
    if not session.handed_at and inherited and inherited.successor == session.id:
        session = replace(session, handed_at=inherited.handed_at)  # `←` writes the copy before any client runs
    successor = clients[0].session if clients else session.successor
    if successor == session.id:
        successor = ""
    return replace(session, predecessors=tuple(earlier), successor=successor)


def _without_what_is_copied(original: Session, before_original: Session | None) -> Session:
    """A copy repeats its original's turns, so they must not also be inherited."""
    before = before_original or Session("", "")
    return replace(original, fires=before.fires, spend=before.spend, goal=before.goal, failures=None)
