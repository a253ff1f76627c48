"""How a process was started. Of its environment, only names, its zone and a few places leave this file.

The SessionStart hook imports this, so it uses only modules that are quick to load.
"""

import os
import sys
from itertools import pairwise


class Invocation:
    def __init__(self, program: str, arguments: list[str], environment: dict[str, str]) -> None:
        self.program = program  # as its own PATH finds it, which outlasts an update that moves the binary
        self.arguments = arguments
        self.variables = {name for name, value in environment.items() if value}
        self.tmux = environment.get("TMUX", "")
        self.zone = environment.get("TZ", "")
        self.client_folder = environment.get("CLAUDE_CONFIG_DIR", "")
        self.shell_folder = environment.get("PWD", "")


def _read(pid: int) -> tuple[list[str], dict[str, str], str]:
    """Its words, its environment and its binary."""
    if sys.platform != "linux":
        import psutil

        try:
            process = psutil.Process(pid)
            return process.cmdline(), process.environ(), process.exe()
        except psutil.Error:
            return [], {}, ""
    # By hand, because importing psutil would be a tenth of `status`.
    with open(f"/proc/{pid}/cmdline", "rb") as words, open(f"/proc/{pid}/environ", "rb") as variables:
        pairs = (each.partition("=") for each in os.fsdecode(variables.read()).split("\0"))
        argv = os.fsdecode(words.read()).removesuffix("\0").split("\0")
    return argv, {name: value for name, _, value in pairs}, os.readlink(f"/proc/{pid}/exe")


def invocation_of(pid: int) -> Invocation | None:
    """None if it is gone, or is not ours to look at."""
    try:
        argv, environment, binary = _read(pid)
    except OSError:
        return None
    if not any(argv):
        return None
    paths = (os.path.join(folder, argv[0]) for folder in environment.get("PATH", "").split(os.pathsep))
    program = next((path for path in paths if os.path.isabs(path) and os.path.isfile(path)), binary)
    return Invocation(program, argv[1:], environment)


def processes_naming(options: tuple[str, ...], value: str) -> list[int]:
    """The processes that were given this value for one of these options, the newest first."""
    import psutil

    found = []
    for process in psutil.process_iter(["cmdline"]):
        words = [part for word in process.info["cmdline"] or () for part in word.split("=", 1)]
        if any(option in options and given == value for option, given in pairwise(words)):
            found.append(process.pid)
    return sorted(found, reverse=True)
