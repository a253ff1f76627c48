"""Counts the deaths that the guard prevented."""

from console.judge.timeline.state import LoopState
from console.model import events
from console.model.events import Event


class PreventedDeaths:
    """One is a turn that would have ended with nothing armed, and that armed a wake or a job once the guard asked."""

    def __init__(self, since: float) -> None:
        self._since = since
        self._asked_in: int | None = None  # which turn
        self.count = 0
        self.has_asked = False  # ever, which shows that the guard is installed

    def take(self, event: Event, state: LoopState) -> None:
        if isinstance(event, events.AskedToArm) and not state.schedule.pending:
            self._asked_in = state.turns_begun
            self.has_asked = True
        elif isinstance(event, events.WakeArmed | events.JobMade) and self._asked_in == state.turns_begun:
            self._asked_in = None
            if event.at >= self._since:
                self.count += 1
