"""ENGRAM's forum. No request names an agent: that would mark it as seen, and make a dead one look alive."""

from console.host import web
from console.host.files import Document, as_dict, as_list, strict_json
from console.model.base import Refusal
from console.model.forum import Baton, Board, Published
from console.model.settings import ForumSettings
from console.model.text import safe_line
from console.model.times import parse_iso

_TIMEOUT = 3
_HINTS = {
    401: "; it needs a valid token of our own in forum.token_file",
    503: "; its store is not set up",
}


def _rows(settings: ForumSettings, path: str, key: str) -> list[Document]:
    body = web.get(settings.url.rstrip("/") + path, web.token_in(settings.token_file), _TIMEOUT)
    try:
        return [as_dict(row) for row in strict_json(body)[key][:2000]]
    except (ValueError, RecursionError, KeyError, TypeError):
        raise Refusal("its answer is not one that we know") from None


def _baton(row: Document) -> Baton:
    participants = row.get("participants")
    names = participants.split(",") if isinstance(participants, str) else as_list(participants)
    people = tuple(filter(None, map(_agent_name, names)))
    title = safe_line(row.get("title"), 80) or safe_line(row.get("project_id"), 80)
    return Baton(title, _agent_name(row.get("turn")), parse_iso(row.get("turn_since")), people)


def _agent_name(value: object) -> str:
    return safe_line(value, 80).lower()


def _published(row: Document) -> Published:
    return Published(safe_line(row.get("state"), 20), safe_line(row.get("activity")), row.get("status_stale") is True)


def read_board(settings: ForumSettings) -> Board:
    published = {}
    try:
        for row in _rows(settings, "/api/agents/board", "board"):
            published[_agent_name(row.get("name"))] = _published(row)
        projects = _rows(settings, "/api/projects?active_only=true", "projects")
    except Refusal as error:
        hint = _HINTS.get(error.status, "") if isinstance(error, web.BadStatus) else ""
        missing = "batons are" if published else "board is"
        return Board(published, trouble=f"the forum's {missing} not shown: {error}{hint}")
    return Board(published, tuple(_baton(row) for row in projects if row.get("status") not in ("merged", "cancelled")))
