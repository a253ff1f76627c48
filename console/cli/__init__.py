"""The commands. Each module is imported only when its command runs, so that none pays for another's start-up."""

import os
import sys

from console.cli import collector


def _answers_a_hook() -> bool:
    return sys.argv[1:3] == ["loop", "hook"] and "--install" not in sys.argv and not os.isatty(0)


def main() -> None:
    if sys.argv[1:] == ["loop", "hook", "--status-line"]:  # it runs at every redraw, so it loads not even click
        from console.loop.status_line import tap

        tap()
        return
    collector.pause()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        from console.cli.root import root

        try:
            root(prog_name="engram-console")
        finally:
            collector.skip_at_exit()
            sys.stdout.flush()
    except SystemExit:
        if not _answers_a_hook():  # to Claude Code, a usage error's exit 2 would mean "block"
            raise
    except BrokenPipeError:
        os._exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
