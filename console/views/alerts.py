"""An alert as the document that every channel is given."""

from functools import lru_cache
from typing import Any

from console.model.report import Report
from console.model.text import masked, safe_line
from console.model.times import iso
from console.views.document import SCHEMA, Document, agent_document
from console.views.fleet import headline
from console.views.triage import advice, last_words

_MOST_NAMES = 5
_MOST_LINES = 20
_masked = lru_cache(1024)(masked)  # most values, such as states and advice, come again for each agent


def masked_throughout(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: masked_throughout(each) for key, each in value.items()}
    if isinstance(value, list):
        return [masked_throughout(each) for each in value]
    return _masked(value) if isinstance(value, str) else value


def _words(report: Report) -> str:
    """Masked before they are cut, since half a credential no longer looks like one."""
    return safe_line(_masked(last_words(report)), 500)


def _names(agents: list[Report]) -> str:
    names = ", ".join(report.name for report in agents[:_MOST_NAMES])
    return f"{names} and {len(agents) - _MOST_NAMES} more" if len(agents) > _MOST_NAMES else names


def _trouble_lines(agents: list[Report], now: float, tried: dict[str, list[str]]) -> list[str]:
    lines = []
    for report in agents[:_MOST_LINES]:
        lines.append(f"{headline(report, now)} {report.verdict.summary}")
        if words := _words(report):
            lines.append(f"Its last words: “{words}”")
        lines += tried.get(report.key, ())
    return [*lines, advice(agents[0])]


def alert_document(
    event: str, agents: list[Report], now: float, *, repeat: bool = False, tried: dict[str, list[str]] | None = None
) -> Document:
    """`tried` holds, by an agent's key, what unattended mending did."""
    tried = tried or {}
    verdict = agents[0].verdict
    if event == "recovered":
        title = f"{_names(agents)}: recovered"
        lines = [headline(report, now) for report in agents]
    else:
        title = f"{_names(agents)}: {'still ' if repeat else ''}{verdict.state} ({verdict.cause})"
        lines = _trouble_lines(agents, now, tried)
    described = [
        agent_document(report, now) | {"last_words": _words(report) or None, "tried": tried.get(report.key, [])}
        for report in agents
    ]
    return {
        "schema": SCHEMA,
        "event": event,
        "at": iso(now),
        "repeat": repeat,
        "test": False,
        "title": _masked(title),
        "text": "\n".join(map(_masked, lines)),
        "agents": masked_throughout(described),
    }


def test_document(now: float) -> Document:
    words = {"title": "engram-console: a test alert", "text": "If you can read this, alerts reach you."}
    return {"schema": SCHEMA, "event": "alert", "at": iso(now), "repeat": False, "test": True, **words, "agents": []}
