"""Which source reads a home."""

from typing import Protocol

from console.host.files import Look
from console.host.host import Host
from console.model.observation import Observation
from console.model.settings import Target
from console.sources.aspirations.source import AspirationsSource
from console.sources.claude.plain import PlainSource
from console.sources.engram.source import EngramSource


class Source(Protocol):
    def observe(self, look: Look) -> list[Observation]:
        """Every agent in the home, as it is now."""


def source_for(target: Target, host: Host) -> Source:
    """A home that no other source claims is taken for ENGRAM's, whose source says if it is not one."""
    kind = next((kind for kind in (AspirationsSource, PlainSource) if kind.claims(target.home)), EngramSource)
    return kind(target, host)
