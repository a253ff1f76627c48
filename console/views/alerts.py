"""An alert as the document that every channel is given."""

from console.model.report import Report
from console.model.text import last_paragraphs
from console.model.times import iso
from console.views.document import SCHEMA, Document, agent_document
from console.views.fleet import headline
from console.views.triage import advice, last_words

_MOST_NAMES = 5
_MOST_DESCRIBED = 20
_LONGEST_WORDS = 500


def _as_line(words: str) -> str:
    """Their end is kept, since that is where a request stands."""
    return " ".join(last_paragraphs(words, _LONGEST_WORDS).split())


def _words(report: Report) -> str:
    """A turn that was cut off may have said nothing."""
    session = report.seen.session
    return _as_line(last_words(report) or (session.last_words if session else ""))


def _question(report: Report) -> str:
    session = report.seen.session
    return _as_line(session.question) if session else ""


def _said_lines(report: Report) -> list[str]:
    """Its words as it stopped, its question, and what it has said since, unless the summary has them."""
    session = report.seen.session
    said = {"Its last words": _words(report)}
    if session and session.turn and session.turn.error:
        said["Before that it said"] = _as_line(session.last_words)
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
        "title": title,
        "text": "\n".join(lines),
        "agents": described,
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
