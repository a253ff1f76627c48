"""The sessions that a home knows of, kept from look to look. Only those that can have changed are looked at again."""

from console.host.files import Found, Look
from console.model.base import Status
from console.model.session import Client, Life
from console.sources.claude.sessions.paths import session_of, written
from console.sources.claude.sessions.sessions import Sessions
from console.sources.engram.home import SessionMarker
from console.sources.engram.session_markers import SessionMarkers

_SURVEY_EVERY = 30  # seconds, for a session whose client the registry does not show


class Candidates:
    def __init__(self, home: str, sessions: Sessions) -> None:
        self.all: list[SessionMarker] = []  # newest first, by when the transcript was written
        self.cleared: set[str] = set()  # the ids of those that /clear opened
        self.held: dict[str, Client] = {}  # by session id, crashed clients included
        self.live: set[str] = set()
        self._sessions = sessions
        self._markers = SessionMarkers(home)
        self._marked: dict[str, SessionMarker] = {}
        self._surveyed = 0.0
        self._in_use: SessionMarker | None = None
        self._root = ""
        self._registry: Found[list[Client]] = Found(Status.ABSENT)

    def update(self, look: Look, known: tuple[str, ...]) -> None:
        """Call this first at each look. `known` are the transcripts of sessions that may have no marker."""
        is_surveyed = self._markers.have_changed(look) or abs(look.now - self._surveyed) > _SURVEY_EVERY
        if is_surveyed:
            self._survey(look)
        unmarked = {session_of(path): SessionMarker(0, path, session_of(path)) for path in known if path}
        any_session = self._in_use or next(iter((unmarked | self._marked).values()), None)
        if any_session is None:
            self.all = []
            return
        was_live = self.live
        self._read_registry(look, any_session.client_folder)
        if self.live != was_live and not is_surveyed:
            self._survey(look)
        sessions = unmarked | self._marked
        may_have_changed = {*self.held, *unmarked, any_session.id}
        for name in may_have_changed & sessions.keys():
            sessions[name] = self._located(look, sessions[name])
        self.all = sorted(sessions.values(), reverse=True)

    def use(self, look: Look, session: SessionMarker) -> Found[list[Client]]:
        """The registry of this session's client. The session is looked at again at the next look."""
        self._in_use = session
        if session.client_folder != self._root:
            self._read_registry(look, session.client_folder)
        return self._registry

    def _survey(self, look: Look) -> None:
        self._surveyed = look.now
        self._marked = {}
        for marker in self._markers.read(look):
            session = marker._replace(id=session_of(marker.path))
            self._marked[session.id] = session if session.written else self._located(look, session)
        self.cleared = {name for name, each in self._marked.items() if each.cleared}

    def _read_registry(self, look: Look, root: str) -> None:
        self._root = root
        self._registry = self._sessions.registry(look, root)
        clients = sorted(self._registry.value or (), key=lambda client: client.started)
        self.held = {client.session: client for client in clients}
        self.live = {client.session for client in clients if client.life is not Life.GONE}

    def _located(self, look: Look, session: SessionMarker) -> SessionMarker:
        """A session's marker keeps the path that its transcript had at the start."""
        path = self._sessions.find(look, session.client_folder, session.id) or session.path
        look.watch(path)
        return session._replace(path=path, written=written(path))
