"""Runs engram-console with a fault in one of its background tasks: `injecting.py TASK FAULT RECORD ARGUMENTS…`.

FAULT is `raises` (once) or `wedges` (for good). RECORD is a folder, in which each process that it struck leaves a file.
"""

import os
import sys
import threading
from pathlib import Path

from console.host import background

task, fault, record = sys.argv[1:4]
del sys.argv[1:4]
real = background.keep_running


def keep_running(name, work, closed):
    def faulty():
        struck = Path(record, str(os.getpid()))
        first = not struck.exists()
        struck.touch()
        if fault == "wedges":
            threading.Event().wait()
        if first:
            raise RuntimeError("injected")
        work()

    return real(name, faulty if name == task else work, closed)


def run():
    from console.cli import main
    from console.fleet import stalls
    from console.probe import protocol, serve

    if fault == "wedges":  # so that the test need not wait for long
        stalls.STALE_AFTER, serve.STALLED_AFTER, protocol.HEARTBEAT = 5, 2, 1
    main()


background.keep_running = keep_running
run()
