"""The commands. Each module is imported only when its command runs, so that none pays for another's start-up."""

import os
import sys


def _answers_a_hook() -> bool:
    return sys.argv[1:3] == ["loop", "hook"] and {"--install", "--uninstall"}.isdisjoint(sys.argv) and not os.isatty(0)


def _command() -> list[str]:
    """The words from the command's name on."""
    words = sys.argv[1:]
    while words and words[0].startswith("-"):
        words = words[2:] if words[0] in ("--home", "--agent") else words[1:]
    return words


def _code_for_lost_output(command: list[str]) -> int:
    """From `status`, 1 would say that an agent needs a person. The gate fails open."""
    if command[:1] == ["status"]:
        return 3
    return 0 if command[:2] == ["loop", "gate"] else 1


def main() -> None:
    if sys.argv[1:] == ["loop", "hook", "--status-line"]:  # it runs at every redraw, so it loads not even click
        from console.loop.status_line import tap

        tap()
        return
    if _answers_a_hook():  # and this at every turn of every session
        from console.cli.hook import answer_quickly

        code = answer_quickly(sys.argv[3:])
        if code is not None:
            sys.exit(code)
    _run_command()


def _run_command() -> None:
    from console.cli import collector
    from console.host import streams

    collector.pause()
    output = streams.guard()
    code: str | int | None = 0
    try:
        from console.cli.root import root

        try:
            root(prog_name="engram-console")
        finally:
            collector.skip_at_exit()
            sys.stdout.flush()
    except SystemExit as ending:
        code = ending.code
    except KeyboardInterrupt:
        sys.exit(130)
    if output.failure:
        if not isinstance(output.failure, BrokenPipeError):  # the reader has had all that it wanted
            print(f"engram-console: standard output cannot be written: {output.failure.strerror}", file=sys.stderr)
        code = code or _code_for_lost_output(_command())
    if not _answers_a_hook():  # to Claude Code, a usage error's exit 2 would mean "block"
        sys.exit(code)
