"""One look at an ENGRAM home."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from console.host.files import Found, Look, as_int, failure, path_in, reason
from console.host.host import Host
from console.host.owners import Owner
from console.model.base import Status
from console.model.engram import ACTIVITY_FILE, MARKER_FILE, OVERRIDE_FILE, Home, Marker, Pacer
from console.model.home_files import QUIET_FILE, STOP_HOOK_FILE
from console.model.observation import Blindness, Observation
from console.model.session import Client, Life, Session
from console.model.settings import Target
from console.model.steward import ADJUSTMENT_FILE
from console.model.text import safe_line
from console.sources.claude.sessions.paths import session_of
from console.sources.claude.sessions.sessions import Sessions
from console.sources.engram.home import default_name, read_config, read_marker, read_presence, read_sleep
from console.sources.engram.monitors import read_monitors
from console.sources.engram.ownership import LoopOwner, OwnerFinder
from console.sources.engram.session_markers import read_sessions
from console.sources.steward import Sensor, StewardReader, steward_folder

if TYPE_CHECKING:
    from console.sources.codex.bridge import CodexSide

ON_CLAUDE_CODE = "engram"  # the kinds of loop that an ENGRAM home can hold
ON_CODEX = "codex"
_LASTING = ("config.json", "sessions", "knowledge.db")
_SIGNS = (*_LASTING, MARKER_FILE, OVERRIDE_FILE, ACTIVITY_FILE, ADJUSTMENT_FILE)


def _looks_like_a_home(home: str) -> bool:
    """A mistyped path must not pass for an agent that is off. An empty folder may be a new home."""
    if os.path.basename(home).startswith(".engram") or any(os.path.lexists(f"{home}/{name}") for name in _SIGNS):
        return True
    return not Look(0).names(home).value


def _runs_on_codex(look: Look, home: str, marker: Marker) -> bool:
    installed = look.json(f"{home}/marketplace/plugins/engram/platform.json").value or {}
    if installed.get("platform"):
        return bool(installed["platform"] == "codex")
    return marker.pacer is Pacer.SYSTEMD


def _quiet_ticks(look: Look, home: str, session: Session | None) -> int:
    """Ticks that were counted for another session do not count for this one."""
    quiet = look.json(f"{home}/{QUIET_FILE}").value or {}
    if session and session.id != session_of(path_in(quiet, "transcript_path")):
        return 0
    return as_int(quiet.get("quiet_ticks")) or 0


def _live_pids(registry: Found[list[Client]]) -> set[int] | None:
    """None if they cannot all be known."""
    clients = registry.value or []
    if registry.status is not Status.PRESENT or any(client.life is Life.FOREIGN for client in clients):
        return None
    return {client.pid for client in clients if client.alive}


class EngramSource:
    def __init__(self, target: Target, host: Host) -> None:
        self._target = target
        self._host = host
        self._processes = host.processes
        self._sessions = Sessions(host.processes)
        self._owners = OwnerFinder(target.home, self._sessions, host.processes)
        self._steward = StewardReader()
        self._sensor = Sensor(target.steward, host.get)
        self._name = default_name(target.home)

    @cached_property
    def _codex(self) -> "CodexSide":
        """Loaded only for a home that runs on Codex."""
        from console.sources.codex.bridge import CodexSide

        return CodexSide(self._host)

    def observe(self, look: Look) -> list[Observation]:
        home = self._target.home
        look.watch(home)
        try:
            owner = self._host.owner(home)
        except (OSError, ValueError) as error:
            blind = Blindness(
                f"{safe_line(home, 1000)} cannot be read: {reason(error)}", misplaced=failure(error) is Status.ABSENT
            )
            return [Observation(self._name, ON_CLAUDE_CODE, home, blind=blind, marker=Marker(home, Status.UNREADABLE))]
        if not _looks_like_a_home(home):
            blind = Blindness(
                f"{safe_line(home, 1000)} is not an ENGRAM home, an aspirations repository or a Claude Code folder",
                misplaced=True,
            )
            return [Observation(self._name, ON_CLAUDE_CODE, home, blind=blind)]
        look.watch(f"{home}/projects")  # with that, it may turn out to be a Claude Code folder
        config = read_config(look, home)
        self._name = config.name or owner.name.removeprefix("agent-")
        marker = read_marker(look, home, config)
        steward = self._steward.read(look, steward_folder(self._target.steward, owner.login))
        debt, trouble = self._sensor.read(look)
        seen = Observation(
            self._name,
            ON_CLAUDE_CODE,
            home,
            marker=marker,
            steward=replace(steward, debt=debt, trouble=steward.trouble or trouble),
            lacks_lasting_files=not any(os.path.lexists(f"{home}/{name}") for name in _LASTING),
        )
        complete = self._on_codex if _runs_on_codex(look, home, marker) else self._on_claude
        seen = complete(look, seen, owner, marker, Home(config, slept=read_sleep(look, home)))
        return [replace(seen, problems=look.take_problems())]

    def _on_codex(self, look: Look, seen: Observation, owner: Owner, marker: Marker, home: Home) -> Observation:
        sessions = read_sessions(look, seen.home)
        bridge, thread = self._codex.read(look, seen.home, owner, marker, sessions, metered=self._target.metered)
        seen = replace(seen, kind=ON_CODEX, engram=home, bridge=bridge)
        return replace(seen, session=thread.session, codex_thread=thread.state, prompt=thread.prompt)

    def _on_claude(self, look: Look, seen: Observation, owner: Owner, marker: Marker, home: Home) -> Observation:
        stop_hook = look.json(f"{seen.home}/{STOP_HOOK_FILE}")
        hooked_transcript = path_in(stop_hook.value, "transcript_path")
        loop_owner = self._owners.find(look, marker, hooked_transcript)
        session = self._session_of(look, loop_owner, marker)
        if session and session.id == session_of(hooked_transcript):
            session = replace(session, hook_at=stop_hook.written)
        self._sessions.forget_unused()
        quiet_ticks = _quiet_ticks(look, seen.home, session)
        registry = loop_owner.registry
        monitors = read_monitors(look, self._processes, seen.home, owner, _live_pids(registry))
        return replace(
            seen,
            ownership=loop_owner.ownership,
            presence=read_presence(look, seen.home),
            engram=replace(home, turn_ended=stop_hook.written, quiet_ticks=quiet_ticks, monitors=monitors),
            session=session,
            registry=registry.status,
            clients=tuple(registry.value or ()),
        )

    def _session_of(self, look: Look, owner: LoopOwner, marker: Marker) -> Session | None:
        if not owner.transcript:
            return None
        count_since = (marker.activated or 0) if self._target.metered else None
        return self._sessions.follow(look, owner.transcript, owner.registry.value or [], count_since)
