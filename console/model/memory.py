"""What an agent's files cannot tell. It lives in the journal, so a field is never renamed or removed."""

from msgspec import field

from console.model.base import Frozen, Time
from console.model.steward import Pass, Sensed
from console.model.terminal import Launch


class End(Frozen, frozen=True):
    at: Time
    ours: bool = False  # else the marker was seen to go
    activated: float | None = None  # of the marker that went, by its own host's clock
    stamp: int = 0


class Try(Frozen, frozen=True):
    """One go of `auto_revive`."""

    at: Time
    outcome: str


class SeenInTrouble(Frozen, frozen=True):
    """What could be read of an agent when it last needed a person."""

    last_sign: Time
    transcript: bool
    registry: bool


class ReadUpTo(Frozen, frozen=True):
    """How far a transcript went when a turn last ended in it. One that later shows less was cut short."""

    session: str
    offset: int
    at: Time


class Shutdown(Frozen, frozen=True):
    """A sign that the host was going down while the agent's client ran."""

    at: Time
    boot: str  # the one that seemed to be ending


class Memory(Frozen, frozen=True):
    declared: bool = False  # a loop was there at the last look
    end: End | None = None
    client_gone: Time | None = None  # when we watched the process go
    steward_pass: Pass | None = None
    muted_until: Time = 0
    revives: tuple[Time, ...] = ()  # automatic tries in the last day
    tries: tuple[Try, ...] = ()  # the newest of them since it was last well, refused ones too
    running_as: str = ""  # its kind, while its loop runs: such an agent is not forgotten when its files vanish
    host_slept: Time = 0  # the host's last sleep, which only a running console or watcher notices
    host_woke: Time = 0
    sensed: Sensed | None = None
    launch: Launch | None = None  # of the last client that was seen to run it
    stopped_at: Time = 0  # when the operator stopped this plain loop
    spared_jobs: tuple[str, ...] = ()  # the ids of the cron jobs that were not that loop's, and stayed
    over_at: Time = 0  # when this plain loop ended, by itself or by the operator
    lacks_lasting_files: bool = field(default=False, name="bare")  # its home was, while its loop was declared
    in_trouble: SeenInTrouble | None = None
    read_up_to: ReadUpTo | None = None
    shutdown: Shutdown | None = None
