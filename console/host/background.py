"""The one way to start a background thread. A failure in one is logged and shown, and never ends in silence."""

import os
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from console.model.base import Refusal
from console.model.text import masked, safe_line
from console.model.times import iso

FIRST_RETRY = 0.25
LONGEST_RETRY = 10
SHOWN_FOR = 60
LARGEST_LOG = 1 << 20

T = TypeVar("T")

_failures: dict[str, tuple[float, str]] = {}  # what failed -> when, on the monotonic clock, and how
_log_path: str | None = None


def log_to(path: str) -> None:
    """From now on, tracebacks go to this file, since standard error may be the screen."""
    global _log_path
    _log_path = path


def describe(error: BaseException) -> str:
    """A fault of ours, fit to show and to store."""
    return f"{type(error).__name__}: {masked(safe_line(str(error), 100))}"


def note_failure(name: str, error: BaseException) -> None:
    """Logs a fault with its traceback, once while it repeats, and has `failures` tell of it for a minute."""
    text = f"engram-console failed while {name} ({describe(error)})"
    if text not in failures():
        _log(text, error)
    _failures[name] = (time.monotonic(), text)


def _log(text: str, error: BaseException) -> None:
    if _log_path is None:
        return
    with suppress(OSError), open(_log_path, "a", errors="backslashreplace") as log:
        if os.fstat(log.fileno()).st_size > LARGEST_LOG:
            log.truncate(0)
        log.write(f"{iso(time.time())} {text}\n{masked(''.join(traceback.format_exception(error)))}\n")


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
