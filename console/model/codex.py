"""ENGRAM on Codex: a systemd timer sends a message, and a bridge turns it into a turn."""

from console.model.base import Frozen, Time


class Timer(Frozen, frozen=True):
    unit: str
    next: Time | None  # None: it will not trigger
    last: Time | None = None


class Bridge(Frozen, frozen=True):
    path: str  # of its status file
    pid: int | None = None  # only if that process is alive and is the bridge
    mode: str = ""
    detail: str = ""
    cycled: Time | None = None
    queue: int = 0
    thread: str = ""
    loop_threads: tuple[str, ...] = ()  # those in which the loop may have been started
    timer: Timer | None = None
    no_timer: str = ""  # why systemd could not tell us
    host_state_saved: bool = False
