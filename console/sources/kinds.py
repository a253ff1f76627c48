"""Which source reads a home."""

from typing import Protocol

from msgspec.structs import replace

from console.host.files import Look
from console.host.host import Host
from console.model.observation import Kind, Observation
from console.model.settings import Target
from console.sources.aspirations.source import AspirationsSource
from console.sources.claude.plain import PlainSource
from console.sources.claude.quota import TappedQuota
from console.sources.codex.quota import RolloutQuota
from console.sources.engram.source import EngramSource


class Source(Protocol):
    def observe(self, look: Look) -> list[Observation]:
        """Every agent in the home, as it is now."""


SourceType = type[AspirationsSource | PlainSource | EngramSource]


def source_type(home: str, before: SourceType = EngramSource) -> SourceType:
    """A home that no source claims stays what it was, as while it is being restored.

    At first that is ENGRAM's, whose source says if it is not one.
    """
    return next((kind for kind in (AspirationsSource, PlainSource, EngramSource) if kind.claims(home)), before)


def source_for(target: Target, host: Host, kind: SourceType | None = None) -> Source:
    return (kind or source_type(target.home))(target, host)


class Quotas:
    """Adds to each of a home's agents the quota that its client states."""

    def __init__(self) -> None:
        self._claude, self._codex = TappedQuota(), RolloutQuota()

    def added(self, look: Look, seen: Observation) -> Observation:
        source = self._codex if seen.kind is Kind.CODEX else self._claude
        quota = seen.session and source.read(look, seen.session.path)
        return replace(seen, quota=quota) if quota else seen
