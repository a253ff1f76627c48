"""The area to the right of the panels: the selected agent's recent turns, or its live pane."""

import time
from functools import partial
from typing import NamedTuple

from textual.content import Content
from textual.geometry import Size

from console.model.action import Outcome
from console.model.activity import RecentTurn
from console.model.history import Entry
from console.model.keys import Action
from console.model.status import AgentStatus, TurnState
from console.model.times import HOUR
from console.views.activity import step_lines, turn_lines
from console.views.tones import Line, Tone, muted, plain, text
from widgets.context import ScreenContext
from widgets.drawing.fitting import hanging, packed, shared_out, wrapped
from widgets.drawing.lines import Lines, key_sign
from widgets.parts import chrome
from widgets.tasks import off_thread

LEAST_PANE = Size(50, 8)  # in less room, a pane cannot be read
_RULES = ("───", "╌╌╌", "▔▔▔")


class Wanted(NamedTuple):
    """What is to be shown. The agent's side is asked again only when this changes."""

    key: str
    pane: bool
    size: Size
    progress: object


class Activity(Lines):
    def __init__(self, context: ScreenContext) -> None:
        super().__init__()
        self.shows_pane = False
        self._shared = context
        self._wanted: Wanted | None = None
        self._answered: Wanted | None = None
        self._outcome = Outcome("")
        self._built_from: object = None
        self._frame_words = ("", "")

    @property
    def has_room_for_pane(self) -> bool:
        return self.region.area > 0 and self.size.width >= LEAST_PANE.width and self.size.height >= LEAST_PANE.height

    @property
    def is_current(self) -> bool:
        return self._wanted in (None, self._answered)

    def repaint(self, status: AgentStatus | None, now: float) -> None:
        if not self.has_room_for_pane:
            self.shows_pane = False
        self._wanted = None
        if status:
            self._ask_if_stale(status)
        quarter = now // (HOUR / 4)  # at midnight, in any zone, times gain their date
        source = (status, self._outcome, self._answered, self.shows_pane, self._shared.feed.recent, self.size, quarter)
        if source != self._built_from and self.size.area:
            self._built_from = source
            self._name_frame()
            self.show(self._rows(status, now))

    def _ask_if_stale(self, status: AgentStatus) -> None:
        """Each probe is asked one question at a time, so that a slow host holds up no other."""
        if status.seen.blind:  # what it answered as it was lost must not stand once it is back
            self._answered = None
            return
        if not self.region.area:
            return
        self._wanted = self._want(status)
        if not self.is_current:
            ask = partial(self._ask, status, self._wanted)
            self._shared.start("reading an agent's activity", ask, about=status.host)

    def _want(self, status: AgentStatus) -> Wanted:
        session = status.seen.session
        view = self._outcome.view
        progress: object = (session.path, session.last_offset, session.turn) if session else None
        if self.shows_pane:
            is_paneless = self._has_answer(status) and not (view and view.pane)
            progress = (status.client, status.turn, status.seen.run) if is_paneless else int(time.monotonic())
        return Wanted(status.key, self.shows_pane, self.size, progress)

    def _has_answer(self, status: AgentStatus) -> bool:
        return self._answered is not None and self._answered[:2] == (status.key, self.shows_pane)

    async def _ask(self, status: AgentStatus, wanted: Wanted) -> None:
        operator = self._shared.operator
        width, height = wanted.size
        ask = partial(operator.pane, status) if wanted.pane else partial(operator.recent_turns, status, height, width)
        try:
            self._outcome = await off_thread("reading an agent's activity", ask)
        except Exception:
            self._outcome = Outcome("")  # the banner names the fault
            raise
        finally:
            self._answered = wanted

    def _name_frame(self) -> None:
        key = key_sign(self._shared.keys.actions[Action.PEEK].key)
        title, other = ("Live pane", "activity") if self.shows_pane else ("Activity", "live pane")
        hint = f"{key} {other}" if key and self.has_room_for_pane else ""
        details_key = key_sign(self._shared.keys.actions[Action.DETAILS].key)
        if self.shows_pane and details_key:
            hint = f"{details_key} scroll it  {hint}"
        if (title, hint) != self._frame_words:
            self._frame_words = (title, hint)
            self.border_title = title
            self.border_subtitle = Content(hint)

    def _rows(self, status: AgentStatus | None, now: float) -> list[Line]:
        rows = self._agent_rows(status, now) if status else []
        room = Size(self.size.width, self.size.height - len(rows) - 2)
        if self.shows_pane or room.height < 1 or not self._shared.feed.recent:
            return rows
        heading = text(muted("Events in the fleet "), ("─" * (room.width - 20), Tone.FAINT))
        events = _event_rows(self._shared.feed.recent, now, room)
        return [*rows, *[()] * (room.height - len(events) + 1), heading, *events]

    def _agent_rows(self, status: AgentStatus, now: float) -> list[Line]:
        outcome = self._outcome
        if status.seen.blind:
            return self._note("Nothing can be shown while it cannot be seen.")
        if not self._has_answer(status):
            return []
        if not outcome.done:
            return self._note(f"{'Its pane' if self.shows_pane else 'Its turns'} cannot be shown: {outcome.message}.")
        if outcome.view:
            return _pane_rows(outcome.view.text, self.size)
        return _turn_rows(outcome.turns, now, self.size, status.turn) or self._note("No turn to show yet.")

    def _note(self, words: str) -> list[Line]:
        return packed([text(muted(words))], *self.size)


def _turn_rows(turns: tuple[RecentTurn, ...], now: float, size: Size, state: TurnState) -> list[Line]:
    """A call has one row. Words wrap, at the cost of older turns while more than a third of the rows are theirs."""
    heads = turn_lines(turns, now, size.width, state)
    steps = turns[-1].steps if turns else ()
    lines = step_lines(steps, size.width, state)
    wanted = [1 if step.tool else len(hanging(line, size.width)) for step, line in zip(steps, lines, strict=True)]
    shares = shared_out(wanted, size.height - min(len(heads), 1 + size.height // 3))
    opened = [
        row
        for step, line, share in zip(steps, lines, shares, strict=True)
        for row in ([line] if step.tool else packed([line], size.width, share))
    ]
    return [*heads, *opened][-size.height :]


def _pane_rows(shown: str, size: Size) -> list[Line]:
    """Its bottom, where the prompt is. The pane may be wider than we are: rules are cut, and words are wrapped."""
    rows: list[Line] = []
    for row in shown.split("\n")[-size.height :]:
        if row.startswith(_RULES):
            rows.append(text((row[-size.width :], Tone.FAINT)))
        else:
            indent = len(row) - len(row.lstrip())
            rows += wrapped(text(row if indent < size.width // 2 else row.lstrip()), size.width, min(indent + 2, 8))
    return rows[-size.height :]


def _event_rows(entries: list[Entry], now: float, size: Size) -> list[Line]:
    lines = chrome.entry_lines(entries[: size.height], now, align=size.width >= 60)
    return [row for line in lines for row in packed([line], size.width, 3) if plain(row).strip()][: size.height]
