"""One look at an ENGRAM home."""

import os

from msgspec.structs import replace

from console.host.files import Found, Look, as_int, failure, path_in, reason
from console.host.host import Host
from console.host.owners import Owner
from console.model.base import Status
from console.model.engram import ACTIVITY_FILE, MARKER_FILE, OVERRIDE_FILE, Home, Marker, Pacer
from console.model.observation import Blindness, Kind, Observation
from console.model.session import Client, Life, Session
from console.model.settings import Target
from console.model.steward import ADJUSTMENT_FILE
from console.model.text import has_tag, safe_line
from console.sources.claude.client import Sessions
from console.sources.claude.edges import opening
from console.sources.claude.lineage import WRITE_DELAY
from console.sources.claude.paths import session_of
from console.sources.codex.bridge import CodexSide
from console.sources.engram.home import (
    QUIET_FILE,
    STOP_HOOK_FILE,
    SessionMarker,
    default_name,
    read_config,
    read_marker,
    read_presence,
    read_sessions,
    read_sleep,
)
from console.sources.engram.monitors import read_monitors
from console.sources.steward import Sensor, StewardReader, steward_folder

_LASTING = ("config.json", "sessions", "knowledge.db")
_SIGNS = (*_LASTING, MARKER_FILE, OVERRIDE_FILE, ACTIVITY_FILE, ADJUSTMENT_FILE)


def _looks_like_a_home(home: str) -> bool:
    """A mistyped path must not pass for an agent that is off. An empty folder may be a new home."""
    if os.path.basename(home).startswith(".engram") or any(os.path.lexists(f"{home}/{name}") for name in _SIGNS):
        return True
    return not Look(0).names(home).value


