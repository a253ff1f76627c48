"""One look at an aspirations repository, in its old layout or its new."""

import os
from contextlib import suppress
from datetime import tzinfo

from console.host.files import Look, as_dict
from console.host.host import Host
from console.model.aspirations import AspirationsState, Thresholds
from console.model.base import Status
from console.model.observation import Blindness, Observation
from console.model.settings import Target
from console.model.text import safe_line
from console.model.times import MINUTE, as_time
from console.sources.aspirations.state import Logs, StateReader, YamlFiles
from console.sources.claude.sessions.sessions import Sessions
from console.sources.engram.home import default_name

CONFIG = "core/config/aspirations.yaml"

ASPIRATIONS = "aspirations"  # its kind


class AspirationsSource:
    def __init__(self, target: Target, host: Host) -> None:
        self._target = target
        self._processes = host.processes
        self._owner = host.owner
        self._sessions = Sessions(host.processes)
        self._yaml = YamlFiles()
        self._logs: dict[str, Logs] = {}  # by state directory

    @staticmethod
    def claims(home: str) -> bool:
        return os.path.lexists(f"{home}/{CONFIG}")

    def observe(self, look: Look) -> list[Observation]:
        root = self._target.home
        look.watch(root)
        if not self.claims(root):
            blind = Blindness(f"{safe_line(root, 1000)} has gone, or cannot be read")
            return [Observation(default_name(root), ASPIRATIONS, root, blind=blind)]
        limits = as_dict(as_dict(self._yaml.read(look, f"{root}/{CONFIG}").value).get("runner_heartbeat"))
        keys = {"stale_minutes": 60, "wedge_stale_minutes": 65, "assistant_turn_fresh_minutes": 60}
        thresholds = Thresholds(*((as_time(limits.get(key)) or default) * MINUTE for key, default in keys.items()))
        zone = self._zone(look)
        shared = look.take_problems()
        agents = {}
        for parent, log in ((root, ".stop-hook-log"), (f"{root}/agents", "core/logs/stop-hook.log")):
            for name in look.names(parent).value or ():
                if not name.startswith(".") and self._is_agent(look, f"{parent}/{name}"):
                    look.problems[:0] = shared
                    folder = f"{parent}/{name}/session"
                    reader = StateReader(look, folder, zone, self._yaml, self._processes)
                    logs = self._logs.setdefault(folder, Logs())
                    aspirations = reader.read(thresholds, logs, f"{root}/{log}", april=parent == root)
                    agents[name] = self._agent(
                        look, name, aspirations, aspirations.runner.session or reader.latest_session()
                    )
        self._sessions.forget_unused()
        if hidden := [problem for problem in look.take_problems() if problem.status is Status.UNREADABLE]:
            blind = Blindness(f"{hidden[0].path} cannot be read: {hidden[0].why}")
            return list(agents.values()) or [Observation(default_name(root), ASPIRATIONS, root, blind=blind)]
        return list(agents.values())

    @staticmethod
    def _is_agent(look: Look, folder: str) -> bool:
        if os.path.isdir(f"{folder}/session"):
            look.watch(f"{folder}/session/agent-state")
        shut = os.path.isdir(f"{folder}/session") and not os.access(f"{folder}/session", os.X_OK)
        return shut or any(os.path.lexists(f"{folder}/{name}") for name in ("session/agent-state", "local-paths.conf"))

    def _zone(self, look: Look) -> tzinfo | None:
        from zoneinfo import ZoneInfo

        name = as_dict((look.json(f"{self._target.home}/.claude/settings.json").value or {}).get("env")).get("TZ")
        with suppress(KeyError, ValueError, OSError, TypeError):
            return ZoneInfo(name) if name else None
        return None

    def _agent(self, look: Look, name: str, aspirations: AspirationsState, session_id: str) -> Observation:
        root = self._target.home
        client = f"{self._owner(root).login}/.claude"
        session = None
        registry = Status.ABSENT
        clients = []
        if session_id and (path := self._sessions.find(look, client, session_id, expected=True)):
            found = self._sessions.registry(look, client)
            clients = [each for each in found.value or () if each.session == session_id]
            count_since = (aspirations.runner.started or 0) if self._target.metered else None
            # The runner may be on another machine or harness, so no entry proves nothing.
            session = self._sessions.follow(look, path, clients, count_since)
            registry = found.status if clients else registry
        problems = look.take_problems()
        hidden = next((problem for problem in problems if problem.path == f"{aspirations.folder}/agent-state"), None)
        return Observation(
            safe_line(name, 80),
            ASPIRATIONS,
            root,
            member=name,
            blind=hidden and Blindness(f"{hidden.path} cannot be read: {hidden.why}"),
            problems=problems,
            aspirations=aspirations,
            session=session,
            registry=registry,
            clients=tuple(clients),
        )
