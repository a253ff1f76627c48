"""What an action is given."""

from collections.abc import Callable
from typing import NamedTuple

from console.model.observation import Observation
from console.model.report import Report
from console.model.settings import Target
from console.sources.host import Host


class Seat(NamedTuple):
    """One agent, on its own host."""

    target: Target
    host: Host
    report: Report  # from a look taken after the agent was locked
    look_again: Callable[[], Report]
    progress: Callable[[float], None]

    @property
    def seen(self) -> Observation:
        return self.report.seen

    @property
    def home(self) -> str:
        return self.target.home
