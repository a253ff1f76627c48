"""The recent turns in a transcript or a rollout: a bounded tail at first, and then only what is appended."""

from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple, Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from console.host import lines
from console.host.appended import Bookmark
from console.host.files import MEGABYTE, opened
from console.judge.timeline.state import new_state
from console.judge.timeline.step import step
from console.judge.timeline.tokens import TokenCount
from console.model import events
from console.model.activity import RecentTurn, Step
from console.model.events import Event
from console.model.session import Ending, Origin, Turn
from console.model.text import excerpt, paragraphs

MOST_ROWS = 100
LONGEST_TEXT = 1000
REACH = 4 * MEGABYTE
_PROMPTS = (events.TurnBegan, events.UnmarkedPrompt, events.PromptShown)
_WITH_PROMPTS = (Origin.HUMAN, Origin.OPERATOR, Origin.SCRIPT, Origin.UNSTATED)


class Reader(Protocol):
    def read(self, data: bytes, offset: int) -> None:
        """Tells the events of the record on this line."""


class RecordFormat(NamedTuple):
    """What is particular to one client's files."""

    new_reader: Callable[[Callable[[Event], None]], Reader]
    opens_a_turn: Callable[[bytes], bool]


class _LoggedTurn(Struct):
    turn: Turn
    tokens: int = 0
    prompt: str = ""
    calls: int = 0
    unarmed: bool = False
    steps: dict[object, Step | str] = field(default_factory=dict)  # a str is the agent's words, not yet cut
    words: tuple[str, str] = ("", "")  # the last that it said, and their excerpt

    def take(self, event: Event) -> None:
        if isinstance(event, events.Replied) and event.text.strip():
            self._add(object(), event.text[: 4 * LONGEST_TEXT])  # a safe cut is slow, and most words scroll away unseen
        elif isinstance(event, events.CallBegan):
            self.calls += 1
            self._add(event.call or object(), Step(event.argument, event.tool or "?", open=True))
        elif isinstance(event, events.CallEnded) and isinstance(call := self.steps.get(event.call), Step):
            self.steps[event.call] = replace(call, open=False, failed=event.failed)
        elif isinstance(event, _PROMPTS) and self.turn.origin in _WITH_PROMPTS and not self.steps:
            self.prompt = excerpt(event.prompt)

    def _add(self, key: object, added: Step | str) -> None:
        self.steps[key] = added
        if len(self.steps) > MOST_ROWS:
            del self.steps[next(iter(self.steps))]

    def _shown(self, key: object) -> Step:
        shown = self.steps[key]
        if isinstance(shown, str):
            shown = Step(paragraphs(shown, LONGEST_TEXT))
            self.steps[key] = shown
        return shown

    def summary(self, most_steps: int) -> RecentTurn:
        turn = self.turn
        words = turn.error.text if turn.error else turn.words
        if words != self.words[0]:
            self.words = (words, excerpt(words))
        ending = Ending.CLOSED if turn.ending is Ending.ANSWERED else turn.ending
        steps = tuple(self._shown(key) for key in list(self.steps)[-most_steps:])
        return RecentTurn(
            turn.started, turn.origin, self.prompt, self.calls, self.tokens, ending, self.words[1], self.unarmed, steps
        )


class TurnLog:
    """Where a turn begins and how it ends is the fold's to say, so that this agrees with the verdict."""

    def __init__(self, path: str, record_format: RecordFormat) -> None:
        self._path = path
        self._format = record_format
        self._bookmark = Bookmark()
        self._depth = 0  # how many turns the first read went back for
        self.from_the_start = False
        self._begin()

    def _begin(self) -> None:
        self._turns: deque[_LoggedTurn] = deque(maxlen=MOST_ROWS)
        self._state = new_state()
        self._tokens = TokenCount(since=0)
        self._reader = self._format.new_reader(self._take)

    def read(self, wanted: int) -> list[RecentTurn]:
        """The last few, oldest first. Raises OSError or ValueError."""
        with opened(self._path) as (descriptor, info):
            if not self._bookmark.holds(descriptor, info) or wanted > self._depth:
                start = self._start_of(descriptor, info.st_size, wanted)
                self._bookmark.move_to(descriptor, info, start)
                self._depth = wanted
                self.from_the_start = start == 0
                self._begin()
            for offset, data in self._bookmark.new_lines(descriptor, info):
                self._reader.read(data, offset)
        return [each.summary(wanted) for each in list(self._turns)[-wanted:]]

    def _take(self, event: Event) -> None:
        state = self._state
        turns_before = state.turns_begun
        step(state, event)
        if state.turn is None:
            return
        if state.turns_begun != turns_before:
            if self._turns:
                self._turns[-1].steps.clear()
            self._turns.append(_LoggedTurn(state.turn))
        newest = self._turns[-1]
        if state.turn.ending in (Ending.ANSWERED, Ending.CLOSED) and newest.turn.ending is None:
            newest.unarmed = state.turn.origin is Origin.WAKE and state.schedule.pending is None
        newest.turn = state.turn
        if isinstance(event, events.TokensUsed):
            newest.tokens += self._tokens.add(event)
        newest.take(event)

    def _start_of(self, descriptor: int, size: int, wanted: int) -> int:
        """The opening of the oldest turn that is wanted, or of the oldest whole one within reach."""
        floor = lines.line_start(descriptor, max(size - REACH, 0))
        backwards = lines.backwards(descriptor, size, floor)
        openings = list(islice((offset for offset, data in backwards if self._format.opens_a_turn(data)), wanted))
        if len(openings) < wanted and floor == 0:
            return 0
        return openings[-1] if openings else floor
