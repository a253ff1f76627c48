"""Who runs a home's loop: the session or the script that last took it up, whichever session wrote last."""

from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from console.host.files import Found, Look
from console.host.processes import Processes
from console.model.base import Evidence, Status
from console.model.engram import Marker, Ownership, OwningScript
from console.model.home_files import OWNER_FILE
from console.model.session import Client, Life
from console.sources.claude.sessions.sessions import Sessions
from console.sources.claude.transcript.ends import closing, opening
from console.sources.claude.transcript.following import Needs
from console.sources.claude.transcript.loop_evidence import runs_plain_loop
from console.sources.engram.candidates import Candidates
from console.sources.engram.claims import Claim, Claims
from console.sources.engram.home import SessionMarker
from console.sources.engram.owner_record import OwnerRecord, read_owner

_MOST_EXITED = 5  # sessions, which is enough to tell one from several


class LoopOwner(NamedTuple):
    transcript: str = ""  # of the owning session, under its present id
    registry: Found[list[Client]] = Found(Status.ABSENT)  # the entries for that session
    ownership: Ownership = Ownership()


class OwnerFinder:
    def __init__(self, home: str, sessions: Sessions, processes: Processes) -> None:
        self._home = home
        self._sessions = sessions
        self._processes = processes
        self._candidates = Candidates(home, sessions)
        self._claims = Claims(sessions, self._candidates)
        self._headless: dict[SessionMarker, bool] = {}
        self._round_heard = 0.0

    def find(self, look: Look, marker: Marker, *known: str) -> LoopOwner:
        """`known` are transcripts whose sessions may have no marker: one is pruned after a week."""
        record = read_owner(look, self._home, marker)
        self._candidates.update(look, (record.transcript if record else "", *known))
        claim = self._claims.newest(look, marker, record)
        if record and record.script and marker.declared and not _is_later(claim, record):
            return LoopOwner(ownership=Ownership(script=self._script(look, record)))
        if claim:
            return self._followed(look, claim.session)
        return self._guess(look, marker)

    def _script(self, look: Look, record: OwnerRecord) -> OwningScript:
        gone = True
        for each in record.script:
            life = self._processes.life(each.pid, each.start, record.at, each.namespace)
            if life in (Life.ALIVE, Life.LIKELY):
                look.processes[each.pid] = self._processes.start(each.pid) or ""
            if life is not Life.GONE:
                gone = False
        is_one_round = record.relayed and record.entries == 1
        script = OwningScript(record.script[-1].pid, record.at, gone and not is_one_round, f"{self._home}/{OWNER_FILE}")
        signs = self._signs_of_a_round(script.pid)
        self._round_heard = max([self._round_heard, *signs])
        return replace(script, in_a_round=bool(signs), round_heard=self._round_heard)

    def _signs_of_a_round(self, script: int) -> list[float]:
        """When each running client that the script started began, and last wrote."""
        headless = [client for client in self._candidates.held.values() if client.alive and client.headless]
        rounds = {client.session: client for client in headless if script in self._processes.ancestors(client.pid)}
        written = [session.written for session in self._candidates.all if session.id in rounds]
        return [*written, *(client.started for client in rounds.values())]

    def _followed(self, look: Look, session: SessionMarker) -> LoopOwner:
        """The session as it goes on, after any /clear, /branch or move to the background."""
        registry = self._candidates.use(look, session)
        root = session.client_folder
        cleared = self._candidates.cleared
        if session.id not in self._candidates.live:
            for other in self._sessions.recent(look):
                self._sessions.trace_back(look, root, other, cleared)
        chain = self._sessions.chain(look, root, session.id, cleared)
        if chain:
            return LoopOwner(chain.path, Found(registry.status, chain.clients))
        clients = [each for each in registry.value or () if each.session == session.id]
        return LoopOwner(session.path, Found(registry.status, clients))

    def _guess(self, look: Look, marker: Marker) -> LoopOwner:
        """With no evidence, the owner is the only session that could be. If several could, they are named."""
        owners = {}
        for session in self._possible_owners(look, marker):
            owner = self._followed(look, session)
            owners[owner.transcript] = owner
        if len(owners) == 1:
            (only,) = owners.values()
            return only._replace(ownership=Ownership(guessed=True))
        rivals = tuple(Evidence(path, "this session could be the loop") for path in owners)
        return LoopOwner(ownership=Ownership(rivals=rivals if marker.declared else ()))

    def _possible_owners(self, look: Look, marker: Marker) -> list[SessionMarker]:
        """The interactive sessions that are no other loop. One that was exited counts only if no other does."""
        began = marker.activated or 0
        active = [each for each in self._candidates.all if each.id in self._candidates.live or each.written >= began]
        held = self._held_chats(active)
        exited = self._exited_chats(active)
        for group in (held, exited):
            chats = [each for each in group if not self._is_another_loop(look, each)]
            if chats:
                return chats
        if not marker.declared:
            return []
        # A /loop that was begun under the marker may be how its loop is run. It is also listed as itself.
        return [each for each in held or exited if (opening(each.path).at or 0) >= began]

    def _held_chats(self, sessions: list[SessionMarker]) -> list[SessionMarker]:
        held = self._candidates.held
        return [each for each in sessions if each.id in held and not held[each.id].headless]

    def _exited_chats(self, sessions: list[SessionMarker]) -> list[SessionMarker]:
        exited = (each for each in sessions if each.id not in self._candidates.held and not self._was_headless(each))
        return list(islice(exited, _MOST_EXITED))

    def _was_headless(self, session: SessionMarker) -> bool:
        """A session that no client holds does not change, so its transcript is asked once."""
        if session.headless:
            return True
        if session not in self._headless:
            self._headless[session] = closing(session.path).headless
        return self._headless[session]

    def _is_another_loop(self, look: Look, session: SessionMarker) -> bool:
        return runs_plain_loop(self._sessions.glance(look, session.path, Needs(jobs=True)))


def _is_later(claim: Claim | None, record: OwnerRecord) -> bool:
    return claim is not None and claim.at > record.at
