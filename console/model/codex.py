"""ENGRAM on Codex: a systemd timer sends a message, and a bridge turns it into a turn."""

from console.model.base import Frozen, Time


class Timer(Frozen, frozen=True):
    unit: str  # empty if none is installed
    next: Time | None  # None: it will not trigger, or its service is running
    last: Time | None = None
    state: str = ""  # systemd's own word, such as `elapsed`; asked for only when there is no next
    service: str = ""  # the unit that it starts; likewise


class Approval(Frozen, frozen=True):
    """An unanswered call that may be waiting for a person to allow it."""

    asked: Time
    command: str
    answer_due: Time  # had it been allowed at once, its result would be written by then
    offset: int
    escalated: bool = True  # it asks to leave the sandbox; any other command may be asked about too


class CodexThreadState(Frozen, frozen=True):
    """What a Codex thread shows that a `Session` has no place for."""

    pid: int | None = None  # of the client that holds it
    cut_short: bool = False  # the client that ran its last turn went before the turn ended
    approval: Approval | None = None
    stopped: bool = False  # that client, by Ctrl+Z or a signal
    version: str = ""  # of the client that began it
    unheld: bool = False  # its client keeps a lock on each open thread, and none is held on this one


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
    thread_state: CodexThreadState = CodexThreadState()
    unanswered: Time | None = None  # the first firing that we saw after the thread's last turn
