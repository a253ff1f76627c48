"""Which agents `--agent` means, for as long as we run."""

from console.fleet.listing import claimants
from console.model.status import AgentStatus


class Choice:
    """An agent that a name has once matched stays chosen: under a new name, and when another home claims it."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._keys: dict[str, frozenset[str]] = dict.fromkeys(names, frozenset())

    @property
    def unmatched(self) -> list[str]:
        return [name for name, keys in self._keys.items() if not keys]

    def note(self, listed: list[AgentStatus]) -> None:
        """Call it once namesakes have been told apart."""
        for name in self._keys:
            self._keys[name] |= {each.key for each in listed if each.is_called({name.casefold()})}

    def among(self, listed: list[AgentStatus], everyone: list[AgentStatus], *, with_unseen: bool) -> list[AgentStatus]:
        """`with_unseen` adds the homes that we cannot see into, while a name is unmatched: it may be in one."""
        names = {name.casefold() for name in self._keys}
        keys = set[str]().union(*self._keys.values())
        keys |= claimants([each for each in everyone if each.key in keys], listed)
        if with_unseen and self.unmatched:
            keys |= {each.key for each in listed if each.seen.blind and not each.seen.member}
        return [each for each in listed if each.key in keys or each.is_called(names)]
