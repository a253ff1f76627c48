"""Which client has a thread open. Codex makes a lock file when it opens one, and holds a flock on it until it goes."""

import glob
import os
from contextlib import suppress
from typing import NamedTuple

from console.host.files import Look, raise_if_out_of_resources
from console.host.processes import LINUX


class Holder(NamedTuple):
    pid: int | None  # None: no client has the thread open
    since: float = 0


def _has_open(pid: int, lock: os.stat_result) -> bool:
    """Another user's descriptors are hidden, and then the inode's number has to do."""
    links = glob.glob(f"/proc/{pid}/fd/*")
    for link in links:
        with suppress(OSError):
            if os.path.samestat(os.stat(link), lock):
                return True
    return not links


def _locker(lock: os.stat_result) -> int | None:
    """From the kernel's list, since trying the lock ourselves could shut a client out. Raises OSError."""
    with open("/proc/locks") as listing:
        rows = [line.split() for line in listing]
    for _, kind, _, _, pid, file, *_ in rows:
        # An overlay or btrfs lists another device than stat gives, so only the inode is compared.
        if kind == "FLOCK" and file.endswith(f":{lock.st_ino}") and _has_open(int(pid), lock):
            return int(pid)
    return None


def opener(path: str) -> int | None:
    """The Codex process that has the file open. Slow, so only for where there are no locks to go by."""
    import psutil

    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            is_codex = "codex" in (process.info["name"] or "")
            if is_codex and any(file.path == path for file in process.open_files()):
                return process.pid
    return None


def find_holder(look: Look, codex_home: str, thread: str) -> Holder | None:
    """None if there is no telling, as with a client too old to keep such locks."""
    folder = f"{codex_home}/thread-writer-locks"
    path = f"{folder}/{thread}.lock"
    look.watch(path)
    try:
        if not os.path.lexists(path):
            return Holder(None) if os.access(folder, os.X_OK) else None
        lock = os.stat(path)
        return Holder(_locker(lock) if LINUX else opener(os.path.realpath(path)), lock.st_mtime)
    except (OSError, ValueError) as error:
        raise_if_out_of_resources(error)
        return None
