"""The one way to start a background thread. A failure in one is logged and shown, and never ends in silence."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from console.model.base import Refusal
from console.model.text import masked, safe_line

FIRST_RETRY = 0.25
LONGEST_RETRY = 10
SHOWN_FOR = 60

T = TypeVar("T")

log = logging.getLogger("engram-console")
log.addHandler(logging.NullHandler())  # standard error may be the screen
_failures: dict[str, tuple[float, str]] = {}  # what failed -> when, on the monotonic clock, and how


def describe(error: BaseException) -> str:
    """A fault of ours, fit to show and to store."""
    return f"{type(error).__name__}: {masked(safe_line(str(error), 100))}"


def note_failure(name: str, error: BaseException) -> None:
    """Logs a fault with its traceback, once while it repeats, and has `failures` tell of it for a minute."""
    text = f"engram-console failed while {name} ({describe(error)})"
    if text not in failures():
        log.error(text, exc_info=error)
    _failures[name] = (time.monotonic(), text)


def failures() -> list[str]:
    """What has failed lately, a line each."""
    now = time.monotonic()
    return [text for at, text in list(_failures.values()) if now - at < SHOWN_FOR]


def keep_running(name: str, work: Callable[[], None], closed: threading.Event) -> threading.Thread:
    """Runs `work` until it returns. If it raises, it is run again after a pause that grows, until `closed` is set.

    The name completes "failed while …", as in "reading the forum".
    """

    def supervise() -> None:
        pause = FIRST_RETRY
        while not closed.is_set():
            began = time.monotonic()
            try:
                work()
                return
            except BaseException as error:  # a panic in a native library is no Exception
                note_failure(name, error)
            if time.monotonic() - began > LONGEST_RETRY:
                pause = FIRST_RETRY
            closed.wait(pause)
            pause = min(pause * 2, LONGEST_RETRY)

    return _start(name, supervise)


def run_once(name: str, work: Callable[[], T]) -> Future[T]:
    """Runs work that must not be repeated, such as an action. The future holds its result, or what it raised."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            if not isinstance(error, Refusal):
                note_failure(name, error)
            future.set_exception(error)

    try:
        _start(name, run)
    except RuntimeError as error:  # the system has no thread to give
        note_failure(name, error)
        future.set_exception(error)
    return future


def _start(name: str, target: Callable[[], None]) -> threading.Thread:
    """As a daemon, since a read that hangs must not keep the program from ending."""
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread
