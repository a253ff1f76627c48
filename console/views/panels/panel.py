"""A panel: a few lines about the selected agent."""

from collections.abc import Callable
from typing import NamedTuple

from console.model.status import AgentStatus
from console.model.times import span
from console.views.tones import Line, Tone, muted, retoned, text

_NO_CHEER = {Tone.GOOD: Tone.MUTED, Tone.BUSY: Tone.PLAIN}


class Panel(NamedTuple):
    title: str
    gloss: str  # beside the title, for someone who does not know the word
    about: str  # in the help
    fill: Callable[[AgentStatus, float], list[Line]]  # the most telling line first, since it may be the only one shown

    def lines(self, status: AgentStatus, now: float) -> list[Line]:
        """Never empty. Nothing about an agent in trouble is drawn in the colours of health."""
        if status.seen.blind:
            return [text(("cannot be seen", Tone.WARN))]
        lines = [line for line in self.fill(status, now) if line] or [text(muted("not used"))]
        if status.verdict.state.troubled:
            return [retoned(line, _NO_CHEER) for line in lines]
        return lines


SixPanels = tuple[Panel, Panel, Panel, Panel, Panel, Panel]


def ago(at: float, now: float) -> str:
    return f"{span(now - at)} ago"
