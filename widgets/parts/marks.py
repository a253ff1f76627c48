"""The agents that a key acts on all at once. A mark is on the agent, wherever its row goes."""

from console.model.keys import Action
from console.model.status import AgentStatus
from console.model.times import HOUR
from console.views.tones import Line, Tone, text

FOR_MANY = (
    Action.REVIVE,
    Action.SAY,
    Action.INTERRUPT,
    Action.END,
    Action.MUTE,
    Action.USER,
    Action.AUTO,
    Action.CLEAR,
    Action.UNDO,
)
_ONE_INCIDENT = 2 * HOUR  # an outage fells each loop only at its next wake, which can be an hour off


def felled_with(status: AgentStatus, everyone: list[AgentStatus]) -> list[AgentStatus]:
    """This agent, and those that the same cause brought down at about that time. None if it is well."""
    ours = status.verdict
    if ours.cause is None:
        return []

    def is_alike(other: AgentStatus) -> bool:
        theirs = other.verdict
        apart = abs(theirs.since - ours.since) if theirs.since and ours.since else 0
        return theirs.cause is ours.cause and apart <= _ONE_INCIDENT

    return list(filter(is_alike, everyone))


class Marks:
    def __init__(self) -> None:
        self.keys: frozenset[str] = frozenset()

    def toggle(self, statuses: list[AgentStatus]) -> None:
        """Marks them, unless all of them are marked already."""
        keys = {status.key for status in statuses}
        self.keys = self.keys - keys if keys <= self.keys else self.keys | keys

    def remove(self, status: AgentStatus) -> None:
        self.keys -= {status.key}

    def clear(self) -> None:
        self.keys = frozenset()

    def among(self, statuses: list[AgentStatus]) -> list[AgentStatus]:
        return [status for status in statuses if status.key in self.keys] if self.keys else []

    def tally(self, everyone: list[AgentStatus], shown: list[AgentStatus]) -> Line:
        marked = len(self.among(everyone))
        if not marked:
            return ()
        hidden = marked - len(self.among(shown))
        return text((f"✓ {marked} marked", Tone.STRONG), (f", {hidden} hidden" if hidden else "", Tone.WARN))
