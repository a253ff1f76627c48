"""A bordered box of lines about the selected agent."""

from collections.abc import Callable
from typing import NamedTuple

from textual import events

from console.model.report import Report
from console.model.times import span
from console.views.tones import Line, Tone, muted, text
from widgets.lines import Fresh, Lines, packed


class Contents(NamedTuple):
    title: str
    lines: list[Line]  # the most telling first
    wraps: bool = True  # a list reads better with its lines cut


Filler = Callable[[Report, float], Contents | None]  # given the agent's own clock


def ago(at: float, now: float) -> str:
    return f"{span(now - at)} ago"


class Panel(Lines, can_focus=True):
    def __init__(self, title: str, fillers: tuple[Filler, ...]) -> None:
        super().__init__()
        self._title, self._fillers = title, fillers
        self.contents, self._fresh = Contents(title, []), Fresh()

    def fill(self, report: Report | None, now: float) -> None:
        if self._fresh.holds(report, now):
            return
        if report is None:
            contents = Contents(self._title, [])
        elif report.seen.blind:
            contents = Contents(self._title, [text(("cannot be seen", Tone.WARN))])
        else:
            filled = (fill(report, now) for fill in self._fillers)
            contents = next(filter(None, filled), Contents(self._title, [text(muted("not used"))]))
        self._fresh = Fresh.of(report, now, *contents.lines)
        if contents != self.contents or not self.border_title:
            self.contents = contents
            self.on_resize()

    def on_resize(self) -> None:
        title, lines, wraps = self.contents
        hidden = len(lines) - self.size.height
        more = f"+{hidden}" if hidden > 0 and self.size.height else None
        if (self.border_title, self.border_subtitle) != (title, more):
            self.border_title, self.border_subtitle = title, more
        self.show(packed(lines, self.size.width, self.size.height) if wraps and self.size.width else lines)

    async def on_click(self, event: events.Click) -> None:
        if event.chain > 1:
            await self.run_action("app.do('details')")
