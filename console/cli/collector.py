"""Every setting of Python's garbage collector. Loading code makes many objects and no garbage, so it runs with none."""

import gc
import time

SETTLING = 12  # seconds, by which a large fleet has been read


def pause() -> None:
    gc.disable()


def resume() -> None:
    """For a command that runs for long, once its code is loaded."""
    from console.host.background import run_once

    if not gc.isenabled():
        gc.freeze()
        gc.enable()
        run_once("settling garbage collection", _settle)


def _settle() -> None:
    """What start-up made is frozen out of later collections: going over 1,000 agents holds a key up for 100 ms."""
    time.sleep(SETTLING)
    gc.collect()
    gc.freeze()


def skip_at_exit() -> None:
    gc.freeze()
