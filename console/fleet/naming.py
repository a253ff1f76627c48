"""What each agent is called. No two have the same name, since commands choose one by it."""

from collections import Counter

from console.model.observation import Observation
from console.model.settings import AgentSettings
from console.model.text import safe_line
from console.sources.engram.home import default_name


def given_name(agent: AgentSettings, seen: Observation) -> str:
    if agent.name:
        return safe_line(f"{agent.name}/{seen.name}" if seen.member else agent.name)
    if not seen.home.startswith("/") and (stand_in := agent.user or agent.host):  # it has never been reached
        return stand_in.removeprefix("agent-")
    return seen.name


def unique_names(agents: dict[str, tuple[AgentSettings, Observation]]) -> dict[str, str]:
    """Namesakes are told apart by where they live, and failing that by a number."""
    names = {key: given_name(*agent) for key, agent in agents.items()}
    taken = Counter(names.values())
    for key, (agent, seen) in agents.items():
        if taken[names[key]] > 1 and (where := agent.host or default_name(seen.home)) != names[key]:
            names[key] += f"@{where}"
    taken, numbers = Counter(names.values()), Counter[str]()
    for key in sorted(key for key, name in names.items() if taken[name] > 1):
        numbers[names[key]] += 1
        names[key] += f"-{numbers[names[key]]}"
    return names
