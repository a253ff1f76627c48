"""Running the program that sends one alert. Each send is a process of its own, so that one which hangs can be ended."""

import os
import signal
import subprocess
import threading
from contextlib import suppress
from functools import partial

import psutil

from console.host.background import run_once
from console.host.files import reason
from console.model.base import Refusal

COMMAND_TIMEOUT = 30


def run_command(command: tuple[str, ...], text: str, stop: threading.Event, timeout: float = COMMAND_TIMEOUT) -> int:
    """Gives it the text on stdin, and returns its exit code. Setting `stop` kills it. Raises Refusal.

    Its output is not kept: a failing curl prints its address.
    """
    quiet = subprocess.DEVNULL
    try:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True)
    except (OSError, ValueError) as error:
        raise Refusal(f"it could not be run: {reason(error)}") from None
    running = run_once("running an alert's command", partial(process.communicate, f"{text}\n".encode()))
    running.add_done_callback(lambda _: stop.set())
    was_stopped = stop.wait(timeout)
    if (code := process.poll()) is not None:
        return code
    _kill_with_children(process.pid)
    process.wait()
    if was_stopped:
        raise Refusal("it was stopped, since later news was waiting")
    raise Refusal(f"it did not finish in {timeout:g} s")


def _kill_with_children(pid: int) -> None:
    """Its process group has the orphans. Its descendants include those, such as `timeout`, that left the group."""
    descendants = []
    with suppress(psutil.Error, OSError):
        descendants = psutil.Process(pid).children(recursive=True)
    with suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    for child in descendants:
        with suppress(psutil.Error, OSError):
            child.kill()
