"""Loops with no marker, found in a Claude Code config directory: a session with a wake, a cron job or a goal."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from console.host.files import Found, Look
from console.host.host import Host
from console.model.activity import OtherSession
from console.model.base import Status
from console.model.goal import Goal, GoalKind, RalphFile
from console.model.observation import Blindness, Observation
from console.model.session import Client, Life, Session, WakeOutcome
from console.model.settings import Target
from console.model.text import is_loop_command, safe_line
from console.model.times import DAY
from console.sources.claude import ralph
from console.sources.claude.rounds import is_a_round
from console.sources.claude.sessions.chain import SessionChain
from console.sources.claude.sessions.let_go import loops_let_go
from console.sources.claude.sessions.sessions import Sessions
from console.sources.claude.transcript.ends import opening
from console.sources.claude.transcript.following import Needs
from console.sources.engram.home import default_name
from console.sources.shelf import FINISHED_STAYS, Shelf

PLAIN_LOOP = "claude"  # its kind


class _Loop(NamedTuple):
    """What is kept of a loop between looks. Its key, the member, is the first session id that it was known by."""

    session: str  # the newest
    name: str = ""
    count_since: float = 0
    own_name: str = ""
    goal: Goal | None = None  # as at the last look, if that made it a loop of another kind

    @property
    def kind(self) -> str:
        return self.goal.kind.value if self.goal else PLAIN_LOOP


class _Reading(NamedTuple):
    """A loop as one look found it."""

    loop: _Loop
    session: Session
    clients: list[Client]
    ralph: RalphFile | None


class PlainSource:
    def __init__(self, target: Target, host: Host) -> None:
        self._target = target
        self._sessions = Sessions(host.processes)
        # A clean exit deletes the registry entry, and that death must be seen.
        self._loops = {member: _Loop(member) for member in target.remembered}
        self._has_searched = False
        self._clients: list[Client] = []  # the whole registry, at this look
        self._shelf = Shelf()
        self.others: list[Client] = []  # at the last look, the running clients whose session was no loop

    def observe(self, look: Look) -> list[Observation]:
        root = self._target.home
        look.watch(root)
        self.others = []
        registry = self._sessions.registry(look, root)
        blind = self._blindness(look, registry)
        if blind:
            return [Observation(default_name(root), PLAIN_LOOP, root, blind=blind)]

        self._clients = registry.value or []
        shared_problems = look.take_problems()
        chains, shelved = self._find_loops(look)
        loops = {member: self._loops[member] for member in shelved}
        found = []
        for member in sorted(chains):
            reading = self._read(look, member, chains[member])
            if reading is None:
                continue
            loops[member] = reading.loop
            found.append(
                Observation(
                    reading.loop.name or _name(member, "", reading.clients),
                    reading.loop.kind,
                    root,
                    member=member,
                    found_by_sweep=True,
                    problems=shared_problems + look.take_problems(),
                    session=reading.session,
                    ralph=reading.ralph,
                    registry=registry.status,
                    clients=tuple(reading.clients),
                    own_name=reading.loop.own_name,
                )
            )
        self._sessions.forget_unused()
        self._loops = loops
        self.others = _outside_loops(self._clients, found)
        self._shelve_finished(look, found)
        return sorted([*found, *shelved.values()], key=lambda seen: seen.member)

    def _shelve_finished(self, look: Look, found: list[Observation]) -> None:
        for seen in found:
            session = seen.session
            is_left = all(client.life is Life.GONE for client in seen.clients)
            if is_left and session and session.status is Status.PRESENT and session.is_over:
                self._shelf.put(look, seen, session.path)

    def _still_shelved(self, look: Look, in_use: set[str]) -> dict[str, Observation]:
        """Without those whose session a client has taken up again, under any of its ids."""
        shelved = self._shelf.unchanged(look)
        taken_up = [member for member in shelved if member in in_use or self._loops[member].session in in_use]
        taken_up += [member for member, seen in shelved.items() if ralph.has_its_file_again(seen)]
        self._shelf.take_off(taken_up)
        return {member: seen for member, seen in shelved.items() if member not in taken_up}

    def _blindness(self, look: Look, registry: Found[list[Client]]) -> Blindness | None:
        root = self._target.home
        # If the folder had loops, each of them is shown as missing instead, and can be dismissed.
        is_missing = not self._loops and not os.path.isdir(root)
        is_unreadable = registry.status is Status.UNREADABLE and not registry.value
        if not is_missing and not is_unreadable:
            return None
        why = look.problems[0].why if look.problems else "no such folder"
        return Blindness(f"{safe_line(root, 1000)} cannot be read: {why}")

    def _find_loops(self, look: Look) -> tuple[dict[str, SessionChain | None], dict[str, Observation]]:
        """By member, the loops to read and those that need no reading. None stands for a missing transcript."""
        root = self._target.home
        candidates = self._candidates(look)
        in_use = set(candidates)
        for session in candidates:
            in_use.update(self._sessions.trace_back(look, root, session))
        shelved = self._still_shelved(look, in_use)
        chains: dict[str, SessionChain | None] = {}
        taken: set[str] = set()  # the session ids of the loops so far
        for member, loop in self._loops.items():
            if member in shelved:
                continue
            self._sessions.find(look, root, loop.session, expected=True)
            chain = self._sessions.chain(look, root, loop.session)
            ids = chain.ids if chain else [loop.session]
            if ids[0] not in taken:
                chains[member] = chain
                taken.update(ids)
        for session in candidates:
            if session in taken:
                continue
            chain = self._sessions.chain(look, root, session)
            if chain and chain.ids[0] not in taken and self._is_loop(look, chain):
                chains[chain.ids[-1]] = chain
                taken.update(chain.ids)
        return chains, shelved

    def _candidates(self, look: Look) -> list[str]:
        """The sessions that may be loops. Transcripts are searched once; after that the registry shows each client."""
        sessions = self._sessions.recent(look) + ralph.sessions_named(look, self._clients)
        if not self._has_searched and not look.shallow:
            self._has_searched = True
            sessions += loops_let_go(look, self._target.home, since=look.now - DAY)
        return sessions

    def _is_loop(self, look: Look, chain: SessionChain) -> bool:
        """For a session that is not yet known as one."""
        session = self._sessions.glance(look, chain.path, Needs(jobs=True))
        if self._sessions.is_only_a_copy(look, self._target.home, session):
            return False
        if is_a_round(self._target.home, session):
            return False
        # What it armed under an earlier id counts, and so does a durable job that fires in it.
        if len(chain.ids) > 1 or session.fires or any(job.durable for job in session.jobs):
            session = self._sessions.follow(look, chain.path, chain.clients, jobs=True)
        if session.status is Status.PRESENT and session.last_at is None and not session.predecessors:
            return False  # its first record is still to be written
        if session.goal or ralph.state_file_of(look, session, chain.clients, self._clients):
            return chain.live is not None or _quiet_for(session, look.now) < DAY
        if chain.live:
            return _is_running_loop(session)
        return _was_killed_as_loop(session) and _quiet_for(session, look.now) < DAY

    def _read(self, look: Look, member: str, chain: SessionChain | None) -> _Reading | None:
        """None for a loop that is no longer listed."""
        loop = self._loops.get(member) or _Loop(member)
        file = None
        if chain:
            loop = self._updated(look, member, loop, chain)
            session, file = self._with_its_goal(look, loop, chain)
            clients = chain.clients
            if not clients and _ended_long_ago(session, look.now):
                return None
            if is_a_round(self._target.home, session):
                return None
        else:
            session = Session(loop.session, f"{self._target.home}/projects/*/{loop.session}.jsonl", Status.ABSENT)
            clients = [client for client in self._clients if client.session == loop.session]
        if session.status is Status.PRESENT:
            loop = loop._replace(goal=session.shown_goal)
        loop = loop._replace(own_name=_own_name(session, clients) or loop.own_name)
        return _Reading(loop, session, clients, file)

    def _with_its_goal(self, look: Look, loop: _Loop, chain: SessionChain) -> tuple[Session, RalphFile | None]:
        """A goal's budget starts when it is set, so what the session spent before then is left out."""
        known = loop.goal
        session = self._follow(look, chain, max(loop.count_since, known.set_at if known else 0))
        if session.status is not Status.PRESENT:
            return session, None
        if session.goal is None and known and known.kind is GoalKind.RALPH:  # only its file has shown it so far
            session = replace(session, goal=known)
        file = ralph.state_file_of(look, session, chain.clients, self._clients)
        goal = ralph.goal_of(session, file)
        if goal and goal.is_open and session.spend and session.spend.since < goal.set_at:
            session = self._follow(look, chain, goal.set_at)
        return (session if goal is session.goal else replace(session, goal=goal)), file

    def _updated(self, look: Look, member: str, loop: _Loop, chain: SessionChain) -> _Loop:
        """A name is given once, from the folder that the loop began in. A budget starts again with each new client."""
        first_path = self._sessions.find(look, self._target.home, member) or chain.path
        name = loop.name or _name(member, opening(first_path).cwd, chain.clients)
        loop = loop._replace(session=chain.ids[0], name=name)
        live = chain.live
        if live and not live.took_over:
            return loop._replace(count_since=live.started)
        return loop

    def _follow(self, look: Look, chain: SessionChain, budget_began: float) -> Session:
        count_since = budget_began if self._target.metered else None
        session = self._sessions.follow(look, chain.path, chain.clients, count_since, jobs=True)
        if session.status is Status.PRESENT and session.last_at is None and not session.predecessors:
            return Session(session.id, session.path, Status.INVALID)  # it was emptied
        return session


