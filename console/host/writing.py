"""Writes that leave the old file or the new, keep its access, and never follow a link."""

import errno
import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from console.host.files import SMALL_FILE, reason
from console.model.action import SavedFile
from console.model.base import Refusal

_ACL = "system.posix_acl_access"
_LOCK_WAIT = 15
PRIVATE = SavedFile("", b"", 0o600, 0)  # as `like`, for a new file that only its owner may read


@contextmanager
def explained(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = ""
        if isinstance(error, PermissionError):
            hint = "; check its folder's mode, or run as its owner (see engram-console doctor)"
        raise Refusal(f"could not {what}: {reason(error)}{hint}") from None


def make_folder_of(path: str) -> None:
    """A new one is private. Raises Refusal."""
    folder = os.path.dirname(path)
    with explained(f"make {folder}"):
        os.makedirs(folder, 0o700, exist_ok=True)


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Keeps our other processes from acting on this agent. The lock is on the folder, so it leaves no file."""
    with explained(f"open {folder}"):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        deadline = time.monotonic() + _LOCK_WAIT
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise Refusal("another action on this agent is still running; try again") from None
                time.sleep(0.01)
            except OSError:  # a file system with no locks
                break
        yield
    finally:
        os.close(descriptor)


def _regular(path: str) -> os.stat_result | None:
    try:
        info = os.lstat(path)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(info.st_mode):
        sort = "a symbolic link" if stat.S_ISLNK(info.st_mode) else "not a regular file"
        raise Refusal(f"{path} is {sort}; move it away first")
    return info


def _acl(path: str) -> bytes | None:
    try:
        return os.getxattr(path, _ACL, follow_symlinks=False)
    except AttributeError:  # macOS has no getxattr
        return None
    except OSError as error:
        if error.errno in (errno.ENODATA, errno.ENOTSUP):
            return None
        raise


def copy_of(folder: str, name: str) -> SavedFile | None:
    with explained(f"read {(path := f'{folder}/{name}')}"):
        if (info := _regular(path)) is None:
            return None
        if info.st_size > SMALL_FILE:
            raise Refusal(f"{path} is too large to keep a copy of; move it away by hand")
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return SavedFile(name, file.read(), stat.S_IMODE(info.st_mode), info.st_mtime, _acl(path))


def write(path: str, data: bytes, at: float | None = None, *, like: SavedFile | None = None, new: bool = False) -> None:
    """Replace a file, or with `new` create it only if there is none. `at` is its time, and `like` gives its access."""
    folder, name = os.path.split(path)
    temporary = f"{folder}/.{name}.{os.urandom(6).hex()}.tmp"
    with explained(f"write {path}"):
        old = _regular(path)
        owner = old or os.stat(folder)
        mode = None
        acl = None
        if like:
            mode = like.mode
            acl = like.acl
        elif old:
            mode = stat.S_IMODE(old.st_mode)
            acl = _acl(path)
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
        try:
            with open(descriptor, "wb") as file:
                if mode is not None:
                    os.fchmod(descriptor, mode & 0o777)
                if acl:
                    os.setxattr(descriptor, _ACL, acl)
                _hand_over(descriptor, owner, keep_group=bool(old))
                file.write(data)
                file.flush()
                os.fsync(descriptor)
                if at is not None:
                    os.utime(descriptor, (at, at))
            (os.link if new else os.replace)(temporary, path)
        finally:
            with suppress(OSError):
                os.unlink(temporary)


def _hand_over(descriptor: int, owner: os.stat_result, *, keep_group: bool) -> None:
    """The agent takes a file that it cannot read for absent."""
    mine = os.fstat(descriptor)
    if mine.st_uid != owner.st_uid or (keep_group and mine.st_gid != owner.st_gid):
        try:
            os.fchown(descriptor, owner.st_uid, owner.st_gid)
        except PermissionError:
            if mine.st_uid != owner.st_uid:
                os.fchmod(descriptor, stat.S_IMODE(mine.st_mode) | 0o044)


def remove(path: str) -> bool:
    """Whether there was a file to remove. A link is removed, never its target."""
    with explained(f"remove {path}"), suppress(FileNotFoundError):
        os.unlink(path)
        return True
    return False


def append(path: str, data: bytes) -> None:
    """A whole line, or nothing."""
    with explained(f"write {path}"):
        existed = _regular(path)
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            if not existed:
                _hand_over(descriptor, os.stat(os.path.dirname(path)), keep_group=False)
            size = os.fstat(descriptor).st_size
            if os.write(descriptor, data) < len(data):
                os.ftruncate(descriptor, size)
                raise OSError(0, "no space left on device")
        finally:
            os.close(descriptor)


@contextmanager
def undone_on_refusal(path: str, before: SavedFile | None) -> Iterator[None]:
    """For the first of two writes that belong together: if either fails, this file is put back as it was."""
    try:
        yield
    except Refusal:
        if before is None:
            remove(path)
        elif copy_of(*os.path.split(path)) != before:
            write(path, before.data, before.written, like=before)
        raise
