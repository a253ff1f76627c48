"""An alert as the document that every channel is given."""

from console.model.status import AgentStatus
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


def _words(status: AgentStatus) -> str:
    """A turn that was cut off may have said nothing."""
    session = status.seen.session
    return _as_line(last_words(status) or (session.last_words if session else ""))


def _question(status: AgentStatus) -> str:
    session = status.seen.session
    return _as_line(session.question) if session else ""


def _said_lines(status: AgentStatus) -> list[str]:
    """Its words as it stopped, its question, and what it has said since, unless the summary has them."""
    session = status.seen.session
    said = {"Its last words": _words(status)}
    if session and session.turn and session.turn.error:
        said["Before that it said"] = _as_line(session.last_words)
    elif session and session.turn:
        said["Since then it said"] = _as_line(session.turn.words)
    said["It asks"] = _question(status)
    lines = [status.verdict.summary]
    for label, words in said.items():
        if words and not any(words in line for line in lines):
            lines.append(f"{label}: “{words}”")
    return lines[1:]


def _names(names: list[str]) -> str:
    first = ", ".join(names[:_MOST_NAMES])
    return f"{first} and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else first


def _trouble_lines(agents: list[AgentStatus], now: float, tried: dict[str, list[str]]) -> list[str]:
    lines = []
    for status in agents[:_MOST_DESCRIBED]:
        lines.append(f"{headline(status, now)} {status.verdict.summary}")
        lines += _said_lines(status)
        lines += tried.get(status.key, ())
    return [*lines, *dict.fromkeys(map(advice, agents[:_MOST_DESCRIBED]))]


def alert_document(
    event: str,
    agents: list[AgentStatus],
    now: float,
    *,
    repeat: bool = False,
    tried: dict[str, list[str]] | None = None,
) -> Document:
    """`tried` holds, by an agent's key, what unattended mending did."""
    tried = tried or {}
    verdict = agents[0].verdict
    names = _names([status.name for status in agents])
    if event == "recovered":
        title = f"{names}: recovered"
        lines = [headline(status, now) for status in agents]
    else:
        title = f"{names}: {'still ' if repeat else ''}{verdict.state} ({verdict.cause})"
        lines = _trouble_lines(agents, now, tried)
    described = [
        {
            **agent_document(status, now),
            "last_words": _words(status) or None,
            "question": _question(status) or None,
            "tried": tried.get(status.key, []),
        }
        for status in agents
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
