"""Gathers the report on a period from each agent's side."""

from functools import partial

from console.fleet.fleet import Fleet
from console.fleet.operating.operator import Operator
from console.host.background import run_once
from console.judge.report import agent_report, suggestions
from console.kinds.registry import kind_of
from console.model.action import Outcome
from console.model.history import History
from console.model.report import AgentReport, Report
from console.model.status import AgentStatus
from console.probe.cores import CORES
from console.probe.interface import Progress


def _read_histories(fleet: Fleet, statuses: list[AgentStatus], since: float, progress: Progress) -> dict[str, Outcome]:
    """By the agents' keys. It asks for one on each core at a time, and `progress` is called on those threads."""
    operator = Operator(fleet)
    unread = iter(statuses)  # each thread takes the next
    outcomes: dict[str, Outcome] = {}
    shares: dict[str, float] = {}

    def advance(key: str, share: float) -> None:
        shares[key] = share
        progress(sum(list(shares.values())) / len(statuses))

    def read() -> None:
        for status in unread:
            advance(status.key, 0)
            outcomes[status.key] = operator.recount(status, since, partial(advance, status.key))
            shares[status.key] = 1

    for reading in [run_once("reading a history", read) for _ in range(CORES)]:
        reading.result()
    return outcomes


def gather(fleet: Fleet, statuses: list[AgentStatus], since: float, progress: Progress = lambda _: None) -> Report:
    """Blocks. An agent whose past cannot be read is listed as such."""
    outcomes = _read_histories(fleet, statuses, since, progress)
    agents: list[AgentReport] = []
    for status in statuses:
        outcome = outcomes[status.key]
        failure = "" if outcome.done else outcome.message
        history = outcome.history or History()
        is_mended = kind_of(status.seen).left_to_a_person is not None
        agents.append(agent_report(status, history, since, fleet.now(), failure, is_mended_unattended=is_mended))
    agents.sort(key=lambda agent: (not agent.status.verdict.state.troubled, -agent.dark - agent.held_up, agent.name))
    return Report(since, fleet.now(), tuple(agents), suggestions(agents, fleet.settings_of, since))
