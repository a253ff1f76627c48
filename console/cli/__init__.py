"""The commands. Each module is imported only when its command runs, so that none pays for another's start-up."""

import gc
import os
import sys


def main() -> None:
    gc.disable()  # starting up makes many objects and no garbage; what runs for long turns it on again
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        from console.cli.root import root

        try:
            root(prog_name="engram-console")
        finally:
            gc.freeze()  # spares the collection at exit
            sys.stdout.flush()
    except SystemExit:
        if sys.argv[1:3] != ["loop", "hook"]:  # to Claude Code, a usage error's exit 2 would mean "block"
            raise
    except BrokenPipeError:
        os._exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
