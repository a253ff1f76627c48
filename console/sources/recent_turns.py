"""An agent's recent turns, cut to the room that a screen has for them."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from console.host.files import reason
from console.model.activity import RecentTurn
from console.model.base import Refusal
from console.model.observation import Observation
from console.model.text import safe_line
from console.sources.turn_log import MOST_ROWS, RecordFormat, TurnLog


class RecentTurns:
    """It follows only the agent that was last asked about."""

    def __init__(self) -> None:
        self._logs: dict[str, TurnLog] = {}

    def read(self, seen: Observation, reader: RecordFormat, rows: int, width: int) -> tuple[RecentTurn, ...]:
        """Oldest first. Raises Refusal."""
        session = seen.session
        if session is None:
            raise Refusal("it has no transcript that we know of")
        rows = min(max(rows, 1), MOST_ROWS)
        earlier = (f"{os.path.dirname(session.path)}/{name}.jsonl" for name in session.predecessors[:1])
        self._logs = {path: self._logs.get(path) or TurnLog(path, reader) for path in (session.path, *earlier)}
        turns: list[RecentTurn] = []
        for path, log in self._logs.items():
            try:
                found = log.read(rows)
            except (OSError, ValueError) as error:
                if path == session.path:
                    raise Refusal(f"its transcript cannot be read: {reason(error)}") from None
                break
            turns = _before(found, turns) + turns
            if len(turns) >= rows or not log.from_the_start:
                break
        return _fitted(turns, rows, max(width, 10))


def _before(turns: Sequence[RecentTurn], later: list[RecentTurn]) -> list[RecentTurn]:
    """A session that began as a copy repeats the turns of the one before it."""
    return [turn for turn in turns if not later or turn.started < later[0].started]


def _fitted(turns: list[RecentTurn], rows: int, width: int) -> tuple[RecentTurn, ...]:
    """The older turns may keep a third of the rows. The newest turn's steps have first call on the rest."""
    if not turns:
        return ()
    older_rows = min(len(turns) - 1, rows // 3)
    step_rows = rows - 1 - older_rows
    steps = turns[-1].steps[-step_rows:] if step_rows else ()
    steps = tuple(replace(step, text=safe_line(step.text, width)) if step.tool else step for step in steps)
    turn_rows = rows - len(steps)
    *older, newest = (_as_one_row(turn, width) for turn in turns[-turn_rows:])
    return (*older, replace(newest, steps=steps))


def _as_one_row(turn: RecentTurn, width: int) -> RecentTurn:
    return replace(turn, prompt=safe_line(turn.prompt, width), words=safe_line(turn.words, width), steps=())
