"""What an ENGRAM home holds."""

from enum import StrEnum

from console.model.base import Evidence, Frozen, Status, Time
from console.model.home_files import ACTIVITY_FILE as ACTIVITY_FILE
from console.model.home_files import MARKER_FILE as MARKER_FILE
from console.model.home_files import OVERRIDE_FILE as OVERRIDE_FILE

FORUM_MONITORS = ("updates", "mention")
LARGE_WINDOW = 250_000  # above this ceiling, ENGRAM takes the model to have a window of a million tokens


class Config(Frozen, frozen=True):
    name: str = ""
    cooldown: int = 600
    engaged_window: int = 360
    ceiling: int = 152_000
    cadence: int = 900
    drowsiness_bounds: tuple[float | None, ...] = ()  # where each level ends; None where the default holds


class Pacer(StrEnum):
    WAKEUP = "scheduleWakeup"
    MONITOR = "monitor"
    SYSTEMD = "systemd"
    OTHER = "other"


class Wait(Frozen, frozen=True):
    description: str
    return_by: Time


class Marker(Frozen, frozen=True):
    path: str
    status: Status
    why: str = ""
    written: Time | None = None
    stamp: int = 0  # tells one write from another
    activated: Time | None = None
    kind: str = ""
    topic: str = ""
    state: str = ""
    cadence: int = 900  # the one in force
    bad_cadence: str = ""  # what was written, if ENGRAM would reject it
    ignored: tuple[str, ...] = ()  # fields that look meant, and that ENGRAM does not read; each with why
    on_call: bool = False  # pacer `monitor`, or cadence 0
    pacer: Pacer = Pacer.OTHER
    waiting_on: Wait | None = None
    end_at: Time | None = None

    @property
    def declared(self) -> bool:
        """A marker that is not valid JSON still declares a loop."""
        return self.status in (Status.PRESENT, Status.INVALID)

    @property
    def stale_at(self) -> float:
        """After this its handoff is not to be trusted."""
        return (self.written or 0) + 2 * self.cadence

    def ended_by_sleep(self, slept: float | None) -> bool:
        return bool(self.declared and self.written and slept and self.written < slept)


class OwningScript(Frozen, frozen=True):
    """The process that calls `loop enter`, for a loop that no session owns."""

    pid: int
    entered: Time
    gone: bool
    path: str  # of the file that names it
    in_a_round: bool = False  # a client that it started runs
    round_heard: Time = 0  # the last sign of any such client


class Ownership(Frozen, frozen=True):
    """Who runs the loop. With none of these set, it is the observation's session, if there is one."""

    guessed: bool = False  # no session shows a sign of the loop, and that one is the only one that could run it
    rivals: tuple[Evidence, ...] = ()  # several sessions, any of which could
    script: OwningScript | None = None


class Mode(StrEnum):
    USER = "user"
    AUTO = "auto"


# What ENGRAM's own `engram-mode show --json` gives for each mode.
MODE_BUNDLES: dict[Mode, dict[str, str | bool]] = {
    Mode.USER: {"feed": "direct-only", "status": "with user — focused", "loop_suspended": True},
    Mode.AUTO: {"feed": "all", "status": "auto", "loop_suspended": False},
}


class Override(Frozen, frozen=True):
    mode: Mode
    expires: Time | None = None
    since: Time | None = None


class Presence(Frozen, frozen=True):
    """The gate's inputs."""

    override: Override | None = None  # perhaps expired
    activity: Time | None = None
    trouble: str = ""  # why the override file counts for nothing


class Gate(Frozen, frozen=True):
    mode: Mode
    defer_seconds: int
    reason: str
    override: Override | None = None  # the one in force

    @property
    def decision(self) -> str:
        return "defer" if self.defer_seconds else "proceed"


class MonitorProcess(Frozen, frozen=True):
    pid: int
    started: Time
    attached: bool | None  # descends from the agent's client; None when we do not know the client
    unheard: bool = False  # its output goes to a file


class MonitorSigns(Frozen, frozen=True):
    """What the process table, the cursor files and the supervisor say of one of ENGRAM's monitors."""

    name: str
    processes: tuple[MonitorProcess, ...] = ()
    polled: Time | None = None
    stale_after: float | None = None  # seconds; None where the file's refresh rule is unconfirmed
    pauses: bool = False  # stops polling after human activity
    supervised_alive: bool | None = None
    restarts: int = 0


class Home(Frozen, frozen=True):
    """The rest of an ENGRAM home."""

    config: Config = Config()
    turn_ended: Time | None = None  # when the Stop hook last wrote its state
    quiet_ticks: int = 0
    slept: Time | None = None
    monitors: tuple[MonitorSigns, ...] = ()
