"""How a process was started. Of its environment, only names, and where its program and tmux are, leave this file."""

import os
import sys
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple


class Invocation(NamedTuple):
    program: str  # as its own PATH finds it, which outlasts an update that moves the binary
    arguments: tuple[str, ...]
    tmux: str  # the variable
    variables: frozenset[str] = frozenset()  # the names of those that are not empty


def _read(pid: int) -> tuple[list[str], dict[str, str], str]:
    """Its words, its environment and its binary."""
    if sys.platform != "linux":
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(pid)
            return process.cmdline(), process.environ(), process.exe()
        return [], {}, ""
    # By hand, because importing psutil would be a tenth of `status`.
    with open(f"/proc/{pid}/cmdline", "rb") as words, open(f"/proc/{pid}/environ", "rb") as variables:
        pairs = (each.partition("=") for each in os.fsdecode(variables.read()).split("\0"))
        argv = os.fsdecode(words.read()).rstrip("\0").split("\0")
    return argv, {name: value for name, _, value in pairs}, os.readlink(f"/proc/{pid}/exe")


def invocation_of(pid: int) -> Invocation | None:
    """None if it is gone, or is not ours to look at."""
    try:
        argv, environment, binary = _read(pid)
    except OSError:
        return None
    if not argv:
        return None
    paths = (os.path.join(folder, argv[0]) for folder in environment.get("PATH", "").split(os.pathsep))
    program = next((path for path in paths if os.path.isabs(path) and os.path.isfile(path)), binary)
    names = frozenset(name for name, value in environment.items() if value)
    return Invocation(program, tuple(argv[1:]), environment.get("TMUX", ""), names)


def processes_naming(options: tuple[str, ...], value: str) -> list[int]:
    """The processes that were given this value for one of these options, the newest first."""
    import psutil

    found = []
    for process in psutil.process_iter(["cmdline"]):
        words = [part for word in process.info["cmdline"] or () for part in word.split("=", 1)]
        if any(option in options and given == value for option, given in pairwise(words)):
            found.append(process.pid)
    return sorted(found, reverse=True)
