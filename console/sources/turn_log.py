"""The recent turns in a transcript or a rollout: a bounded tail at first, and then only what is appended."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Protocol

from msgspec.structs import replace

from console.host import lines
from console.host.appended import Bookmark
from console.host.files import MEGABYTE, Document, opened
from console.model.activity import RecentTurn, Step
from console.model.session import Ending, Turn
from console.model.text import excerpt, paragraphs

MOST_ROWS = 100
LONGEST_TEXT = 1000
REACH = 4 * MEGABYTE
# The inputs that tell most about a call, whatever its tool.
_TELLING = ("command", "cmd", "pattern", "file_path", "notebook_path", "path", "url", "query", "skill", "description")
_last_words = lru_cache(MOST_ROWS)(excerpt)  # every turn is summed up again at each new record


def argument_of(given: Document, cwd: str = "") -> str:
    """A call's input as one short line, with paths as seen from the agent's folder."""
    values = (*(given.get(name) for name in (*_TELLING, "reason")), *given.values())
    for value in values:
        if isinstance(value, list) and all(isinstance(word, str) for word in value):
            value = " ".join(value)
        if isinstance(value, str) and value.strip():
            return excerpt(value.removeprefix(f"{cwd}/") if cwd else value)
    return ""


@dataclass
class LoggedTurn:
    """What a format's reader gathers about one turn."""

    turn: Turn
    prompt: str = ""
    calls: int = 0
    tokens: int = 0
    unarmed: bool = False
    steps: dict[object, Step | str] = field(default_factory=dict)  # a str is the agent's words, not yet cut

    def called(self, step: Step, call_id: object) -> None:
        self.calls += 1
        self._add(call_id or object(), step)

    def said(self, words: str) -> None:
        """Cutting them safely is slow, so it waits for `summary`: most words scroll away unseen."""
        self._add(object(), words[: 4 * LONGEST_TEXT])

    def _add(self, key: object, step: Step | str) -> None:
        self.steps[key] = step
        if len(self.steps) > MOST_ROWS:
            del self.steps[next(iter(self.steps))]

    def answered(self, call_id: object, *, failed: bool = False) -> None:
        if isinstance(step := self.steps.get(call_id), Step):
            self.steps[call_id] = replace(step, open=False, failed=failed)

    def _shown(self, key: object) -> Step:
        if isinstance(step := self.steps[key], str):
            step = self.steps[key] = Step(paragraphs(step, LONGEST_TEXT))
        return step

    def summary(self, most_steps: int) -> RecentTurn:
        turn = self.turn
        words = _last_words(turn.error.text if turn.error else turn.words)
        ending = Ending.CLOSED if turn.ending is Ending.ANSWERED else turn.ending
        steps = tuple(self._shown(key) for key in list(self.steps)[-most_steps:])
        return RecentTurn(
            turn.started, turn.origin, self.prompt, self.calls, self.tokens, ending, words, self.unarmed, steps
        )


class TurnReader(Protocol):
    """What is particular to one client's format."""

    def opens_a_turn(self, data: bytes) -> bool: ...

    def add(self, offset: int, data: bytes) -> LoggedTurn | None:
        """Takes the next line, and returns the newest turn."""


class TurnLog:
    def __init__(self, path: str, new_reader: Callable[[], TurnReader]) -> None:
        self._path = path
        self._new_reader = new_reader
        self._reader = new_reader()
        self._bookmark = Bookmark()
        self._turns: deque[LoggedTurn] = deque(maxlen=MOST_ROWS)
        self._depth = 0  # how many turns the first read went back for
        self.from_the_start = False

    def read(self, wanted: int) -> list[RecentTurn]:
        """The last few, oldest first. Raises OSError or ValueError."""
        with opened(self._path) as (descriptor, info):
            if not self._bookmark.holds(descriptor, info) or wanted > self._depth:
                start = self._start_of(descriptor, info.st_size, wanted)
                self._bookmark.move_to(descriptor, info, start)
                self._reader = self._new_reader()
                self._depth = wanted
                self.from_the_start = start == 0
                self._turns.clear()
            for offset, data in self._bookmark.new_lines(descriptor, info):
                self._keep(self._reader.add(offset, data))
        return [each.summary(wanted) for each in list(self._turns)[-wanted:]]

    def _keep(self, newest: LoggedTurn | None) -> None:
        if newest is None or (self._turns and self._turns[-1] is newest):
            return
        if self._turns:
            self._turns[-1].steps.clear()
        self._turns.append(newest)

    def _start_of(self, descriptor: int, size: int, wanted: int) -> int:
        """The opening of the oldest turn that is wanted, or of the oldest whole one within reach."""
        floor = lines.line_start(descriptor, max(size - REACH, 0))
        backwards = lines.backwards(descriptor, size, floor)
        openings = list(islice((offset for offset, data in backwards if self._reader.opens_a_turn(data)), wanted))
        if len(openings) < wanted and floor == 0:
            return 0
        return openings[-1] if openings else floor
