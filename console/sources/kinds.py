"""Which source reads a home."""

from typing import Protocol

from console.model.observation import Observation
from console.model.settings import Target
from console.sources.engram import EngramSource
from console.sources.files import Look
from console.sources.processes import Processes


class Source(Protocol):
    def observe(self, look: Look) -> list[Observation]:
        """Every agent in the home, as it is now."""


def source_for(target: Target, processes: Processes) -> Source:
    return EngramSource(target, processes)
