"""Gathers the report on a period from each agent's side."""

from collections.abc import Callable

from console.fleet.fleet import Fleet
from console.fleet.operating.operator import Operator
from console.judge.report import agent_report, suggestions
from console.kinds.registry import kind_of
from console.model.history import History
from console.model.report import AgentReport, Report
from console.model.status import AgentStatus


def gather(
    fleet: Fleet, statuses: list[AgentStatus], since: float, progress: Callable[[float], None] = lambda _: None
) -> Report:
    """Blocks. An agent whose past cannot be read is listed as such."""
    operator, agents = Operator(fleet), list[AgentReport]()
    for status in statuses:
        progress(len(agents) / len(statuses))
        outcome = operator.recount(status, since, lambda share: progress((len(agents) + share) / len(statuses)))
        failure = "" if outcome.done else outcome.message
        history = outcome.history or History()
        is_mended = kind_of(status.seen).left_to_a_person is not None
        agents.append(agent_report(status, history, since, fleet.now(), failure, is_mended_unattended=is_mended))
    agents.sort(key=lambda agent: (not agent.status.verdict.state.troubled, -agent.dark - agent.held_up, agent.name))
    return Report(since, fleet.now(), tuple(agents), suggestions(agents, fleet.settings_of, since))
