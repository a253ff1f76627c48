"""What each agent is called. No two have the same name, since commands choose one by it."""

import os
from collections import Counter

from console.model.goal import GoalKind
from console.model.observation import Observation
from console.model.settings import AgentSettings
from console.model.text import safe_line
from console.sources.claude.plain import PLAIN_LOOP
from console.sources.engram.home import default_name

Agents = dict[str, tuple[AgentSettings, Observation]]  # by key


def _with_prefix(agent: AgentSettings, name: str) -> str:
    return safe_line(f"{agent.name}/{name}") if agent.name else name


def _standard_name(agent: AgentSettings, seen: Observation) -> str:
    if agent.name:
        return _with_prefix(agent, seen.name) if seen.member else safe_line(agent.name)
    if not seen.home.startswith("/") and (stand_in := agent.user or agent.host):  # it has never been reached
        return stand_in.removeprefix("agent-")
    return seen.name


def given_name(agent: AgentSettings, seen: Observation) -> str:
    return _with_prefix(agent, seen.own_name) if seen.own_name else _standard_name(agent, seen)


def _where(agent: AgentSettings, seen: Observation) -> str:
    return agent.host or default_name(seen.home)


def _standard_names(agents: Agents) -> dict[str, str]:
    """Adds the host or folder to names that collide, and a number to those that still do."""
    names = {key: _standard_name(*agent) for key, agent in agents.items()}
    taken = Counter(names.values())
    for key, agent in agents.items():
        if taken[names[key]] > 1 and (where := _where(*agent)) != names[key]:
            names[key] += f"@{where}"
    taken = Counter(names.values())
    numbers = Counter[str]()
    for key in sorted(key for key, name in names.items() if taken[name] > 1):
        numbers[names[key]] += 1
        names[key] += f"-{numbers[names[key]]}"
    return names


def is_running(seen: Observation) -> bool:
    return any(client.alive for client in seen.clients)


def _keeper_of_name(namesakes: Agents) -> str | None:
    """Of sessions that were given one name, the one that a person would mean by it. None if several run."""
    if running := [key for key, (_, seen) in namesakes.items() if is_running(seen)]:
        return running[0] if len(running) == 1 else None
    last_heard = {key: (seen.session and seen.session.last_at) or 0 for key, (_, seen) in namesakes.items()}
    return max(last_heard, key=last_heard.__getitem__)


def unique_names(agents: Agents) -> dict[str, str]:
    """A session's own name never takes another agent's. Where it cannot stand alone, it gains its host or its id."""
    names = _standard_names(agents)
    taken = {name.casefold() for name in names.values()}
    wanted: dict[str, Agents] = {}
    for key, (agent, seen) in sorted(agents.items()):
        if seen.own_name:
            wanted.setdefault(given_name(agent, seen).casefold(), {})[key] = (agent, seen)
    for namesakes in wanted.values():
        keeper = _keeper_of_name(namesakes)
        hosts = Counter(agent.host for agent, _ in namesakes.values())
        for key, (agent, seen) in namesakes.items():
            own = given_name(agent, seen)
            longer = f"{own}@{agent.host}" if agent.host and hosts[agent.host] == 1 else f"{own}-{seen.member[:4]}"
            choices = (own, longer) if key == keeper else (longer,)
            names[key] = next((name for name in choices if name.casefold() not in taken), names[key])
            taken.add(names[key].casefold())
    return names


def other_names(agent: AgentSettings, seen: Observation) -> tuple[str, ...]:
    """What a release called a plain loop: its folder and the start of its session's id, which /clear changes."""
    if seen.kind not in (PLAIN_LOOP, *GoalKind) or not seen.member:
        return ()
    names = [seen.name]
    if session := seen.session:
        folder = safe_line(os.path.basename(session.cwd), 40) or "loop"
        names += [f"{folder}-{each[:4]}" for each in (session.id, *session.predecessors)]
    names = [_with_prefix(agent, name) for name in dict.fromkeys(names)]
    return (*names, *(f"{name}@{_where(agent, seen)}" for name in names))


def possible_names(agent: AgentSettings, seen: Observation) -> tuple[str, ...]:
    """Its name, with each form that it takes beside a namesake."""
    name = given_name(agent, seen)
    names = (name, f"{name}@{_where(agent, seen)}", *other_names(agent, seen))
    if seen.own_name:
        return (*names, f"{name}-{seen.member[:4]}")
    return names
