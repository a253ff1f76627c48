"""The sessions of a Claude Code config directory: which id a loop has now, who holds it, and what it is doing."""

import math
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from console.host.files import Found, Look
from console.host.processes import Processes
from console.model.base import Status
from console.model.session import Activity, Client, Life, Session, WakeOutcome
from console.model.times import DAY
from console.sources.claude.sessions.jobs import client_zone, held_jobs
from console.sources.claude.sessions.lineage import LONGEST, WRITE_DELAY, Lineage
from console.sources.claude.sessions.paths import Paths, file_info, session_of
from console.sources.claude.sessions.registry import Registry
from console.sources.claude.transcript import subagents
from console.sources.claude.transcript.following import Needs, Transcript
from console.sources.claude.transcript.subagents import Subagents

HANDOVER = 60  # a background client that starts later than this has resumed the session, and not been handed it


class SessionChain(NamedTuple):
    """One conversation, through every id that it has had."""

    ids: list[str]  # newest first
    path: str  # of the newest transcript that holds a turn
    clients: list[Client]

    @property
    def live(self) -> Client | None:
        return _newest([client for client in self.clients if client.life is not Life.GONE])


def _newest(clients: list[Client]) -> Client | None:
    return max(clients, key=lambda client: client.started, default=None)


def _root_of(path: str) -> str:
    return path.rsplit("/", 3)[0]


