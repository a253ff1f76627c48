"""One look at an aspirations repository, in its old layout or its new."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import tzinfo
from typing import NamedTuple

from console.host.files import Look, as_dict
from console.host.host import Host
from console.model.aspirations import AspirationsState, Thresholds
from console.model.base import Problem, Status
from console.model.observation import Blindness, Observation
from console.model.session import Life
from console.model.settings import Target
from console.model.text import safe_line
from console.model.times import MINUTE, as_time
from console.sources.aspirations.state import Logs, StateReader
from console.sources.aspirations.yaml_files import YamlFiles
from console.sources.claude.sessions.sessions import Sessions
from console.sources.engram.home import default_name
from console.sources.homes import ASPIRATIONS_CONFIG, is_aspirations_project

ASPIRATIONS = "aspirations"  # its kind


class _AgentFolder(NamedTuple):
    name: str
    state: str  # its state directory
    hook_log: str
    old_layout: bool  # it lies at the top of the repository, and not in `agents/`


def _agent_folders(look: Look, root: str) -> Iterator[_AgentFolder]:
    for parent, hook_log in ((root, ".stop-hook-log"), (f"{root}/agents", "core/logs/stop-hook.log")):
        for name in look.names(parent).value or ():
            if not name.startswith(".") and _is_agent(look, f"{parent}/{name}"):
                yield _AgentFolder(name, f"{parent}/{name}/session", f"{root}/{hook_log}", old_layout=parent == root)


def _is_agent(look: Look, folder: str) -> bool:
    state = f"{folder}/session"
    if os.path.isdir(state):
        look.watch(f"{state}/agent-state")
        if not os.access(state, os.X_OK):  # it may be one, and must be shown as unreadable
            return True
    return os.path.lexists(f"{state}/agent-state") or os.path.lexists(f"{folder}/local-paths.conf")


def _blindness(problems: Iterable[Problem]) -> Blindness | None:
    """From the first of the problems, if there is any."""
    return next((Blindness(f"{problem.path} cannot be read: {problem.why}") for problem in problems), None)


class AspirationsSource:
    def __init__(self, target: Target, host: Host) -> None:
        self._target = target
        self._processes = host.processes
        self._owner = host.owner
        self._sessions = Sessions(host.processes)
        self._yaml = YamlFiles()
        self._logs: dict[str, Logs] = {}  # by state directory

    def observe(self, look: Look) -> list[Observation]:
        root = self._target.home
        look.watch(root)
        if not is_aspirations_project(root):
            blind = Blindness(f"{safe_line(root, 1000)} has gone, or cannot be read")
            return [Observation(default_name(root), ASPIRATIONS, root, blind=blind)]
        thresholds = self._thresholds(look)
        zone = self._zone(look)
        shared_problems = look.take_problems()
        agents = {}
        for folder in _agent_folders(look, root):
            look.problems[:0] = shared_problems
            reader = StateReader(look, folder.state, zone, self._yaml, self._processes)
            logs = self._logs.setdefault(folder.state, Logs())
            state = reader.read(thresholds, logs, folder.hook_log, old_layout=folder.old_layout)
            session_id = state.runner.session or reader.latest_session()
            agents[folder.name] = self._agent(look, folder.name, state, session_id)
        self._sessions.forget_unused()
        blind_spot = _blindness(problem for problem in look.take_problems() if problem.status is Status.UNREADABLE)
        if blind_spot and not agents:
            return [Observation(default_name(root), ASPIRATIONS, root, blind=blind_spot)]
        return list(agents.values())

    def _thresholds(self, look: Look) -> Thresholds:
        config = as_dict(self._yaml.read(look, f"{self._target.home}/{ASPIRATIONS_CONFIG}").value)
        limits = as_dict(config.get("runner_heartbeat"))

        def seconds(key: str, usual_minutes: int) -> float:
            return (as_time(limits.get(key)) or usual_minutes) * MINUTE

        return Thresholds(
            seconds("stale_minutes", 60),
            seconds("wedge_stale_minutes", 65),
            seconds("assistant_turn_fresh_minutes", 60),
        )

    def _zone(self, look: Look) -> tzinfo | None:
        from zoneinfo import ZoneInfo

        settings = look.json(f"{self._target.home}/.claude/settings.json").value or {}
        name = as_dict(settings.get("env")).get("TZ")
        with suppress(KeyError, ValueError, OSError, TypeError):
            return ZoneInfo(name) if name else None
        return None

    def _agent(self, look: Look, name: str, aspirations: AspirationsState, session_id: str) -> Observation:
        root = self._target.home
        client_folder = f"{self._owner(root).login}/.claude"
        session = None
        registry = Status.ABSENT
        clients = []
        path = self._sessions.find(look, client_folder, session_id, expected=True) if session_id else None
        if path:
            found = self._sessions.registry(look, client_folder)
            clients = [client for client in found.value or () if client.session == session_id]
            count_since = (aspirations.runner.started or 0) if self._target.metered else None
            session = self._sessions.follow(look, path, clients, count_since)
            # The runner may be on another machine or harness, so a missing entry alone proves nothing.
            if clients or aspirations.runner.life is Life.GONE or (session.left_at and not session.successor):
                registry = found.status
        problems = look.take_problems()
        state_file = f"{aspirations.folder}/agent-state"
        return Observation(
            safe_line(name, 80),
            ASPIRATIONS,
            root,
            member=name,
            blind=_blindness(problem for problem in problems if problem.path == state_file),
            problems=problems,
            aspirations=aspirations,
            session=session,
            registry=registry,
            clients=tuple(clients),
        )