def _is_armed(session: Session) -> bool:
    if session.wake and session.wake.outcome is WakeOutcome.PENDING:
        return True
    return any(job.recurring or is_loop_command(session.loop_prompt) for job in session.jobs)


def _is_running_loop(session: Session) -> bool:
    """For a session whose client runs. One that cannot be read may be a loop, so it is shown."""
    if _is_armed(session) or session.loop_asked or session.status is Status.UNREADABLE:
        return True
    return session.wake is not None and not session.wake.is_one_off


def _was_killed_as_loop(session: Session) -> bool:
    """For a session whose client had gone before it was first seen."""
    if _is_armed(session) or session.loop_asked:
        return True
    is_in_a_turn = session.turn is not None and session.turn.ending is None
    return is_in_a_turn and not session.has_ended


def _quiet_for(session: Session, now: float) -> float:
    return now - (session.last_at or 0)


def _ended_long_ago(session: Session, now: float) -> bool:
    last_sign = max(session.last_at or 0, session.left_at or 0)
    return session.status is Status.PRESENT and session.is_over and now - last_sign > FINISHED_STAYS


def _outside_loops(clients: list[Client], loops: list[Observation]) -> list[Client]:
    looping = {client.pid for loop in loops for client in loop.clients if client.alive}
    return [client for client in clients if client.alive and client.pid not in looping]


def _own_name(session: Session, clients: list[Client]) -> str:
    """From --name or /rename. The registry has a new one first, and the transcript has it after the client has gone."""
    named = [client for client in clients if client.name_source == "user"]
    live_name = next((client.name for client in named if client.alive), "")
    any_name = named[0].name if named else ""
    return live_name or session.title or any_name


def as_other_session(client: Client) -> OtherSession:
    name = client.name if client.name_source != "derived" else ""
    return OtherSession(
        client.session,
        name or _name(client.session, "", [client]),
        client.cwd,
        client.activity,
        client.activity_at or client.started,
        client.waiting_for,
        client.asks,
    )


def _name(member: str, cwd: str, clients: list[Client]) -> str:
    if clients and not cwd:
        cwd = clients[0].cwd
    folder = os.path.basename(cwd)
    return f"{safe_line(folder, 40) or 'loop'}-{member[:4]}"
