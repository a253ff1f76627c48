"""Stop hooks may hold a turn open long after its last reply. Only a later record shows that they did."""

from collections.abc import Callable

from console.model import events
from console.model.events import Event
from console.model.session import Ending

_ENDS_OF_HOOKS = frozenset((events.TurnSentOn, events.HooksPassed))
# An UnmarkedPrompt is no such sign, since a hook's feedback looks like one.
_SIGNS_OF_MOVING_ON = frozenset(
    (
        events.TurnBegan,
        events.PromptWentNowhere,
        events.Replied,
        events.TurnEnded,
        events.Compacted,
        events.HandedOn,
        events.LetGo,
        events.SessionRenewed,
        events.ClientCame,
    )
)


def _ends_as(event: Event, *endings: Ending) -> bool:
    return type(event) is events.TurnEnded and event.ending in endings


class HookRuns:
    """Passes events on in their order, with a `HooksBegan` after each last reply whose hooks were seen to end."""

    def __init__(self, tell: Callable[[Event], None]) -> None:
        self._tell = tell
        self._held: list[Event] = []  # a last reply, and what has followed it

    def add(self, event: Event) -> None:
        if self._held:
            if type(event) in _ENDS_OF_HOOKS or _ends_as(event, Ending.CLOSED, Ending.INTERRUPTED):
                reply = self._held[0]
                self._held.insert(1, events.HooksBegan(reply.at, reply.offset))
                self.flush()
            elif type(event) in _SIGNS_OF_MOVING_ON:
                self.flush()
        if self._held or _ends_as(event, Ending.ANSWERED):
            self._held.append(event)
        else:
            self._tell(event)

    def flush(self) -> None:
        for event in self._held:
            self._tell(event)
        self._held.clear()
