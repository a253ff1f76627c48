"""What reads one sort of home."""

from typing import Protocol

from console.host.files import Look
from console.host.host import Host
from console.model.observation import Observation
from console.model.settings import Target


class Source(Protocol):
    def __init__(self, target: Target, host: Host) -> None: ...

    def observe(self, look: Look) -> list[Observation]:
        """Every agent in the home, as it is now."""
