"""Namespaces for one scenario: its own processes, a network with only loopback, and empty homes and /tmp."""

import ctypes
import os
import signal
import stat
import subprocess
import traceback
from pathlib import Path

from tests.live.harness.programs import folders_in_use

HOME = Path("/home/operator")
SCRATCH = Path("/run/scenario")  # the harness's own files
PATH = f"{SCRATCH}/bin:/usr/bin:/bin:/usr/sbin:/sbin"

_EMPTIED = ("/tmp", "/var/tmp", "/run", "/home", "/root")
_NEW_MOUNTS, _NEW_PIDS, _NEW_NETWORK = 0x00020000, 0x20000000, 0x40000000
_SET_PARENT_DEATH_SIGNAL = 1
_libc = ctypes.CDLL(None, use_errno=True)


def run_isolated(work):
    """Calls `work` in new namespaces, and ends all that it started. Call this in a process made for the purpose."""
    _die_with_parent()
    if _libc.unshare(_NEW_MOUNTS | _NEW_PIDS | _NEW_NETWORK):
        raise OSError(ctypes.get_errno(), "cannot make namespaces")
    os.waitpid(_fork(lambda: _be_init(work)), 0)


def mount(*arguments, **options):
    subprocess.run(["mount", "--no-mtab", *map(str, arguments)], check=True, **options)


def _die_with_parent():
    _libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def _fork(work):
    if pid := os.fork():
        return pid
    try:
        work()
    except Exception:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(0)


def _be_init(work):
    """Process 1 reaps orphans. When it exits, the kernel kills the rest."""
    _die_with_parent()
    os.environ.clear()
    os.environ.update(PATH=PATH, HOME=str(HOME), LANG="C.UTF-8", TZ="UTC")
    os.umask(0o022)
    mount("--make-rprivate", "/")
    mount("-t", "proc", "proc", "/proc")
    _empty_folders()
    _own_accounts()
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    scenario = _fork(work)
    while os.wait()[0] != scenario:
        pass


def _empty_folders():
    """Covers the machine's homes and scratch folders, then puts back the code that we run, which may be in them."""
    in_use = folders_in_use()
    # Covering a private folder above our code lets the throwaway users reach that code.
    private = {above for folder in in_use for above in folder.parents if not above.stat().st_mode & stat.S_IXOTH}
    covered = _outermost({Path(folder).resolve() for folder in _EMPTIED} | private)
    hidden = _outermost({folder for folder in in_use if covered.intersection(folder.parents)})
    handles = {folder: os.open(folder, os.O_PATH) for folder in hidden}
    for folder in covered:
        mount("-t", "tmpfs", "-o", "mode=1777" if folder.name == "tmp" else "mode=755", "tmpfs", folder)
    for folder, handle in handles.items():
        folder.mkdir(parents=True)
        mount("--no-canonicalize", "--rbind", f"/proc/self/fd/{handle}", folder, pass_fds=[handle])
        os.close(handle)
    (SCRATCH / "bin").mkdir(parents=True)


def _outermost(folders):
    return {folder for folder in folders if not folders.intersection(folder.parents)}


def _own_accounts():
    """Replaces the lists of users and groups with ones that a scenario can add to."""
    lists = {
        "passwd": f"root:*:0:0::{HOME}:/bin/bash\nnobody:*:65534:65534::/nonexistent:/bin/false\n",
        "group": "root:*:0:\ntty:*:5:\nnogroup:*:65534:\n",
    }
    for name, text in lists.items():
        (SCRATCH / name).write_text(text)
        mount("--bind", SCRATCH / name, f"/etc/{name}")
