"""The signals that the wrapper gets. Its command has a session of its own, so they reach it only through here."""

import os
import signal
import time
from collections.abc import Callable

from console.host.family import Family

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_PASSED_ON = (signal.SIGUSR1, signal.SIGUSR2)


def _handle(number: int, handler: Callable[[int, object], None]) -> None:
    """A signal that is ignored, as under nohup, stays so."""
    if signal.getsignal(number) is not signal.SIG_IGN:
        signal.signal(number, handler)


class Signals:
    def __init__(self) -> None:
        self.family: Family | None = None  # of the round that runs
        self.ending: signal.Signals | None = None  # the first that asked the wrapper to leave
        self.is_urgent = False  # Ctrl+C was pressed again
        self._suspended_for = 0.0

    def install(self) -> None:
        for number in _ENDING:
            _handle(number, self._end)
        for number in _PASSED_ON:
            _handle(number, self._pass_on)
        _handle(signal.SIGTSTP, self._suspend)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it were ignored, every exit status would read as 0

    def running_time(self) -> float:
        """A clock that stands still from Ctrl+Z to fg."""
        return time.monotonic() - self._suspended_for

    def _end(self, number: int, _: object) -> None:
        if self.ending is None:
            self.ending = signal.Signals(number)
        elif number == signal.SIGINT:
            self.is_urgent = True

    def _pass_on(self, number: int, _: object) -> None:
        if self.family:
            self.family.signal_its_group(number)

    def _suspend(self, number: int, frame: object) -> None:
        began = time.monotonic()
        self._pass_on(signal.SIGSTOP, frame)
        os.kill(os.getpid(), signal.SIGSTOP)
        self._pass_on(signal.SIGCONT, frame)
        self._suspended_for += time.monotonic() - began
