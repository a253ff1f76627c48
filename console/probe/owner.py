"""Root acts as a home's owner, in a child that gives up root first: an agent's links and programs must not reach it."""

import os
import pwd
from contextlib import suppress

# The owner may not be allowed to read our installation, so whatever an action imports late is loaded first.
_LOADED_LATE = """
    console.actions.handlers console.actions.run.handlers console.config.discovery console.model.secrets
    console.sources.claude.permission.calls console.sources.claude.permission.held console.sources.claude.screen.pane
    cronsim psutil websockets.sync.client yaml hashlib html shutil sqlite3 tempfile urllib.request zoneinfo
    encodings.ascii encodings.idna encodings.utf_8_sig encodings.utf_16 encodings.utf_16_le encodings.utf_16_be
    encodings.utf_32 encodings.utf_32_le encodings.utf_32_be
"""


def load_all_that_actions_need() -> None:
    for module in _LOADED_LATE.split():
        __import__(module)


def become_owner(home: str) -> None:
    """Does nothing unless we are root and the home is someone else's."""
    info = os.stat(home)
    if os.geteuid() or not info.st_uid:
        return
    load_all_that_actions_need()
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
