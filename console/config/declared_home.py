"""Where a user's ENGRAM home is. The hook imports this, so it must stay light."""

import json
import os
import stat
from contextlib import suppress

from console.host.small_files import read_end

_LARGEST = 4096


def declared_home(login: str) -> str:
    """The home named in `~/.engram-home.json`, if ENGRAM would trust that file; else the default."""
    path = f"{login}/.engram-home.json"
    with suppress(OSError, ValueError, RecursionError):
        info = os.lstat(path)
        is_plain_file = stat.S_ISREG(info.st_mode) and info.st_nlink == 1 and info.st_size <= _LARGEST
        home = _named_in(json.loads(read_end(path, _LARGEST).decode())) if is_plain_file else ""
        if os.path.isdir(home) and info.st_uid == os.stat(login).st_uid == os.stat(home).st_uid:
            return home
    return f"{login}/.engram"


def _named_in(entry: object) -> str:
    match entry:
        case {"schema": schema, "engram_home": str(home)} if type(schema) is int and schema == 1:
            return home if home.startswith("/") and ".." not in home.split("/") else ""
    return ""
