"""Where a session's transcript is. A project's folder name cannot be relied on, and a transcript can move."""

import os
import re
from typing import NamedTuple

from console.host.files import Look
from console.sources.claude.transcript.ends import opening

SESSION_ID = re.compile(r"[\w-]{1,128}", re.ASCII)
SEARCH_AGAIN = 10  # seconds between searches of every project for a transcript that was in none


class _Place(NamedTuple):
    path: str
    inode: int
    size: int
    cwd: str


def session_of(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def usual_folder(root: str, cwd: str) -> str:
    return f"{root}/projects/{re.sub('[^A-Za-z0-9]', '-', cwd)}"


def file_info(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None


def written(path: str) -> float:
    info = file_info(path)
    return info.st_mtime if info else 0


def project_folders(look: Look, root: str) -> list[str]:
    return [f"{root}/projects/{name}" for name in look.names(f"{root}/projects").value or ()]


def find_transcript(look: Look, root: str, session: str) -> str | None:
    """Tries every project. A move can leave a stub of the same name behind."""
    if not SESSION_ID.fullmatch(session):
        return None
    paths = [f"{folder}/{session}.jsonl" for folder in project_folders(look, root)]
    found = [path for path in paths if os.access(path, os.F_OK, follow_symlinks=False)]
    if len(found) > 1:
        return max(found, key=lambda path: (opening(path).has_turns, written(path)))
    return found[0] if found else None


class Paths:
    """Remembers where each transcript is, and searches again only on a sign that it has moved."""

    def __init__(self) -> None:
        self._places: dict[tuple[str, str], _Place] = {}
        self._missed: dict[tuple[str, str], float] = {}  # when each was last searched for in vain
        self._used: set[tuple[str, str]] = set()

    def forget_unused(self) -> None:
        self._places = {key: place for key, place in self._places.items() if key in self._used}
        self._missed = {key: at for key, at in self._missed.items() if key in self._used}
        self._used = set()

    def find(self, look: Look, root: str, session: str, cwd: str = "", *, expected: bool = True) -> str | None:
        """`cwd` is its client's. One that is not `expected` to appear is searched for only once."""
        key = (root, session)
        self._used.add(key)
        place = self._places.pop(key, None)
        if place and _stays(place, cwd):
            path: str | None = place.path
        else:
            path = self._search(look, key, cwd, expected=expected)
        if path is None:
            return None
        if place and not cwd:
            cwd = place.cwd
        if info := file_info(path):
            self._places[key] = _Place(path, info.st_ino, info.st_size, cwd)
        look.watch(os.path.dirname(path))
        return path

    def _search(self, look: Look, key: tuple[str, str], cwd: str, *, expected: bool) -> str | None:
        root, session = key
        if expected:
            if cwd and SESSION_ID.fullmatch(session):
                look.watch(_usual_path(root, session, cwd))
            look.watch(f"{root}/projects")
        if key in self._missed:
            if not expected or not _may_have_appeared(look, root, session, cwd, since=self._missed[key]):
                return None
            del self._missed[key]
        path = find_transcript(look, root, session)
        if path is None:
            self._missed[key] = look.now
        return path


def _usual_path(root: str, session: str, cwd: str) -> str:
    return f"{usual_folder(root, cwd)}/{session}.jsonl"


def _may_have_appeared(look: Look, root: str, session: str, cwd: str, since: float) -> bool:
    projects = file_info(f"{root}/projects")
    if projects and projects.st_ctime >= since:  # a folder that is moved back into place keeps its mtime
        return True
    if cwd and os.path.lexists(_usual_path(root, session, cwd)):
        return True
    return abs(look.now - since) > SEARCH_AGAIN


def _stays(place: _Place, cwd: str) -> bool:
    """Whether it is the same file, no shorter, and its client has not changed folder."""
    info = file_info(place.path)
    if info is None or cwd not in ("", place.cwd):
        return False
    return info.st_ino == place.inode and info.st_size >= place.size
