"""Loops with no marker, found in a Claude Code config directory: /loop, or any session with a wake or a cron job."""

import os
from typing import NamedTuple

from console.host.files import Look
from console.host.host import Host
from console.model.activity import OtherSession
from console.model.base import Status
from console.model.observation import Blindness, Observation
from console.model.session import Client, Session, WakeOutcome
from console.model.settings import Target
from console.model.text import is_loop_command, safe_line
from console.model.times import DAY
from console.sources.claude.sessions.clients import SessionChain, Sessions
from console.sources.claude.sessions.let_go import loops_let_go
from console.sources.claude.transcript.ends import opening
from console.sources.claude.transcript.following import Needs
from console.sources.engram.home import default_name

PLAIN_LOOP = "claude"  # its kind
ENDED_STAYS = 7 * DAY  # how long a loop that ended by itself is listed after its client has gone


class _Loop(NamedTuple):
    """What we keep of a loop that we have seen. Its key, the member, is the first session id that we knew it by."""

    session: str  # the newest
    name: str = ""
    count_since: float = 0
    own_name: str = ""


class PlainSource:
    def __init__(self, target: Target, host: Host) -> None:
        self._target = target
        self._sessions = Sessions(host.processes)
        # A clean exit deletes the registry entry, and that death must be seen.
        self._loops = {member: _Loop(member) for member in target.remembered}
        self._has_searched = False
        self.others: list[Client] = []  # at the last look, the running clients whose session was no loop

    @staticmethod
    def claims(home: str) -> bool:
        if any(os.path.lexists(f"{home}/{name}") for name in ("loop-mode.json", "knowledge.db")):
            return False
        name = os.path.basename(home)
        return name.startswith(".claude") or (os.path.isdir(f"{home}/projects") and not name.startswith(".engram"))

    def observe(self, look: Look) -> list[Observation]:
        root = self._target.home
        look.watch(root)
        self.others = []
        registry = self._sessions.registry(look, root)
        is_missing = not (self._loops or os.path.isdir(root))  # else each of its loops is, and can be dismissed
        if is_missing or (registry.status is Status.UNREADABLE and not registry.value):
            why = look.problems[0].why if look.problems else "no such folder"
            blind = Blindness(f"{safe_line(root, 1000)} cannot be read: {why}")
            return [Observation(default_name(root), PLAIN_LOOP, root, blind=blind)]
        shared, found, loops = look.take_problems(), [], {}
        for member, thread in sorted(self._threads(look).items(), key=lambda each: each[0]):
            loop = self._loops.get(member) or _Loop(member)
            if thread:
                loop = self._updated(look, member, loop, thread)
                count_since = loop.count_since if self._target.metered else None
                session = self._sessions.follow(look, thread.path, thread.clients, count_since, jobs=True)
                clients = thread.clients
                if session.status is Status.PRESENT and session.last_at is None and not session.predecessors:
                    session = Session(session.id, session.path, Status.INVALID)  # it was emptied
                has_ended = session.status is Status.PRESENT and session.has_ended
                if not clients and has_ended and look.now - (session.last_at or 0) > ENDED_STAYS:
                    continue
            else:
                session = Session(loop.session, f"{root}/projects/*/{loop.session}.jsonl", Status.ABSENT)
                clients = [client for client in registry.value or () if client.session == loop.session]
            loop = loops[member] = loop._replace(own_name=_own_name(session, clients) or loop.own_name)
            found.append(
                Observation(
                    loop.name or _name(member, "", clients),
                    PLAIN_LOOP,
                    root,
                    member=member,
                    found_by_sweep=True,
                    problems=shared + look.take_problems(),
                    session=session,
                    registry=registry.status,
                    clients=tuple(clients),
                    own_name=loop.own_name,
                )
            )
        self._sessions.forget_unused()
        self._loops = loops
        looping = {client.pid for seen in found for client in seen.clients if client.alive}
        self.others = [client for client in registry.value or () if client.alive and client.pid not in looping]
        return found

    def _threads(self, look: Look) -> dict[str, SessionChain | None]:
        """Each loop by its member: those that we know, then any new one. None stands for a missing transcript."""
        root, sessions = self._target.home, self._sessions
        recent = sessions.recent(look)
        if not (self._has_searched or look.shallow):  # from then on, the registry shows each client that runs
            self._has_searched = True
            recent += loops_let_go(look, root, since=look.now - DAY)
        for session in recent:
            sessions.trace_back(look, root, session)
        threads: dict[str, SessionChain | None] = {}
        taken: set[str] = set()
        for member, loop in self._loops.items():
            sessions.find(look, root, loop.session, expected=True)
            thread = sessions.thread(look, root, loop.session)
            if (thread.ids[0] if thread else loop.session) not in taken:
                threads[member] = thread
                taken.update(thread.ids if thread else [loop.session])
        for session in recent:
            thread = None if session in taken else sessions.thread(look, root, session)
            if thread and thread.ids[0] not in taken and self._is_loop(look, thread):
                threads[thread.ids[-1]] = thread
                taken.update(thread.ids)
        return threads

    def _is_loop(self, look: Look, thread: SessionChain) -> bool:
        session = self._sessions.glance(look, thread.path, Needs(jobs=True))
        if self._sessions.is_only_a_copy(look, self._target.home, session):
            return False
        # What it armed under an earlier id counts, and so does a durable job that fires in it.
        if len(thread.ids) > 1 or session.fires or any(job.durable for job in session.jobs):
            session = self._sessions.follow(look, thread.path, thread.clients, jobs=True)
        wake = session.wake
        is_pending = bool(wake and wake.outcome is WakeOutcome.PENDING)
        is_armed = is_pending or any(job.recurring or is_loop_command(session.loop_prompt) for job in session.jobs)
        if thread.live:
            has_looped = bool(session.loop_asked or (wake and not wake.is_one_off))
            return is_armed or has_looped or session.status is Status.UNREADABLE
        is_in_a_turn = bool(session.turn and session.turn.ending is None)
        is_loop = is_armed or bool(session.loop_asked) or (is_in_a_turn and not session.has_ended)
        return is_loop and look.now - (session.last_at or 0) < DAY  # killed before we ever saw it alive

    def _updated(self, look: Look, member: str, loop: _Loop, thread: SessionChain) -> _Loop:
        """A name is given once, from the folder that the loop began in. A run is one client's, and its heirs'."""
        first = self._sessions.find(look, self._target.home, member) or thread.path
        name = loop.name or _name(member, opening(first).cwd, thread.clients)
        live = thread.live
        count_since = live.started if live and not live.took_over else loop.count_since
        return loop._replace(session=thread.ids[0], name=name, count_since=count_since)


def _own_name(session: Session, clients: list[Client]) -> str:
    """From --name or /rename. The registry has a new one first, and the transcript has it after the client has gone."""
    named = [client for client in clients if client.name_source == "user"]
    live = next((client.name for client in named if client.alive), "")
    return live or session.title or (named[0].name if named else "")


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
    folder = os.path.basename(cwd or (clients[0].cwd if clients else ""))
    return f"{safe_line(folder, 40) or 'loop'}-{member[:4]}"
