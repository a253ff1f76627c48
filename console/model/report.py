"""The report on a period: how it went for each agent, and what to change."""

import math
from typing import NamedTuple

from console.model.history import Incident, Usage
from console.model.status import AgentStatus
from console.model.work import Work


class AgentReport(NamedTuple):
    status: AgentStatus  # as it is now
    deaths: tuple[Incident, ...]
    holdups: tuple[Incident, ...]
    runs: tuple[tuple[float, float], ...]
    alive: float  # seconds, all of them within the period
    dark: float
    held_up: float
    usage: Usage | None  # None: not known
    work: Work | None  # the same
    caveats: tuple[str, ...]
    is_mended_unattended: bool  # `auto_revive` works for its kind
    unseen: bool  # we cannot see it now, or could not read its past, so its figures are only the least

    @property
    def name(self) -> str:
        return self.status.name

    @property
    def troubles(self) -> list[Incident]:
        return sorted((*self.deaths, *self.holdups), key=lambda each: each.began)


class Suggestion(NamedTuple):
    agent: str
    evidence: str
    change: str
    weight: float  # about how many seconds of an agent's time are at stake

    @property
    def is_urgent(self) -> bool:
        """It is about a present trouble."""
        return self.weight == math.inf


class Report(NamedTuple):
    since: float
    until: float
    agents: tuple[AgentReport, ...]  # worst first
    suggestions: tuple[Suggestion, ...]