class EngramSource:
    def __init__(self, target: Target, host: Host) -> None:
        self._target = target
        self._host, self._processes = host, host.processes
        self._codex = CodexSide(host)
        self._sessions = Sessions(host.processes)
        self._steward = StewardReader()
        self._sensor = Sensor(target.steward, host.get)
        self._name = default_name(target.home)

    @staticmethod
    def claims(home: str) -> bool:
        return any(os.path.lexists(f"{home}/{name}") for name in (MARKER_FILE, "knowledge.db"))

    def observe(self, look: Look) -> list[Observation]:
        home = self._target.home
        look.watch(home)
        try:
            owner = self._host.owner(home)
        except (OSError, ValueError) as error:
            blind = Blindness(
                f"{safe_line(home, 1000)} cannot be read: {reason(error)}", misplaced=failure(error) is Status.ABSENT
            )
            return [Observation(self._name, Kind.ENGRAM, home, blind=blind, marker=Marker(home, Status.UNREADABLE))]
        if not _looks_like_a_home(home):
            blind = Blindness(
                f"{safe_line(home, 1000)} is not an ENGRAM home, an aspirations repository or a Claude Code folder",
                misplaced=True,
            )
            return [Observation(self._name, Kind.ENGRAM, home, blind=blind)]
        look.watch(f"{home}/projects")  # with that, it may turn out to be a Claude Code folder
        config = read_config(look, home)
        self._name = config.name or owner.name.removeprefix("agent-")
        marker = read_marker(look, home, config)
        steward = self._steward.read(look, steward_folder(self._target.steward, owner.login))
        debt, trouble = self._sensor.read(look)
        seen = Observation(
            self._name,
            Kind.ENGRAM,
            home,
            marker=marker,
            steward=replace(steward, debt=debt, trouble=steward.trouble or trouble),
            bare=not any(os.path.lexists(f"{home}/{name}") for name in _LASTING),
        )
        platform = (look.json(f"{home}/marketplace/plugins/engram/platform.json").value or {}).get("platform")
        complete = (
            self._on_codex
            if platform == "codex" or (not platform and marker.pacer is Pacer.SYSTEMD)
            else self._on_claude
        )
        seen = complete(look, seen, owner, marker, Home(config, slept=read_sleep(look, home)))
        return [replace(seen, problems=look.take_problems())]

    def _on_codex(self, look: Look, seen: Observation, owner: Owner, marker: Marker, home: Home) -> Observation:
        bridge, session = self._codex.read(look, seen.home, owner, marker, read_sessions(look, seen.home))
        return replace(seen, kind=Kind.CODEX, engram=home, bridge=bridge, session=session)

    def _on_claude(self, look: Look, seen: Observation, owner: Owner, marker: Marker, home: Home) -> Observation:
        stop_hook = look.json(f"{seen.home}/{STOP_HOOK_FILE}")
        hooked = path_in(stop_hook.value, "transcript_path")
        session, registry = self._loop_session(look, marker, hooked)
        if session and session.id == session_of(hooked):
            session = replace(session, hook_at=stop_hook.written)
        self._sessions.forget_unused()
        quiet = look.json(f"{seen.home}/{QUIET_FILE}").value or {}
        is_its_own = not session or session_of(path_in(quiet, "transcript_path")) == session.id
        ticks = as_int(quiet.get("quiet_ticks")) if is_its_own else 0
        clients = registry.value or []
        known = registry.status is Status.PRESENT and all(client.life is not Life.FOREIGN for client in clients)
        pids = {client.pid for client in clients if client.alive} if known else None
        monitors = read_monitors(look, self._processes, seen.home, owner.login, owner.uid, pids)
        return replace(
            seen,
            presence=read_presence(look, seen.home),
            engram=replace(home, turn_ended=stop_hook.written, quiet_ticks=ticks or 0, monitors=monitors),
            session=session,
            registry=registry.status,
            clients=tuple(clients),
        )

    def _loop_session(self, look: Look, marker: Marker, hooked: str) -> tuple[Session | None, Found[list[Client]]]:
        """The loop's session, and the registry's entries for it. Nothing marks one session as the loop's."""
        candidates = read_sessions(look, self._target.home)
        marked = {session_of(each.path) for each in candidates}
        if hooked and session_of(hooked) not in marked:  # a session's marker is pruned after 7 days
            candidates.append(SessionMarker(look.written(hooked) or 0, hooked, session_of(hooked), cleared=False))
        candidates = sorted((self._located(look, each) for each in candidates), reverse=True)
        candidates = [each for each in candidates if each.written or each.id in marked]
        if not candidates:
            return None, Found(Status.ABSENT)
        chosen = self._last_armed(look, candidates, session_of(hooked))
        registry = self._sessions.registry(look, chosen.client_folder)
        live = {client.session for client in registry.value or () if client.life is not Life.GONE}
        if chosen.id not in live and len(candidates) > 1 and self._is_not_yet_in_use(look, chosen, live):
            chosen = self._last_armed(look, [each for each in candidates if each != chosen], session_of(hooked))
        cleared = {each.id for each in candidates if each.cleared}
        for other in () if chosen.id in live else self._sessions.recent(look):
            self._sessions.trace_back(look, chosen.client_folder, other, cleared)
        thread = self._sessions.thread(look, chosen.client_folder, chosen.id, cleared)
        # A loop begun after that session went quiet is another session's, even before its first arm.
        if not (thread and thread.live) and (marker.activated or 0) > chosen.written + 1:
            chosen = next((each for each in candidates if each.id in live), chosen)
            thread = self._sessions.thread(look, chosen.client_folder, chosen.id, cleared)
        path = thread.path if thread else chosen.path
        clients = thread.clients if thread else [each for each in registry.value or () if each.session == chosen.id]
        count_since = (marker.activated or 0) if self._target.metered else None
        return self._sessions.follow(look, path, clients, count_since), Found(registry.status, clients)

    def _is_not_yet_in_use(self, look: Look, session: SessionMarker, live: set[str]) -> bool:
        """/branch and /clear write the new transcript, and its marker, before the registry names it."""
        if self._sessions.glance(look, session.path).left_at or self._sessions.was_held(session.id):
            return False
        if session.cleared:
            return abs(look.now - session.written) < WRITE_DELAY
        return opening(session.path).forked_from in live

    def _located(self, look: Look, session: SessionMarker) -> SessionMarker:
        """A session's marker keeps the path that its transcript had at the start."""
        session = session._replace(id=session_of(session.path))
        path = self._sessions.find(look, session.client_folder, session.id)
        return session._replace(path=path, written=look.written(path) or 0) if path else session

    def _last_armed(self, look: Look, candidates: list[SessionMarker], hooked: str) -> SessionMarker:
        """The last to arm a tagged wake; else the Stop hook's; else one that armed at all; else the newest."""
        best, best_claim = candidates[0], (False, False, 0.0)
        for each in candidates if len(candidates) > 1 else ():
            if best_claim > (True, False, each.written):
                break
            session = self._sessions.glance(look, each.path)
            if self._sessions.is_only_a_copy(look, each.client_folder, session):
                continue
            claims = [(False, each.id == hooked, session.wake.armed_at if session.wake else 0.0)]
            if session.wake and (has_tag(session.wake.prompt) or (session.fatal_turn and session.fatal_turn.tagged)):
                claims.append((True, False, session.wake.armed_at))
            if any(has_tag(job.prompt) for job in session.jobs):
                claims.append((True, False, session.last_at or 0))
            if max(claims) > best_claim:
                best, best_claim = each, max(claims)
        return best
