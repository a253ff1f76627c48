"""Codex: a thread, its goal, and the bridge and timer through which ENGRAM wakes one."""

from enum import StrEnum

from console.model.base import Frozen, Time


class Approval(Frozen, frozen=True):
    """An unanswered call that may be waiting for a person to allow it."""

    asked: Time
    command: str
    answer_due: Time  # had it been allowed at once, its result would be written by then
    offset: int
    escalated: bool = True  # it asks to leave the sandbox; any other command may be asked about too


class Daemon(StrEnum):
    """How Codex's shared daemon stands."""

    RUNNING = "running"
    STOPPED = "stopped"  # on purpose, or it never ran
    CRASHED = "crashed"  # or its host restarted


class CodexThreadState(Frozen, frozen=True):
    """What a Codex thread shows that a `Session` has no place for."""

    home: str = ""  # Codex's own folder
    pid: int | None = None  # of the client that holds it
    stopped: bool = False  # that client, by Ctrl+Z or a signal
    unheld: bool = False  # no process has it open, for certain
    daemon: Daemon = Daemon.STOPPED
    outside_daemon: bool = False  # another Codex last held it, or began it if we never saw who did
    lost_in_a_crash: bool = False  # of the daemon, though another may have been started since
    cut_short: bool = False  # the client that ran its last turn went before the turn ended
    approval: Approval | None = None  # only where the daemon cannot be asked
    waiting_since: Time | None = None  # for a person, by the daemon's word


class GoalStatus(StrEnum):
    """The first six are Codex's own words."""

    ACTIVE = "active"
    PAUSED = "paused"
    BLOCKED = "blocked"
    USAGE_LIMITED = "usage_limited"
    BUDGET_LIMITED = "budget_limited"
    COMPLETE = "complete"
    CLEARED = "cleared"  # its row has gone, or its thread was archived
    MISSING = "missing"  # the whole database has gone
    UNRECOGNISED = "unrecognised"

    @property
    def is_over(self) -> bool:
        return self in (GoalStatus.COMPLETE, GoalStatus.CLEARED)


class CodexGoal(Frozen, frozen=True):
    path: str  # of the database
    status: GoalStatus
    objective: str = ""
    created: Time = 0
    updated: Time = 0
    tokens_used: int = 0  # by Codex's own count, which leaves out what was read from the cache
    token_budget: int | None = None


class Timer(Frozen, frozen=True):
    unit: str  # empty if none is installed
    next: Time | None  # None: it will not trigger, or its service is running
    last: Time | None = None
    state: str = ""  # systemd's own word, such as `elapsed`; asked for only when there is no next
    service: str = ""  # the unit that it starts; likewise


class Bridge(Frozen, frozen=True):
    """A systemd timer sends a message, and the bridge turns it into a turn."""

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
    unanswered: Time | None = None  # the first firing that we saw after the thread's last turn
