"""The state file of the Ralph plugin, and whose loop it describes."""

import os
import re
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from console.host.files import Look, read, saved_text
from console.judge.timeline.goals import with_ralph_file, without_ralph_file
from console.model.base import Status
from console.model.goal import LONGEST_GOAL, Goal, GoalKind, GoalOutcome, RalphFile
from console.model.observation import Observation
from console.model.session import Client, Session
from console.model.text import paragraphs, safe_line
from console.model.times import parse_iso

STATE_FILE = ".claude/ralph-loop.local.md"
_FENCE = "---"
_FIELD = re.compile(r"\s*(\w+)\s*:(.*)")
_COMMENT = re.compile(r"\s+#[^\"']*\Z")


def _value(text: str) -> str:
    value = _COMMENT.sub("", text).strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        return value[1:-1]
    return "" if value in ("null", "~") else value


def _split(text: str) -> tuple[dict[str, str], str]:
    """Its fields and its prompt. The plugin escapes no quotation mark, so this is not always YAML."""
    rows = text.strip().splitlines()
    fences = [number for number, row in enumerate(rows) if row.strip() == _FENCE]
    if not rows:
        raise ValueError("empty")
    if len(fences) < 2:
        raise ValueError(f"its fields are not between two lines of {_FENCE}")
    found = filter(None, map(_FIELD.fullmatch, rows[fences[0] + 1 : fences[1]]))
    return {field[1]: _value(field[2]) for field in found}, "\n".join(rows[fences[1] + 1 :])


def _number(fields: dict[str, str], name: str) -> int:
    if name not in fields:
        raise ValueError(f"it has no {name}")
    if not re.fullmatch("[0-9]{1,9}", fields[name]):
        raise ValueError(f"its {name} is “{safe_line(fields[name], 40)}”, which is not a whole number")
    return int(fields[name])


def _parse(path: str, data: bytes) -> RalphFile:
    fields, prompt = _split(saved_text(data))
    file = RalphFile(
        path,
        Status.PRESENT,
        session_id=safe_line(fields.get("session_id"), 128),
        prompt=paragraphs(prompt, LONGEST_GOAL),
        started=parse_iso(fields.get("started_at")) or 0,
        promise=safe_line(fields.get("completion_promise")),
        is_active=fields.get("active", "").lower() != "false",
    )
    try:
        return replace(file, round=_number(fields, "iteration"), most_rounds=_number(fields, "max_iterations"))
    except ValueError as error:  # it still says whose it is
        return replace(file, status=Status.INVALID, why=str(error))


def read_state_file(look: Look, folder: str) -> RalphFile | None:
    """None if the folder has none. Its session writes as the file is made, so only one that is there is watched."""
    path = f"{folder}/{STATE_FILE}"
    if not folder.startswith("/") or not os.path.lexists(path):
        return None
    look.watch(path)
    found = read(path, partial(_parse, path))
    if found.status is Status.ABSENT:
        return None
    file = found.value or RalphFile(path, found.status, found.why)
    return replace(file, written=found.written or 0)


def sessions_named(look: Look, clients: list[Client]) -> list[str]:
    """The sessions whose state files lie in these clients' folders. Such a session may have left no other trace."""
    files = [read_state_file(look, folder) for folder in sorted({client.cwd for client in clients})]
    return [file.session_id for file in files if file and file.session_id]


def folders_of(session: Session, clients: Sequence[Client]) -> list[str]:
    """The hook looks in the session's present folder, which the agent can change."""
    return list(dict.fromkeys(filter(None, (session.cwd, *(client.cwd for client in clients)))))


def _belongs_to(file: RalphFile, session: Session, everyone: list[Client]) -> bool:
    """A file that names no session is that of one which shows its rounds, or of the only client in its folder."""
    if file.session_id:
        return file.session_id in (session.id, *session.predecessors)
    goal = session.goal
    if goal and goal.kind is GoalKind.RALPH and (not goal.is_over or goal.active_at >= file.there_since):
        return True
    in_its_folder = {client.session for client in everyone if f"{client.cwd}/{STATE_FILE}" == file.path}
    return in_its_folder == {session.id} and (session.last_at or 0) >= file.there_since


def state_file_of(look: Look, session: Session, clients: list[Client], everyone: list[Client]) -> RalphFile | None:
    for folder in folders_of(session, clients):
        file = read_state_file(look, folder)
        if file and _belongs_to(file, session, everyone):
            return file
    return None


def has_its_file_again(finished: Observation) -> bool:
    """An undone end leaves no record in the transcript."""
    if finished.kind != GoalKind.RALPH or finished.session is None:
        return False
    return any(os.path.lexists(f"{folder}/{STATE_FILE}") for folder in folders_of(finished.session, finished.clients))


def _was_switched_off(file: RalphFile, session: Session) -> bool:
    """The plugin ignores `active`, so `false` shows only that a loop which has stopped was meant to."""
    return not file.is_active and (session.turn is None or session.turn.ending is not None)


def goal_of(session: Session, file: RalphFile | None) -> Goal | None:
    """What its records say, corrected by its state file or by the lack of one."""
    if file is None:
        return without_ralph_file(session)
    goal = with_ralph_file(session.goal, file)
    if goal is None or goal.kind is not GoalKind.RALPH:
        return goal
    if _was_switched_off(file, session):
        return replace(goal, outcome=GoalOutcome.CLEARED, outcome_at=file.written)
    if file.session_id in ("", session.id):
        return replace(goal, outcome=GoalOutcome.OPEN, outcome_at=0, outcome_offset=0)
    return replace(goal, outcome=GoalOutcome.STRANDED, outcome_at=goal.outcome_at or session.handed_at or file.written)
