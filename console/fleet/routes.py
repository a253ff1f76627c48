"""Which probe reaches each home: one in this process, and one for each other user and host."""

from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from console.config.discovery import identity, is_local
from console.config.layers import has_budget_for_any_home
from console.host.host import Host
from console.model.activity import OtherSession
from console.model.observation import Observation
from console.model.settings import AgentSettings, Settings, Target
from console.model.text import storable
from console.probe.interface import Deliver, Probe, Update
from console.probe.local import LocalProbe

Route = tuple[str | None, str | None, tuple[str, ...]] | None  # host, user and program; None is this process


@dataclass(eq=False)
class ProbedHome:
    """A home, the probe that reaches it, and what that last said."""

    key: str
    agent: AgentSettings
    probe: Probe
    heard: bool = False
    host_sleep: tuple[float, float] = (0, 0)  # when its host last slept and woke
    agents: dict[str, Observation] = field(default_factory=dict)  # by key
    sessions: tuple[OtherSession, ...] = ()

    @property
    def out_of_sight(self) -> bool:
        return bool(self.agents) and all(seen.blind for seen in self.agents.values())

    def key_of(self, seen: Observation) -> str:
        return f"{self.key}#{storable(seen.member)}" if seen.member else self.key


class Routes:
    def __init__(self, host: Host, receive: Callable[[ProbedHome, Update], None], *, read_only: bool) -> None:
        self.homes: dict[str, ProbedHome] = {}  # by key; replaced whole, so it can be read with no lock
        self._host = host
        self._receive = receive
        self._read_only = read_only
        self._probes: dict[Route, tuple[Probe, list[Target]]] = {}

    @property
    def probes(self) -> list[Probe]:
        return [probe for probe, _ in list(self._probes.values())]

    def plan(
        self, agents: list[AgentSettings], known: list[str], settings: Settings
    ) -> tuple[list[Probe], list[Probe]]:
        """Gives every home a probe. Returns the probes to start and those to close: one whose homes are as they were
        runs on. `known` holds the keys of agents that were seen before."""
        groups: dict[Route, list[AgentSettings]] = {}
        for agent in agents:
            groups.setdefault(None if is_local(agent) else (agent.host, agent.user, agent.probe), []).append(agent)
        before = self.probes
        probes = {}
        homes = {}
        for route, members in groups.items():
            targets = [self._target(agent, settings) for agent in members]
            probe, old_targets = self._probes.get(route, (None, []))
            if probe is None or targets != old_targets:
                probe = self._new_probe(route, members, _with_members(members, targets, known))
            probes[route] = (probe, targets)
            for agent in members:
                key = identity(agent)
                home = homes[key] = self.homes.get(key) or ProbedHome(key, agent, probe)
                home.agent = agent
                home.probe = probe
        self._probes = probes
        self.homes = homes
        after = self.probes
        return [probe for probe in after if probe not in before], [probe for probe in before if probe not in after]

    def _target(self, agent: AgentSettings, settings: Settings) -> Target:
        steward = replace(agent.steward, program=()) if self._read_only else agent.steward  # even its dry run writes
        return Target(agent.home, agent.has_budget or has_budget_for_any_home(settings), steward)

    def _new_probe(self, route: Route, agents: list[AgentSettings], targets: list[Target]) -> Probe:
        if route is None:
            return LocalProbe(targets, self._host)
        from console.probe.remote import RemoteProbe

        return RemoteProbe(agents[0], targets, read_only=self._read_only)

    def receiver(self, probe: Probe) -> Deliver:
        homes = {home.agent.home: home for home in self.homes.values() if home.probe is probe}

        def deliver(update: Update) -> None:
            home = homes.get(update.home)
            if home and home.probe is probe:  # else the settings have given it to another since
                self._receive(home, update)

        return deliver


def _with_members(agents: list[AgentSettings], targets: list[Target], known: list[str]) -> list[Target]:
    members: dict[str, list[str]] = {}
    for key in known:
        home, mark, member = key.rpartition("#")
        if mark:
            members.setdefault(home, []).append(member)
    return [
        replace(target, remembered=tuple(members.get(identity(agent), ())))
        for agent, target in zip(agents, targets, strict=True)
    ]
