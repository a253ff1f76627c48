"""Fitting an alert to a service that takes only so much. Sizes are in bytes, which some services count."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Document = dict[str, Any]

_GAP = "…"
_IN_PART = "In part; peek first: "
_SHORTEST_LINE = 48  # less would say nothing, so a line is left out instead
_TITLE_MARKUP = 16  # what Apprise may put around a title


class Room(NamedTuple):
    """What a service takes."""

    body: int
    title: int  # 0 if it has no title, which then leads the body
    title_counts: bool = False  # toward the body's limit
    lines: int = 0  # 0 for any number
    markup: Callable[[str], str] = str  # what becomes of plain text on its way there


def fitted(document: Document, room: Room) -> tuple[str, str]:
    """The title and the text. A text that is too long is cut down to what matters most."""
    plain = room
    while True:
        title, text = _fitted_as_plain_text(document, plain)
        sent = f"{title}\n{text}" if room.title_counts or not room.title else text
        size = _size(room.markup(sent)) + _TITLE_MARKUP
        if size <= room.body or plain.body <= _SHORTEST_LINE:
            return title, text
        plain = plain._replace(body=max(min(plain.body, _size(sent)) * room.body // size, _SHORTEST_LINE))


def _fitted_as_plain_text(document: Document, room: Room) -> tuple[str, str]:
    if room.title and not room.title_counts:
        title = _shortened(document["title"], room.title)
        space = room.body
    else:
        title = _shortened(document["title"], min(room.title or room.body, room.body // 3))
        space = room.body - _size(title) - 1
    lines = document["text"].splitlines()
    most_lines = _most_lines(room)
    if _fits(lines, space) and len(lines[:most_lines]) == len(lines):
        return title, document["text"]
    if document["event"] == "alert" and document["agents"]:
        return title, _brief(document, space, most_lines)
    return title, _squeezed(lines[:most_lines], space)


def _brief(document: Document, space: int, most_lines: int | None) -> str:
    """It still ends with the commands. It never offers to allow a request as if all of that had been shown."""
    lines = list(dict.fromkeys(filter(None, _by_importance(document["agents"]))))
    commands = document.get("commands", [])
    text = _ending_with(commands, lines, space, most_lines)
    if _hides_a_request(document, text):
        warned = [_IN_PART + line if line in _requests(document["agents"]) else line for line in lines]
        return _ending_with(commands, warned, space, most_lines)
    return text


def _hides_a_request(document: Document, text: str) -> bool:
    """The whole text quotes a request at length, after `>`, if its summary leaves anything out."""
    return "\n> " in document["text"] or not all(request in text for request in _requests(document["agents"]))


def _ending_with(commands: list[str], lines: list[str], space: int, most_lines: int | None) -> str:
    """A command is never shortened. Those that would crowd out the first line are left out."""
    kept = commands[: most_lines - 1] if most_lines else list(commands)
    while kept and not _fits(kept, max(min(space - _SHORTEST_LINE, space * 2 // 3), 0)):
        kept.pop()
    left = space - sum(_size(command) + 2 for command in kept)
    above = lines[: most_lines - len(kept)] if most_lines else lines
    return "\n".join([_squeezed(above, left), *kept])


def _most_lines(room: Room) -> int | None:
    if not room.lines:
        return None
    return room.lines if room.title else max(room.lines - 1, 1)


def _requests(agents: list[Document]) -> list[str]:
    """Those that the agents wait on. Among several agents, each says whose it is."""
    lines = []
    for agent in agents:
        if summary := (agent.get("prompt") or {}).get("summary"):
            lines.append(f"{agent['name']}: {_quoted(summary)}" if len(agents) > 1 else _quoted(summary))
    return lines


def _options(agent: Document) -> str:
    options = (agent.get("prompt") or {}).get("options", [])
    return " ".join(f"{option['number']}. {option['label']}" for option in options)


def _place(agent: Document) -> str:
    return f"{agent['host']}:{agent['folder']}" if "host" in agent else ""


def _by_importance(agents: list[Document]) -> Iterator[str]:
    """The title has said who is in which trouble. An alert that an earlier release stored lacks some keys."""
    first = agents[0]
    requests = _requests(agents)
    yield from requests
    if len(agents) == 1:
        yield _options(first) if requests else _quoted(first.get("question") or first.get("last_words"))
        yield _place(first)
        yield from first.get("tried", [])[-1:]
        if not requests:
            yield first["verdict"]["advice"]
            yield first["verdict"]["summary"]
        yield _quoted(first.get("last_words"))
        return
    yield from (f"{agent['name']}: {_quoted(agent['question'])}" for agent in agents if agent.get("question"))
    yield first["verdict"]["advice"]
    yield f"{len(agents)} agents: {', '.join(agent['name'] for agent in agents)}"
    yield first["verdict"]["summary"]
    yield from map(_place, agents)
    yield from (f"{agent['name']}: {_quoted(agent['last_words'])}" for agent in agents if agent.get("last_words"))


def _quoted(words: str | None) -> str:
    return f"“{words}”" if words else ""


def _squeezed(lines: list[str], space: int) -> str:
    """Leaves out the last lines until the rest can fit, and then shortens the longest."""
    kept = lines[: max(space // 8, 1)]
    while len(kept) > 1 and not _fits([_shortened(line, _SHORTEST_LINE) for line in kept], space):
        kept.pop()
    left = space - 2 * (len(kept) - 1)
    for done, index in enumerate(sorted(range(len(kept)), key=lambda index: _size(kept[index]))):
        kept[index] = _shortened(kept[index], left // (len(kept) - done))
        left -= _size(kept[index])
    return "\n".join(kept)


def _fits(lines: list[str], space: int) -> bool:
    return _size("\r\n".join(lines)) <= space


def _size(text: str) -> int:
    return len(text.encode())


def _shortened(text: str, size: int) -> str:
    """The middle goes, since a title's cause and an agent's request both stand at the end."""
    data = text.encode()
    if len(data) <= size:
        return text
    half = max((size - _size(_GAP)) // 2, 1)
    return data[:half].decode(errors="ignore") + _GAP + data[-half:].decode(errors="ignore")
