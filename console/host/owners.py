"""Whose home a folder is."""

import os
import pwd
from typing import NamedTuple


class Owner(NamedTuple):
    uid: int
    name: str
    login: str  # the agent's `~`


def owner_of(home: str) -> Owner:
    """Raises OSError if the home cannot be entered."""
    uid = os.stat(f"{home}/.").st_uid
    try:
        entry = pwd.getpwuid(uid)
        name = entry.pw_name
        login = entry.pw_dir
    except KeyError:
        name = str(uid)
        login = os.path.dirname(home)
    if os.path.basename(home).startswith(".engram"):
        login = os.path.dirname(home)
    elif uid == os.geteuid():
        login = os.path.expanduser("~")
    return Owner(uid, name, login)
