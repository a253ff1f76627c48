"""Root acts as a home's owner, in a child that gives up root first: an agent's links and programs must not reach it."""

import os
import pwd
from contextlib import suppress

# The owner may not be allowed to read our installation, so whatever an action imports late is loaded first.
_PRELOAD = (
    "console.actions.handlers", "console.config.discovery", "cronsim", "psutil", "yaml", "zoneinfo", "urllib.request",
    "encodings.idna", "encodings.utf_8_sig", "encodings.utf_16", "encodings.utf_16_le", "encodings.utf_16_be",
    "encodings.utf_32", "encodings.utf_32_le", "encodings.utf_32_be", "console.model.secrets", "hashlib",
    "sqlite3", "tempfile", "websockets.sync.client", "console.actions.run.handlers",
)  # fmt: skip


def become_owner(home: str) -> None:
    """Does nothing unless we are root and the home is someone else's."""
    info = os.stat(home)
    if os.geteuid() or not info.st_uid:
        return
    for module in _PRELOAD:
        __import__(module)
    name = str(info.st_uid)
    group = info.st_gid
    login = os.path.dirname(home)
    with suppress(KeyError):
        name, _, _, group, _, login, _ = pwd.getpwuid(info.st_uid)
    kept = {key: os.environ[key] for key in ("PATH", "LANG", "TERM", "TZ") if key in os.environ}
    os.environ.clear()
    os.environ.update(kept, HOME=login, USER=name, LOGNAME=name)
    os.chdir("/")
    os.initgroups(name, group)
    os.setgid(group)
    os.setuid(info.st_uid)
