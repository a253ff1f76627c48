"""Whether one process started another. A hook imports this, so it uses only modules that are quick to load."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress


def descends_from(pid: int, ancestors: set[int], marks: set[str]) -> bool:
    """Whether one of `ancestors` started this process, however many steps away.

    A process that has left its parent is still known by its session's leader, or by its environment. `marks` are the
    entries, as NAME=value, that they put in the environment of whatever they start.
    """
    if pid in ancestors:
        return False
    return any(each in ancestors or marks & _environment(each) for each in _lineage(pid))


def _lineage(pid: int) -> Iterator[int]:
    """The process, its parent and its session's leader, then theirs."""
    known = {0}
    waiting = [pid]
    while waiting:
        each = waiting.pop()
        if each not in known:
            known.add(each)
            yield each
            with suppress(OSError):
                waiting.append(_parent(each))
            with suppress(OSError):
                waiting.append(os.getsid(each))


def _parent(pid: int) -> int:
    if sys.platform == "linux":
        with open(f"/proc/{pid}/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[1])
    import psutil

    with suppress(psutil.Error):
        return int(psutil.Process(pid).ppid())
    return 0


def _environment(pid: int) -> set[str]:
    """Empty if the process is gone, or is not ours to look at."""
    if sys.platform == "linux":
        with suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
            return set(os.fsdecode(file.read()).split("\0"))
        return set()
    import psutil

    with suppress(psutil.Error):
        return {f"{name}={value}" for name, value in psutil.Process(pid).environ().items()}
    return set()
