"""One conversation through every session id that it has had: which id is in use, and which clients run it."""

import math
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from console.host.files import Look
from console.model.base import Status
from console.model.session import Client, Session, WakeOutcome
from console.sources.claude.sessions.holders import Holders, live_client, newest_client
from console.sources.claude.sessions.lineage import WRITE_DELAY, Lineage

HANDOVER = 60  # a background client that starts later than this has resumed the session, and not been handed it


class SessionChain(NamedTuple):
    ids: list[str]  # newest first
    path: str  # of the newest transcript that holds a turn
    clients: list[Client]

    @property
    def live(self) -> Client | None:
        return live_client(self.clients)


def chain_of(
    look: Look, ids: list[str], transcripts: dict[str, Session], holders: Holders, lineage: Lineage
) -> SessionChain | None:
    """`ids` are newest first, and `transcripts` holds those that have one. None if no transcript tells anything."""
    ids = ids[_place_in_use(ids, transcripts, holders) :]
    written = [name for name in ids if name in transcripts and not _is_unwritten(name, transcripts, lineage)]
    if not written:
        return None
    newest = transcripts[written[0]]
    clients = holders.clients_of(ids[0], newest)
    clients = _after_handover(look, ids, transcripts, clients, holders)
    return SessionChain(ids, newest.path, clients + _clients_of_earlier_ids(ids, transcripts, holders))


def _place_in_use(ids: list[str], transcripts: dict[str, Session], holders: Holders) -> int:
    """A person can go back to an earlier id, so the newest is not always the one in use."""

    def last_used(name: str) -> float:
        if name not in transcripts:
            return 0
        return transcripts[name].last_at or 0

    held = [name for name in ids if holders.live(name)]
    place = ids.index(held[0] if held else max(ids, key=last_used))
    while place > 0 and _stays_handed_on(transcripts.get(ids[place]), holders):
        place -= 1
    return place


def _stays_handed_on(session: Session | None, holders: Holders) -> bool:
    """Whether it was handed to the background, and no client has taken it up since."""
    if session is None or not session.successor:
        return False
    live = holders.live(session.id)
    return live is None or live.started <= (session.handed_at or 0)


def _is_unwritten(name: str, transcripts: dict[str, Session], lineage: Lineage) -> bool:
    """Whether a new id's file does not yet tell what its predecessor's does."""
    session = transcripts[name]
    earlier = [transcripts[each] for each in lineage.before(name) if each in transcripts]
    if not earlier or session.status is not Status.PRESENT:
        return False
    turn_before = earlier[0].turn
    if not lineage.is_copy(name) or turn_before is None:
        return session.last_at is None
    if session.turn is None:
        return True
    return session.turn.last_at < turn_before.last_at and not session.wake


def _last_handed_on(ids: list[str], transcripts: dict[str, Session]) -> Session | None:
    for newer, older in pairwise(ids):
        if older in transcripts and transcripts[older].successor == newer:
            return transcripts[older]
    return None


def _after_handover(
    look: Look, ids: list[str], transcripts: dict[str, Session], clients: list[Client], holders: Holders
) -> list[Client]:
    """Marks the client that the conversation was handed to, which has its wake and tasks."""
    old = _last_handed_on(ids, transcripts)
    if old is None:
        return clients
    newest = newest_client(clients)
    if newest and _was_started_again(look, newest, old, transcripts.get(old.successor)):
        return clients
    deadline = (old.handed_at or 0) + HANDOVER
    if old.successor != ids[0]:
        return [_carried_on(client, deadline) for client in clients]
    if clients:
        return [_handed_to(client, deadline) for client in clients]
    giver = holders.live(old.id)  # it holds the session until the new client is there
    return [giver] if giver else []


def _was_started_again(look: Look, client: Client, old: Session, new: Session | None) -> bool:
    """`claude attach` restarts a job that died, with no wake. It sets aside a transcript that had no turn yet."""
    if new and new.turn and (old.handed_at or math.inf) < new.turn.started < client.started - WRITE_DELAY:
        return True
    folder = old.path.rpartition("/")[0]
    return bool(look.names(folder, f"{old.successor}.orphaned-").value)


def _handed_to(client: Client, deadline: float) -> Client:
    if max(client.started, client.session_since) < deadline:
        return replace(client, took_over=True, came_back=False)
    return client


def _carried_on(client: Client, deadline: float) -> Client:
    """The client that a session was handed to keeps its wake and tasks through a later /clear or /branch."""
    if client.background and client.session_since and client.started < deadline:
        return replace(client, took_over=True)
    return client


def _clients_of_earlier_ids(ids: list[str], transcripts: dict[str, Session], holders: Holders) -> list[Client]:
    """Those that resumed an earlier id and have something armed there, so that the loop runs twice."""
    clients = []
    for name in ids[1:]:
        client = holders.live(name)
        if client and name in transcripts and _has_something_armed(client, transcripts[name]):
            clients.append(client)
    return clients


def _has_something_armed(client: Client, session: Session) -> bool:
    if client.started < (session.handed_at or 0):  # it is the one that handed the session on, and is about to exit
        return False
    if any(job.recurring for job in session.jobs):
        return True
    wake = session.wake
    if wake is None or wake.outcome is not WakeOutcome.PENDING:
        return False
    return wake.armed_at >= max(client.started, client.session_since)
