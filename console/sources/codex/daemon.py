"""Codex's shared daemon: whether it runs, and what it says of a thread. Its interface is experimental."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import NamedTuple

from console.host import rpc
from console.host.files import Look, as_dict, as_int, as_list, path_in, read, strict_json
from console.host.processes import LINUX, Processes
from console.host.rpc import Rpc
from console.model.base import Refusal
from console.model.codex import Daemon

NAME = "Codex's daemon"
SOCKET = "app-server-control/app-server-control.sock"
PID_FILE = "app-server-daemon/daemon.pid"


class ThreadStatus(StrEnum):
    NOT_LOADED = "notLoaded"
    IDLE = "idle"
    FAILED = "systemError"
    BUSY = "active"
    WAITING = "waiting"  # busy, and waiting for a person


class DaemonProcess(NamedTuple):
    stands: Daemon
    pid: int | None = None  # one that a person started by hand records none
    started: float = 0


def find_daemon(look: Look, processes: Processes, home: str) -> DaemonProcess:
    """A daemon that is stopped on purpose removes its pid file, though it may leave its socket."""
    look.watch(f"{home}/{PID_FILE}")
    look.watch(f"{home}/{SOCKET}")
    found = read(f"{home}/{PID_FILE}", strict_json)
    record = found.value or {}
    pid = as_int(record.get("pid"))
    if pid is None:
        return DaemonProcess(Daemon.RUNNING if _is_listening(home) else Daemon.STOPPED)
    start = processes.start(pid)
    ticks = as_dict(record.get("processIdentity")).get("startTicks")
    if start is None or (LINUX and ticks is not None and str(ticks) != start):
        return DaemonProcess(Daemon.CRASHED, pid, found.written or 0)
    look.processes[pid] = start
    return DaemonProcess(Daemon.RUNNING, pid, found.written or 0)


def _is_listening(home: str) -> bool:
    if not has_a_socket(home):
        return False
    import socket

    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(1)
        return line.connect_ex(os.path.realpath(f"{home}/{SOCKET}")) == 0


def has_a_socket(home: str) -> bool:
    """One of the home's own user. Root must not follow a link to another's."""
    try:
        return os.stat(f"{home}/{SOCKET}").st_uid == os.stat(home).st_uid
    except OSError:
        return False


@contextmanager
def connected(home: str, patience: float) -> Iterator[Rpc]:
    """Raises Refusal."""
    with rpc.connected(f"{home}/{SOCKET}", NAME, patience) as daemon:
        client = {"name": "engram-console", "version": "1"}
        try:
            daemon.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        except rpc.NoAnswer as error:  # nothing has been asked of it yet
            raise Refusal(str(error)) from None
        daemon.notify("initialized")
        yield daemon


class DaemonsThread(NamedTuple):
    id: str
    status: ThreadStatus
    rollout: str
    parent: str  # of a subagent


def read_thread(daemon: Rpc, thread: str) -> DaemonsThread:
    answer = as_dict(daemon.call("thread/read", threadId=thread).get("thread"))
    stated = as_dict(answer.get("status"))
    try:
        status = ThreadStatus(str(stated.get("type")))
    except ValueError:
        raise daemon.not_understood("a thread's status") from None
    if any(str(flag).startswith("waitingOn") for flag in as_list(stated.get("activeFlags"))):
        status = ThreadStatus.WAITING
    return DaemonsThread(thread, status, path_in(answer, "path"), str(answer.get("parentThreadId") or ""))


def waiting_subagent(daemon: Rpc, thread: str) -> DaemonsThread | None:
    """A subagent has a thread of its own. While that one waits for a person, its parent only looks busy."""
    loaded = [read_thread(daemon, str(each)) for each in as_list(daemon.call("thread/loaded/list").get("data"))]
    family = {thread}
    while children := [each for each in loaded if each.parent in family and each.id not in family]:
        for child in children:
            if child.status is ThreadStatus.WAITING:
                return child
        family.update(child.id for child in children)
    return None
