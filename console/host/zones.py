"""The time zone of another process."""

import io
import os
import struct
from datetime import tzinfo
from functools import lru_cache

_SYSTEM_ZONE = "/etc/localtime"


@lru_cache(maxsize=64)
def _zone_named(variable: str) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    name = variable.removeprefix(":") or _SYSTEM_ZONE
    try:
        if name == _SYSTEM_ZONE:
            with open(name, "rb") as file:
                return ZoneInfo.from_file(file)
        try:
            return ZoneInfo(name)
        except KeyError:
            return ZoneInfo.from_file(_as_zone_file(name))
    except (OSError, ValueError):
        return None


def zone_of(variable: str) -> tzinfo | None:
    """The zone of a process with this TZ variable. None stands for our own, and for one that cannot be read."""
    return None if variable == os.environ.get("TZ", "") else _zone_named(variable)


def _as_zone_file(rule: str) -> io.BytesIO:
    """`zoneinfo` reads a POSIX rule, such as `PST8`, only at the foot of a zone file."""
    empty_part = b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, 0, 0, 0)
    return io.BytesIO(empty_part * 2 + f"\n{rule}\n".encode())
