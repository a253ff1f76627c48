"""An alert as the document that every channel is given."""

from console.model.keys import Action
from console.model.status import AgentStatus
from console.model.text import last_paragraphs, safe_line
from console.model.times import iso
from console.views.alert_commands import Sender, command_for, commands_for, is_out_of_reach
from console.views.alert_requests import how_to_answer, option_lines, request_lines
from console.views.document import SCHEMA, Document, agent_document
from console.views.fleet import headline
from console.views.triage import last_words

_MOST_NAMES = 5
_MOST_DESCRIBED = 20
_LONGEST_WORDS = 500
_UNNAMED = Sender()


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


def _asks(status: AgentStatus) -> str:
    prompt = status.seen.prompt
    return prompt.summary if prompt and prompt.summary else _question(status)


def _asking_lines(status: AgentStatus) -> list[str]:
    asks = _asks(status)
    lines = [f"{status.name} asks: “{asks}”"] if asks else []
    if prompt := status.seen.prompt:
        lines += [*option_lines(prompt), *request_lines(prompt)]
    return lines


def _said_lines(status: AgentStatus, told: list[str]) -> list[str]:
    """Its words as it stopped, and what it has said since, unless they have been told."""
    session = status.seen.session
    said = {"Its last words": _words(status)}
    if session and session.turn and session.turn.error:
        said["Before that it said"] = _as_line(session.last_words)
    elif session and session.turn:
        said["Since then it said"] = _as_line(session.turn.words)
    lines: list[str] = []
    for label, words in said.items():
        if words and not any(words in line for line in (*told, *lines)):
            lines.append(f"{label}: “{words}”")
    return lines


def _folder(status: AgentStatus) -> str:
    session = status.seen.session
    return safe_line((session and session.cwd) or status.seen.home, 1000)


def _names(names: list[str]) -> str:
    first = ", ".join(names[:_MOST_NAMES])
    return f"{first} and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else first


def _agent_lines(status: AgentStatus, now: float, tried: list[str], sender: Sender) -> list[str]:
    """What it asks comes first, since a phone shows only the start."""
    place = f"on {status.host or sender.host}, in {_folder(status)}"
    lines = [*_asking_lines(status), f"{headline(status, now).removesuffix('.')}, {place}."]
    if not (status.seen.prompt and status.verdict.remedy is Action.ANSWER):
        lines.append(status.verdict.summary)
    return [*lines, *_said_lines(status, lines), *tried]


def _advice(status: AgentStatus) -> str:
    prompt = status.seen.prompt
    if prompt and status.verdict.remedy is Action.ANSWER:
        return how_to_answer(prompt)
    return status.verdict.advice


def _trouble_lines(agents: list[AgentStatus], now: float, tried: dict[str, list[str]], sender: Sender) -> list[str]:
    described = agents[:_MOST_DESCRIBED]
    lines = []
    for status in described:
        lines += _agent_lines(status, now, tried.get(status.key, []), sender)
    if not any(tried.values()):
        lines.append("The watcher has tried nothing.")
    lines += dict.fromkeys(map(_advice, described))
    if any(map(is_out_of_reach, agents)):
        lines.append("To act from afar, first do what doctor says.")
    return [*lines, f"Run on {sender.host}:", *commands_for(agents, sender)]


def _described(status: AgentStatus, now: float, tried: list[str], sender: Sender) -> Document:
    return {
        **agent_document(status, now),
        "host": status.host or sender.host,
        "folder": _folder(status),
        "last_words": _words(status) or None,
        "question": _question(status) or None,
        "tried": tried,
        "command": command_for(status, sender) if status.verdict.state.troubled else None,
    }


def message_document(event: str, title: str, lines: list[str], now: float) -> Document:
    """The keys that all news has, as they are when it is about no agent."""
    return {
        "schema": SCHEMA,
        "event": event,
        "at": iso(now),
        "repeat": False,
        "test": False,
        "title": title,
        "text": "\n".join(lines),
        "commands": [],
        "agents": [],
    }


def alert_document(
    event: str,
    agents: list[AgentStatus],
    now: float,
    *,
    repeat: bool = False,
    tried: dict[str, list[str]] | None = None,
    sender: Sender = _UNNAMED,
) -> Document:
    """`tried` holds, by an agent's key, what unattended mending did."""
    tried = tried or {}
    verdict = agents[0].verdict
    names = _names([status.name for status in agents])
    if event == "recovered":
        title = f"{names}: recovered"
        lines = [headline(status, now) for status in agents]
        commands = []
    else:
        title = f"{names}: {'still ' if repeat else ''}{verdict.state} ({verdict.cause})"
        lines = _trouble_lines(agents, now, tried, sender)
        commands = commands_for(agents, sender)
    described = [_described(status, now, tried.get(status.key, []), sender) for status in agents]
    return message_document(event, title, lines, now) | {"repeat": repeat, "commands": commands, "agents": described}


def recovery_of(document: Document, places: list[int]) -> Document:
    """A recovery, for only the agents at these places in it."""
    agents = [document["agents"][place] for place in places]
    lines = [line for place, line in enumerate(document["text"].splitlines()) if place in places]
    title = f"{_names([agent['name'] for agent in agents])}: recovered"
    return document | {"title": title, "text": "\n".join(lines), "agents": agents}


def test_document(now: float) -> Document:
    lines = ["If you can read this, alerts reach you."]
    return message_document("alert", "engram-console: a test alert", lines, now) | {"test": True}
