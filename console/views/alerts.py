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
_MOST_DESCRIBED = 20
_LONGEST_WORDS = 500
_masked = lru_cache(1024)(masked)  # most values, such as states and advice, come again for each agent


def masked_throughout(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: masked_throughout(each) for key, each in value.items()}
    if isinstance(value, list):
        return [masked_throughout(each) for each in value]
    return _masked(value) if isinstance(value, str) else value


def _as_line(words: str) -> str:
    """Masked before they are cut, since half a credential no longer looks like one. A request stands at their end."""
    line = safe_line(_masked(words), 4000)
    return line if len(line) <= _LONGEST_WORDS else f"…{line[1 - _LONGEST_WORDS :]}"


def _words(report: Report) -> str:
    """A turn that was cut off may have said nothing."""
    session = report.seen.session
    return _as_line(last_words(report) or (session.earlier_words if session else ""))


def _question(report: Report) -> str:
    session = report.seen.session
    return _as_line(session.question) if session else ""


def _said_lines(report: Report) -> list[str]:
    """Its words as it stopped, its question, and what it has said since, unless the summary has them."""
    session = report.seen.session
    said = {"Its last words": _words(report)}
    if session and session.turn and session.turn.error:
        said["Before that it said"] = _as_line(session.turn.words or session.earlier_words)
    elif session and session.turn:
        said["Since then it said"] = _as_line(session.turn.words)
    said["It asks"] = _question(report)
    lines = [report.verdict.summary]
    for label, words in said.items():
        if words and not any(words in line for line in lines):
            lines.append(f"{label}: “{words}”")
    return lines[1:]


def _names(names: list[str]) -> str:
    first = ", ".join(names[:_MOST_NAMES])
    return f"{first} and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else first


def _trouble_lines(agents: list[Report], now: float, tried: dict[str, list[str]]) -> list[str]:
    lines = []
    for report in agents[:_MOST_DESCRIBED]:
        lines.append(f"{headline(report, now)} {report.verdict.summary}")
        lines += _said_lines(report)
        lines += tried.get(report.key, ())
    return [*lines, *dict.fromkeys(map(advice, agents[:_MOST_DESCRIBED]))]


def alert_document(
    event: str, agents: list[Report], now: float, *, repeat: bool = False, tried: dict[str, list[str]] | None = None
) -> Document:
    """`tried` holds, by an agent's key, what unattended mending did."""
    tried = tried or {}
    verdict = agents[0].verdict
    names = _names([report.name for report in agents])
    if event == "recovered":
        title = f"{names}: recovered"
        lines = [headline(report, now) for report in agents]
    else:
        title = f"{names}: {'still ' if repeat else ''}{verdict.state} ({verdict.cause})"
        lines = _trouble_lines(agents, now, tried)
    described = [
        {
            **agent_document(report, now),
            "last_words": _words(report) or None,
            "question": _question(report) or None,
            "tried": tried.get(report.key, []),
        }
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


def recovery_of(document: Document, places: list[int]) -> Document:
    """A recovery, for only the agents at these places in it."""
    agents = [document["agents"][place] for place in places]
    lines = [line for place, line in enumerate(document["text"].splitlines()) if place in places]
    title = f"{_names([agent['name'] for agent in agents])}: recovered"
    return document | {"title": title, "text": "\n".join(lines), "agents": agents}


def test_document(now: float) -> Document:
    words = {"title": "engram-console: a test alert", "text": "If you can read this, alerts reach you."}
    return {"schema": SCHEMA, "event": "alert", "at": iso(now), "repeat": False, "test": True, **words, "agents": []}
