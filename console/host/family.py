"""A process that leads a session of its own, with all that it has started."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

GRACE = 5  # seconds in which the leader may leave by itself
GRACE_OF_THE_REST = 2
_POLL = 0.05


def _session_of(process: psutil.Process) -> int:
    with suppress(OSError):
        return os.getsid(process.pid)
    return 0


class Family:
    """A member stays one when its parent dies. A daemon that had left both the session and its parent is none."""

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._known: set[psutil.Process] = set()

    def members(self) -> list[psutil.Process]:
        """Those that still run, each before its children."""
        children: dict[int, list[psutil.Process]] = {}
        found = []
        for process in psutil.process_iter(["ppid", "status"]):
            if process.info["status"] == psutil.STATUS_ZOMBIE:
                continue
            if process in self._known or _session_of(process) == self._leader:
                found.append(process)
            else:
                children.setdefault(process.info["ppid"], []).append(process)
        for member in found:  # the list grows as we go
            found += children.pop(member.pid, [])
        self._known = set(found)
        return found

    def signal_its_group(self, number: int) -> None:
        """As a terminal would."""
        with suppress(OSError):
            os.killpg(self._leader, number)

    def stop(self, first: int = signal.SIGTERM, is_urgent: Callable[[], bool] = lambda: False) -> None:
        """The leader has the first chance to wind its own work up. Then the rest are asked, and at last killed."""
        if self._leader_runs():
            self.signal_its_group(first)
            self.signal_its_group(signal.SIGCONT)
            _wait_while(lambda: self._leader_runs() and not is_urgent(), GRACE)
        self._signal_all(signal.SIGTERM)
        _wait_while(lambda: bool(self._known and self.members()) and not is_urgent(), GRACE_OF_THE_REST)
        _wait_while(lambda: bool(self._known) and self._signal_all(signal.SIGKILL), GRACE_OF_THE_REST)

    def _leader_runs(self) -> bool:
        return any(member.pid == self._leader for member in self.members())

    def _signal_all(self, number: int) -> bool:
        """Whether there was any to signal."""
        members = self.members()
        for member in members:
            with suppress(psutil.Error):
                member.send_signal(number)
        return bool(members)


def _wait_while(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while condition() and time.monotonic() < deadline:
        time.sleep(_POLL)
