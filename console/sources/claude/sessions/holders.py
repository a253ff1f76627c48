"""Which clients hold each session, or held it last, as the registry shows from look to look."""

import math
from collections.abc import Iterable

from msgspec.structs import replace

from console.host.files import Found
from console.model.base import Status
from console.model.session import Activity, Client, Life, Session
from console.model.times import DAY
from console.sources.claude.sessions.lineage import WRITE_DELAY


def newest_client(clients: Iterable[Client]) -> Client | None:
    return max(clients, key=lambda client: client.started, default=None)


def live_client(clients: Iterable[Client]) -> Client | None:
    """The newest that is not known to have gone."""
    return newest_client(client for client in clients if client.life is not Life.GONE)


class Holders:
    def __init__(self) -> None:
        self.are_all_known = False  # every entry of the registry could be read
        self._by_session: dict[str, list[Client]] = {}
        self._last: dict[str, Client] = {}  # of each session that is followed, even if its entry is deleted
        self._turn_seen: dict[str, float] = {}  # the start of each one's last turn, when a client was last seen alive

    def update(self, registry: Found[list[Client]]) -> None:
        self.are_all_known = registry.status is Status.PRESENT
        self._by_session = {}
        for client in registry.value or ():
            self._by_session.setdefault(client.session, []).append(client)

    def newest(self, session: str) -> Client | None:
        return newest_client(self._by_session.get(session, ()))

    def live(self, session: str) -> Client | None:
        return live_client(self._by_session.get(session, ()))

    def ever_held(self, session: str) -> bool:
        return session in self._by_session or session in self._last

    def recent_sessions(self, now: float) -> list[str]:
        return [
            session
            for session, clients in self._by_session.items()
            if any(client.life is not Life.GONE or now - _last_sign(client) < DAY for client in clients)
        ]

    def any_changed_session(self, at: float | None) -> bool:
        """Whether some client went from one session to another at that moment."""
        if at is None:
            return False
        changes = (client.session_since for clients in self._by_session.values() for client in clients)
        return any(abs(change - at) < WRITE_DELAY for change in changes)

    def clients_of(self, session: str, transcript: Session) -> list[Client]:
        """Its entries while a client lives. Otherwise, the client whose crash was the last thing to happen to it."""
        self._remember_newest(session)
        if self.live(session):
            self._turn_seen[session] = transcript.turn.started if transcript.turn else 0
            left_at = math.inf
            if transcript.id == session and transcript.last_left_at:
                left_at = transcript.last_left_at
            return [replace(client, came_back=client.session_since > left_at) for client in self._by_session[session]]
        last = self._last.get(session)
        if last and last.life is Life.GONE and not _was_succeeded(last, transcript, self._turn_seen.get(session, 0)):
            return [last]
        return []

    def _remember_newest(self, session: str) -> None:
        newest = self.newest(session)
        last = self._last.get(session)
        if newest and (last is None or newest.started >= last.started):
            self._last[session] = newest


def _last_sign(client: Client) -> float:
    return max(client.started, client.activity_at)


def _was_succeeded(crashed: Client, session: Session, turn_seen: float) -> bool:
    """Whether another client ran the session after this one. A client updates its entry at all but an instant turn."""
    last_sign = _last_sign(crashed)
    if session.left_at and session.left_at >= last_sign and not session.successor:
        return True
    if crashed.activity not in (Activity.IDLE, Activity.SHELL) or session.turn is None:
        return False
    return session.turn.started > max(last_sign + WRITE_DELAY, turn_seen)
