"""Every setting of Python's garbage collector. Starting up makes many objects and no garbage, so it runs with none."""

import gc
import time

START_UP = 2  # seconds, by which the first frame is drawn
SETTLING = 10  # and then a large fleet has been read


def pause() -> None:
    gc.disable()


def resume_soon() -> None:
    """For a command that runs for long."""
    from console.host.background import run_once

    if not gc.isenabled():
        run_once("resuming garbage collection", _resume)


def _resume() -> None:
    """What start-up made is frozen out of later collections: going over 1,000 agents holds a key up for 100 ms."""
    time.sleep(START_UP)
    gc.freeze()
    gc.enable()
    time.sleep(SETTLING)
    gc.collect()
    gc.freeze()


def skip_at_exit() -> None:
    gc.freeze()
