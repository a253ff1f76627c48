"""ENGRAM on Codex: a systemd timer sends a message, and a bridge turns it into a turn."""

from console.model.base import Frozen


class Timer(Frozen, frozen=True):
    unit: str
    next: float | None  # None: it will not trigger
    last: float | None = None


class Bridge(Frozen, frozen=True):
    path: str  # of its status file
    pid: int | None = None  # only if that process is alive and is the bridge
    mode: str = ""
    detail: str = ""
    cycled: float | None = None
    queue: int = 0
    thread: str = ""
    loop_threads: tuple[str, ...] = ()  # those in which the loop may have been started
    timer: Timer | None = None
    no_timer: str = ""  # why systemd could not tell us
    host_state_saved: bool = False
