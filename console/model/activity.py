"""What agents are doing: their recent turns, and the sessions beside them that are no loop. All text is masked."""

from console.model.base import Frozen, Time
from console.model.session import Activity, Ending, Origin


class Step(Frozen, frozen=True):
    """A call with its argument or, with no tool, something that the agent said."""

    text: str
    tool: str = ""
    open: bool = False  # it has no result yet
    failed: bool = False


class RecentTurn(Frozen, frozen=True):
    started: Time
    origin: Origin
    prompt: str = ""  # where a person typed it, or the client does not say who did
    calls: int = 0
    tokens: int = 0
    ending: Ending | None = None
    words: str = ""  # the last that it said, or the API's error
    unarmed: bool = False  # it was a wake's turn, and armed no other
    steps: tuple[Step, ...] = ()  # the last few, and only of the newest turn


class OtherSession(Frozen, frozen=True):
    """A running client whose session is no loop, as its registry entry has it."""

    id: str
    name: str
    cwd: str = ""
    activity: Activity = Activity.STARTING
    since: Time = 0
    waiting_for: str = ""
    asks: str = ""

    @property
    def waits(self) -> bool:
        """For a person. A menu that the person opened is no call for one."""
        return self.activity is Activity.WAITING and self.waiting_for != "dialog open"
