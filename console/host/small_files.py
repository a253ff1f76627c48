"""Small files, for the hook. It runs in every session, so this imports next to nothing."""

import json
import os
import stat

_LIMIT = 4 << 20


def read_end(path: str, size: int) -> bytes:
    """The last `size` bytes of a regular file. Empty if it is anything else, or cannot be read."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
            info = os.fstat(file.fileno())
            if not stat.S_ISREG(info.st_mode):
                return b""
            file.seek(max(info.st_size - size, 0))
            return file.read(size)
    except (OSError, ValueError):
        return b""


def as_object(data: bytes) -> dict[str, object]:
    """Empty if the data is not a JSON object."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def read_object(path: str) -> dict[str, object]:
    return as_object(read_end(path, _LIMIT))


def write_json(path: str, value: object, at: float) -> None:
    """Writes in place, as ENGRAM's hooks do, so a file keeps its access. It follows no link. Raises OSError."""
    data = json.dumps(value).encode()
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666)
    try:
        os.pwrite(descriptor, data, 0)
        os.ftruncate(descriptor, len(data))
        os.utime(descriptor, (at, at))
    finally:
        os.close(descriptor)
