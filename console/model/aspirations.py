"""An agent of the aspirations loop."""

from console.model.base import Frozen, Time
from console.model.session import Life, Task

DIARY = "execution-diary.jsonl"
STOP_TARGET = "stop-target-mode"
STOP_REQUEST = "stop-requested"
DEADMAN_PROMPT = "<<autonomous-loop-dynamic>>"


class Thresholds(Frozen, frozen=True):
    """In seconds, from the repository's own config."""

    stale: float = 3600
    wedge: float = 3900
    fresh_reply: float = 3600


class Runner(Frozen, frozen=True):
    session: str = ""
    started: Time | None = None
    pid: int | None = None
    life: Life | None = None  # None: nothing names its process
    stopped: bool = False  # by Ctrl+Z or a signal


class Phase(Frozen, frozen=True):
    """The diary's last marker."""

    name: str
    at: Time
    open: bool


class Stop(Frozen, frozen=True):
    requested: Time | None = None
    target: Time | None = None
    checkpoint: Time | None = None
    reason: str = ""
    allowed: Time | None = None  # `stop-loop`, which lets the runner's last turn end


class AspirationsState(Frozen, frozen=True):
    folder: str  # its state directory
    state: str = ""
    state_at: Time | None = None
    mode: str = ""
    thresholds: Thresholds = Thresholds()
    runner: Runner = Runner()
    heartbeat: Time | None = None
    diary: Time | None = None
    phase: Phase | None = None
    executing: Time | None = None
    compacting: Time | None = None
    sleeper_until: Time | None = None  # only while the sleeper lives
    sleep_job: bool = False
    blocked_until: Time | None = None
    back_off: str = ""
    blocks: tuple[Time, ...] = ()  # when the stop hook pushed the runner back into the loop
    unguarded: str = ""  # the gate by which the stop hook last let it go unprotected
    stop: Stop = Stop()
    recovery: str = ""
    recovered: Time | None = None
    deadman: bool = True
    loop_active: Time | None = None
    goal: str = ""
    goal_at: Time | None = None
    counters: tuple[tuple[str, int], ...] = ()
    tasks: tuple[Task, ...] = ()
    questions: tuple[str, ...] = ()
    mode_at: Time | None = None
    memory_at: Time | None = None  # when working memory was last written
    handoff_at: Time | None = None
    crashed: Time | None = None  # when the runner's turn last ended in an API error or a full context

    def is_april_release(self, root: str) -> bool:
        """Only that release keeps its agents at the top of the repository."""
        return self.folder.rsplit("/", 2)[0] == root