class Sessions:
    """Follows the sessions of one home from look to look. At each look, read the registry before anything else."""

    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._registry, self._paths, self._lineage = Registry(processes), Paths(), Lineage()
        self._transcripts: dict[str, Transcript] = {}
        self._subagents: dict[str, Subagents] = {}
        self._used: set[str] = set()
        self._holders: dict[str, list[Client]] = {}  # by session id
        self._last_holders: dict[str, Client] = {}  # of the sessions that we follow
        self._registry_is_whole = False

    def forget_unused(self) -> None:
        self._transcripts = {path: each for path, each in self._transcripts.items() if path in self._used}
        self._subagents = {path: each for path, each in self._subagents.items() if path in self._used}
        self._paths.forget_unused()
        self._used = set()

    def registry(self, look: Look, root: str) -> Found[list[Client]]:
        found = self._registry.read(look, root)
        self._lineage.saw(found.value or [])
        self._holders, self._registry_is_whole = {}, found.status is Status.PRESENT
        for client in found.value or ():
            self._holders.setdefault(client.session, []).append(client)
        return found

    def recent(self, look: Look) -> list[str]:
        """The sessions that a client holds, or that one which crashed held within the last day."""
        return [
            session
            for session, clients in self._holders.items()
            if any(
                each.life is not Life.GONE or look.now - max(each.activity_at, each.started) < DAY for each in clients
            )
        ]

    def find(self, look: Look, root: str, session: str, *, expected: bool = False) -> str | None:
        """Its transcript. One that no client holds is searched for only once, unless it is `expected`."""
        live = self._live(session)
        return self._paths.find(look, root, session, live.cwd if live else "", expected=expected or bool(live))

    def glance(self, look: Look, path: str, needs: Needs | None = None) -> Session:
        self._used.add(path)
        if path not in self._transcripts:
            self._transcripts[path] = Transcript(path)
        return self._transcripts[path].read(look, needs)

    def was_held(self, session: str) -> bool:
        """Whether the registry names it, or did while we followed it."""
        return session in self._holders or session in self._last_holders

    def _live(self, session: str) -> Client | None:
        return _newest([client for client in self._holders.get(session, ()) if client.life is not Life.GONE])

    def trace_back(self, look: Look, root: str, session: str, cleared: Collection[str] = ()) -> list[str]:
        """Its earlier ids, newest first. `cleared` holds the sessions that are known to have been opened by /clear."""
        client, current = _newest(self._holders.get(session, [])), session
        for _ in range(LONGEST):
            path = self.find(look, root, current)
            self._lineage.search_back(look, root, current, path, client, cleared=current in cleared)
            if not (earlier := self._lineage.before(current)):
                break
            current = earlier[0]
        return self._lineage.before(session)

    def is_only_a_copy(self, look: Look, root: str, session: Session) -> bool:
        """/fork and --fork-session repeat a loop's arms in a new session, and leave the loop where it was."""
        if not session.copied_from or self.trace_back(look, root, session.id):
            return False
        if max([session.last_arm, *session.fires]) > session.copied_until:
            return False
        original = self.find(look, root, session.copied_from)
        return original is not None and (self.glance(look, original).last_at or 0) >= session.copied_until

    def _trace_on(self, look: Look, root: str, session: str) -> list[str]:
        """This id and the later ones, oldest first."""
        ids = [session]
        while True:
            if path := self.find(look, root, session):
                seen = self.glance(look, path)
                if seen.successor:
                    self._lineage.link(session, seen.successor, copied=True)
                elif seen.left_at and not self._live(session):
                    self._lineage.search_on(look, path, seen.left_at)
            if (following := self._lineage.after(session)) is None or following in ids:
                return ids
            ids.append(session := following)

    def thread(self, look: Look, root: str, session: str, cleared: Collection[str] = ()) -> SessionChain | None:
        """The conversation that this id is part of, or None if it has no transcript.

        Call `trace_back` first for each session that may be its successor.
        """
        later = self._trace_on(look, root, session)
        ids = [*reversed(later), *self.trace_back(look, root, session, cleared)]
        paths = {name: path for name in ids if (path := self.find(look, root, name))}
        seen = {name: self.glance(look, path) for name, path in paths.items()}
        # A person can go back to an earlier id, so the newest is not always the one in use.
        held = next((name for name in ids if self._live(name)), None)
        in_use = held or max(ids, key=lambda name: _used_at(seen, name))
        while ids[0] != in_use and in_use in seen and seen[in_use].successor and not self._has_resumed(seen[in_use]):
            in_use = ids[ids.index(in_use) - 1]
        ids = ids[ids.index(in_use) :]
        newest = next((name for name in ids if name in seen and not self._is_unwritten(name, seen)), None)
        if newest is None:
            return None
        clients = self._clients_of(ids[0], seen[newest])
        if old := next(
            (seen[name] for new, name in pairwise(ids) if name in seen and seen[name].successor == new), None
        ):
            client = _newest(clients)
            if not (client and _was_started_again(look, client, old, seen.get(old.successor))):
                clients = self._handed_over(old, clients) if old.successor == ids[0] else _carried_on(old, clients)
        for name in ids[1:]:
            if (other := self._live(name)) and name in seen and _runs_it_too(other, seen[name]):
                clients = [*clients, other]
        return SessionChain(ids, paths[newest], clients)

    def _is_unwritten(self, name: str, seen: dict[str, Session]) -> bool:
        """Whether a new id's file does not yet tell what its predecessor's does."""
        before = next((seen[each] for each in self._lineage.before(name) if each in seen), None)
        session = seen[name]
        if before is None or session.status is not Status.PRESENT:
            return False
        if self._lineage.is_copy(name) and before.turn:
            return session.turn is None or (session.turn.last_at < before.turn.last_at and not session.wake)
        return session.last_at is None

    def _has_resumed(self, old: Session) -> bool:
        """Whether a client took up a session after it had been handed on."""
        live = self._live(old.id)
        return bool(live and live.started > (old.handed_at or 0))

    def _handed_over(self, old: Session, clients: list[Client]) -> list[Client]:
        """The client that a session was handed to has its wake and tasks. Until it is there, the old one holds it."""
        if not clients:
            return [live] if (live := self._live(old.id)) else []
        deadline = (old.handed_at or 0) + HANDOVER
        return [
            replace(each, took_over=True, came_back=False) if max(each.started, each.session_since) < deadline else each
            for each in clients
        ]

    def _clients_of(self, session: str, seen: Session) -> list[Client]:
        """Without the entries of clients that crashed before the last one ran, and with a crash that was tidied up."""
        clients, last = self._holders.get(session, []), self._last_holders.get(session)
        newest = _newest(clients)
        if newest and (last is None or newest.started >= last.started):
            last = self._last_holders[session] = newest
        if self._live(session):
            left_at = (seen.id == session and seen.last_left_at) or math.inf
            return [replace(each, came_back=each.session_since > left_at) for each in clients]
        if last and last.life is Life.GONE and not _was_succeeded(last, seen):
            return [last]
        return []

    def follow(
        self, look: Look, path: str, clients: list[Client], count_since: float | None = None, *, jobs: bool = False
    ) -> Session:
        """A session in full, read as deeply as its client's state calls for."""
        client = _newest([each for each in clients if each.life is not Life.GONE])
        root, name = _root_of(path), session_of(path)
        earlier = self.trace_back(look, root, name)
        paths = [found for each in earlier if (found := self.find(look, root, each))]
        # A copy that was never written tells none of its original's turns again.
        paths = [
            each for each in paths if not self._lineage.is_copy(session_of(each)) or self.glance(look, each).last_at
        ]
        needs = Needs(jobs=jobs, count_since=count_since)
        zone = client_zone(self._processes, client)
        needs = needs._replace(zone=zone)
        if not clients or (client and client.activity is not Activity.IDLE):
            needs = needs._replace(tasks_since=client.holding_since if client else 0)
        for before, after in reversed(list(zip(paths, [path, *paths], strict=False))):
            inherited = self.glance(look, before, needs)
            if self._lineage.is_copy(session_of(after)):
                inherited = _without_what_is_copied(inherited, needs.inherited)
            needs = needs._replace(inherited=inherited)
        session = self.glance(look, path, needs)
        if session.status is not Status.PRESENT:
            return session
        if session.last_at is None and not earlier and (info := file_info(path)) and info.st_size == 0:
            look.note(path, Status.INVALID, "it was emptied")  # a client makes the file with its first record
            return Session(name, path, Status.INVALID)
        if not session.handed_at and needs.inherited and needs.inherited.successor == name:
            # `←` writes the copy before any client runs.
            session = replace(session, handed_at=needs.inherited.handed_at)
        successor = clients[0].session if clients else session.successor
        successor = "" if successor == name else successor
        session = replace(session, predecessors=tuple(earlier), successor=successor)
        session = replace(session, jobs=held_jobs(look, self._processes, session, client, zone))
        clean_exit = self._registry_is_whole and not clients and not successor
        switched_away = clean_exit and self._took_another_session(session.left_at)
        session = self._with_subagents(look, session, [path, *paths])
        return replace(session, clean_exit=clean_exit, switched_away=switched_away)

    def _took_another_session(self, at: float | None) -> bool:
        """Whether some client changed its session at that moment."""
        changes = (client.session_since for clients in self._holders.values() for client in clients)
        return at is not None and any(abs(change - at) < WRITE_DELAY for change in changes)

    def _with_subagents(self, look: Look, session: Session, paths: list[str]) -> Session:
        awaited = {name for task in session.tasks for name in (task.id, task.run_id)}
        found = []
        for path in paths:
            if path not in self._subagents:
                self._subagents[path] = Subagents(path)
            found += self._subagents[path].look(look, awaited)
        spend = session.spend
        return replace(
            session,
            tasks=tuple(subagents.with_progress(task, found) for task in session.tasks),
            subagent_at=subagents.newest_record(found, session.turn.last_at if session.turn else 0),
            spend=spend and replace(spend, tokens=spend.tokens + sum(each.tokens(spend.since) for each in found)),
        )


