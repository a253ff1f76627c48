"""The quota of the account under which a run's newest client worked."""

from console.host.appended import Tail
from console.host.files import Look
from console.model.quota import Quota
from console.sources.claude.quota import TappedQuota
from console.sources.codex.quota import RolloutQuota
from console.sources.run import records


class RunQuota:
    def __init__(self) -> None:
        self._tapped = TappedQuota()
        self._by_log: dict[str, tuple[Tail, RolloutQuota]] = {}

    def read(self, look: Look, transcript: str) -> Quota | None:
        """A run's transcript is its wrapper's log, which names those of its clients."""
        if transcript not in self._by_log:
            self._by_log[transcript] = (Tail(records.tag_of(records.Joined), 1), RolloutQuota())
        joinings, rollout = self._by_log[transcript]
        newest = next(map(records.decode, joinings.read(Look(look.now), transcript)), None)
        if not isinstance(newest, records.Joined):
            return None
        if newest.client is records.ClientName.CODEX:
            return rollout.read(look, newest.transcript)
        return self._tapped.read(look, newest.transcript)
