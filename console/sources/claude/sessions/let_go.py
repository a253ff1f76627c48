"""Loops whose client went while nothing watched. A closed terminal or a shutdown leaves no registry entry."""

import os
from contextlib import suppress

from console.host import lines
from console.host.files import MEGABYTE, Look, opened
from console.sources.claude.sessions.paths import project_folders, session_of
from console.sources.claude.transcript import goals

_REACH = MEGABYTE  # a loop's last arm, fire or check is nearer than this to its transcript's end
_SIGNS = (b'"scheduledFor":', b'"scheduled_task_fire"', b'"nextFireAt":', b'"humanSchedule":', *goals.SIGNS)


def _written_since(folder: str, since: float) -> list[str]:
    found = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.name.endswith(".jsonl") and entry.stat().st_mtime >= since:
                    found.append(entry.path)
    return found


def _may_be_such_a_loop(path: str) -> bool:
    """A quick search of its bytes, which saves reading each chat and script of the day."""
    with suppress(OSError, ValueError), opened(path) as (descriptor, info):
        start = max(info.st_size - _REACH, 0)
        tail = os.pread(descriptor, info.st_size - start, start)
        return b'"cost-state"' in tail[-lines.CHUNK :] and any(sign in tail for sign in _SIGNS)
    return False


def loops_let_go(look: Look, root: str, since: float) -> list[str]:
    """The sessions that may be such a loop. Only reading one can tell."""
    paths = (path for folder in project_folders(look, root) for path in _written_since(folder, since))
    return [session_of(path) for path in paths if _may_be_such_a_loop(path)]
