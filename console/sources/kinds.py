"""Which source reads a home."""

from typing import Protocol

from console.model.observation import Observation
from console.model.settings import Target
from console.sources.aspirations import AspirationsSource
from console.sources.engram import EngramSource
from console.sources.files import Look
from console.sources.host import Host
from console.sources.plain import PlainSource


class Source(Protocol):
    def observe(self, look: Look) -> list[Observation]:
        """Every agent in the home, as it is now."""


def source_for(target: Target, host: Host) -> Source:
    """A home that no other source claims is taken for ENGRAM's, whose source says if it is not one."""
    kind = next((kind for kind in (AspirationsSource, PlainSource) if kind.claims(target.home)), EngramSource)
    return kind(target, host)
