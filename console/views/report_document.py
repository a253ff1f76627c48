"""The report as JSON, and the fleet's totals."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from console.model.history import Incident, Tokens, Usage
from console.model.report import AgentReport, Report
from console.model.times import iso
from console.views.document import SCHEMA, Document
from console.views.incidents import incident_document
from console.views.quota import accounts_document
from console.views.report_work import work_document


def total_usage(agents: Sequence[AgentReport]) -> Usage | None:
    """Of those whose files tell."""
    if not (known := [agent.usage for agent in agents if agent.usage]):
        return None
    return Usage(
        wakes=sum(usage.wakes for usage in known),
        empty_wakes=sum(usage.empty_wakes for usage in known),
        failed_wakes=sum(usage.failed_wakes for usage in known),
        deaths_prevented=sum(usage.deaths_prevented for usage in known),
        tokens=Tokens(
            total=sum(usage.tokens.total for usage in known),
            output=sum(usage.tokens.output for usage in known),
            cache_read=sum(usage.tokens.cache_read for usage in known),
            subagents=sum(usage.tokens.subagents for usage in known),
            empty_wakes=sum(usage.tokens.empty_wakes for usage in known),
        ),
        token_slices=tuple(map(sum, zip(*(usage.token_slices for usage in known), strict=False))),
    )


def deaths_of(agents: Sequence[AgentReport]) -> list[Incident]:
    return [death for agent in agents for death in agent.deaths]


def median_mending(deaths: Sequence[Incident]) -> float | None:
    lengths = [death.ended - death.began for death in deaths if not death.lasting]
    return median(lengths) if lengths else None


def _tokens_document(usage: Usage | None) -> Document:
    names = ("total", "output", "cache_read", "subagents", "empty_wakes")
    return {name: getattr(usage.tokens, name) if usage else None for name in names}


def _figures(agents: Sequence[AgentReport]) -> Document:
    usage = total_usage(agents)
    deaths = deaths_of(agents)
    mending = median_mending(deaths)
    return {
        "complete": not any(agent.unseen for agent in agents),
        "alive_seconds": round(sum(agent.alive for agent in agents)),
        "dark_seconds": round(sum(agent.dark for agent in agents)),
        "held_up_seconds": round(sum(agent.held_up for agent in agents)),
        "deaths_by_cause": dict(Counter(death.cause for death in deaths).most_common()),
        "deaths_prevented": usage and usage.deaths_prevented,
        "median_mending_seconds": mending and round(mending),
        "wakes": usage and usage.wakes,
        "empty_wakes": usage and usage.empty_wakes,
        "failed_wakes": usage and usage.failed_wakes,
        "tokens": _tokens_document(usage),
    }


def _agent_document(agent: AgentReport, report: Report) -> Document:
    cost = agent.usage and agent.usage.cost
    return {
        "name": agent.name,
        "kind": agent.status.seen.kind,
        "state": agent.status.verdict.state,
        **_figures([agent]),
        "work": work_document(agent, report.since),
        "deaths": [incident_document(each, report.since) for each in agent.deaths],
        "holdups": [incident_document(each, report.since) for each in agent.holdups],
        "cost": cost
        and {"usd": cost.usd, "read_at": iso(cost.read_at), "age_seconds": round(report.until - cost.read_at)},
        "caveats": list(agent.caveats),
    }


def report_document(report: Report) -> Document:
    return {
        "schema": SCHEMA,
        "since": iso(report.since),
        "until": iso(report.until),
        "fleet": _figures(report.agents),
        "agents": [_agent_document(agent, report) for agent in report.agents],
        "quotas": accounts_document([agent.status for agent in report.agents], report.until),
        "suggestions": [
            {"agent": each.agent, "evidence": each.evidence, "change": each.change} for each in report.suggestions
        ],
    }