def _was_started_again(look: Look, client: Client, old: Session, new: Session | None) -> bool:
    """`claude attach` restarts a job that died, with no wake. It sets aside a transcript that had no turn yet."""
    if new and new.turn and (old.handed_at or math.inf) < new.turn.started < client.started - WRITE_DELAY:
        return True
    return bool(look.names(old.path.rpartition("/")[0], f"{old.successor}.orphaned-").value)


def _carried_on(old: Session, clients: list[Client]) -> list[Client]:
    """The client that a session was handed to keeps its wake and tasks through a later /clear or /branch."""
    deadline = (old.handed_at or 0) + HANDOVER
    return [
        replace(each, took_over=True) if each.background and each.session_since and each.started < deadline else each
        for each in clients
    ]


def _used_at(seen: dict[str, Session], name: str) -> float:
    return (seen[name].last_at or 0) if name in seen else 0


def _without_what_is_copied(before: Session, before_that: Session | None) -> Session:
    """A copy tells its original's turns again, so they must not also be inherited."""
    source = before_that or Session("", "")
    return replace(before, fires=source.fires, spend=source.spend, failures=None)


def _runs_it_too(client: Client, old: Session) -> bool:
    """Whether a client that resumed a loop's earlier id has something armed there, so that the loop runs twice."""
    if client.started < (old.handed_at or 0):  # it is the one that handed it on, about to exit
        return False
    wake = old.wake
    is_armed = (
        wake and wake.outcome is WakeOutcome.PENDING and wake.armed_at >= max(client.started, client.session_since)
    )
    return bool(is_armed) or any(job.recurring for job in old.jobs)


def _was_succeeded(crashed: Client, session: Session) -> bool:
    """Whether another client ran the session after this one. The entry changes with every turn that its own runs."""
    last_sign = max(crashed.started, crashed.activity_at)
    if session.left_at and session.left_at >= last_sign and not session.successor:
        return True
    was_at_rest = crashed.activity in (Activity.IDLE, Activity.SHELL)
    return bool(was_at_rest and session.turn and session.turn.started > last_sign + WRITE_DELAY)
