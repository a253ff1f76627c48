"""One look at one agent: facts, and no verdict."""

from console.model.aspirations import AspirationsState
from console.model.base import Frozen, Problem, Status
from console.model.codex import Bridge, CodexGoal, CodexThreadState
from console.model.engram import Home, Marker, Ownership, Presence
from console.model.goal import RalphFile
from console.model.prompt import Prompt
from console.model.quota import Quota
from console.model.run import Run
from console.model.session import Client, Session
from console.model.steward import StewardFiles


class Blindness(Frozen, frozen=True):
    """Why nothing at all could be seen."""

    why: str
    unreachable: bool = False
    misplaced: bool = False  # there is no such home
    vanished: bool = False  # its home is there, and no longer lists it


class Reach(Frozen, frozen=True):
    """The channels that lead to its client."""

    pane: bool = False  # it runs in a tmux pane, or we could give it one, being in the background or gone
    mailbox: bool = False


class Observation(Frozen, frozen=True):
    """A part that means nothing for this kind of loop is None."""

    name: str
    kind: str  # the name under which it is registered in console.kinds
    home: str
    member: str = ""  # tells the agents of one home apart
    blind: Blindness | None = None
    found_by_sweep: bool = False  # so it yields to any other agent that has its session
    problems: tuple[Problem, ...] = ()
    marker: Marker | None = None
    ownership: Ownership = Ownership()
    presence: Presence | None = None
    engram: Home | None = None
    steward: StewardFiles | None = None
    bridge: Bridge | None = None
    codex_thread: CodexThreadState | None = None
    codex_goal: CodexGoal | None = None
    aspirations: AspirationsState | None = None
    run: Run | None = None
    ralph: RalphFile | None = None
    session: Session | None = None
    registry: Status | None = None  # None if its client keeps no registry of processes
    clients: tuple[Client, ...] = ()  # those that name the loop's session
    prompt: Prompt | None = None  # the one at which its client waits
    reach: Reach | None = None  # None if its client is not reached in these ways
    quota: Quota | None = None  # its account's, where its client states one
    own_name: str = ""  # what a person named its session
    lacks_lasting_files: bool = False  # an ENGRAM home with none of the files that outlast a loop
    boot: str = ""  # tells this run of its host from the next
    host_is_going_down: bool = False  # asked only in the look that finds a client gone
    skew: float = 0  # its host's clock minus ours; every time here is already on ours
