"""Gathers the report on a period from each agent's side."""

from collections.abc import Callable

from console.fleet.fleet import Fleet
from console.fleet.operator import Operator
from console.judge.digest import agent_digest, suggestions
from console.model.digest import AgentDigest, Digest
from console.model.history import History
from console.model.report import Report


def gather(
    fleet: Fleet, reports: list[Report], since: float, progress: Callable[[float], None] = lambda _: None
) -> Digest:
    """Blocks. An agent whose past cannot be read is listed as such."""
    operator, agents = Operator(fleet), list[AgentDigest]()
    for report in reports:
        progress(len(agents) / len(reports))
        outcome = operator.recount(report, since, lambda share: progress((len(agents) + share) / len(reports)))
        failure = "" if outcome.done else outcome.message
        agents.append(agent_digest(report, outcome.history or History(), since, fleet.now(), failure))
    agents.sort(key=lambda agent: (not agent.report.verdict.state.troubled, -agent.dark - agent.held_up, agent.name))
    return Digest(since, fleet.now(), tuple(agents), suggestions(agents, fleet.settings_of, since))
