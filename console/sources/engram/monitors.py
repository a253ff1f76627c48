"""ENGRAM's monitors, as the process table, their cursor files and their supervisor show them."""

import re
from typing import NamedTuple

from console.host.files import Document, Look, as_dict, as_int
from console.host.processes import Processes, Script
from console.model.engram import MonitorProcess, MonitorSigns
from console.model.times import as_time

SUPERVISOR = "supervisor"
_SLOW_POLL = 180  # a 30 s poll whose request may take 60 s, twice


class Known(NamedTuple):
    name: str
    script: str
    cursor: str = ""
    stale_after: float | None = None
    pauses: bool = False


KNOWN = (
    Known(SUPERVISOR, "monitor-supervisor.py"),
    Known("bell", "umwelt-bell.py", stale_after=_SLOW_POLL),
    Known("updates", "forum-updates-monitor.sh", ".forum-updates-cursor.", _SLOW_POLL, pauses=True),
    Known("mention", "forum-mention-monitor.sh", ".forum-mention-seen.", _SLOW_POLL, pauses=True),
    Known("letters", "collab-letter-monitor.sh"),
    Known("batons", "collab-baton-monitor.sh"),
)
SCRIPTS = frozenset(known.script for known in KNOWN)
_CURSORS = tuple(known.cursor for known in KNOWN if known.cursor)


def script_named(command: str) -> str:
    return next((known.name for known in KNOWN if known.script in command), "")


def owned(
    look: Look, processes: Processes, wanted: frozenset[str], home: str, uid: int, clients: set[int]
) -> list[Script]:
    """An agent's scripts: those below its client, and orphans with its uid whose environment leads to its home."""
    mine = [
        script
        for script in processes.scripts(wanted)
        if not clients.isdisjoint(script.ancestors) or (script.uid == uid and script.home == home)
    ]
    names = {script.pid: script.name for script in mine}
    alive = []
    for script in mine:
        subshell = any(names.get(ancestor) == script.name for ancestor in script.ancestors)
        if not subshell and (start := processes.start(script.pid)):
            look.processes[script.pid] = start
            alive.append(script)
    return alive


def read_monitors(
    look: Look, processes: Processes, home: str, login: str, uid: int, clients: set[int] | None
) -> tuple[MonitorSigns, ...]:
    """`clients` are the pids of the agent's live clients, or None if its registry cannot be read."""
    scripts = owned(look, processes, SCRIPTS, home, uid, clients or set())
    cursors = {
        path: look.written(path) or 0
        for folder in {home, f"{login}/.engram"}  # older monitors ignore ENGRAM_HOME
        for name in look.names(folder, *_CURSORS).value or ()
        if re.search(r"\.\d+$", path := f"{folder}/{name}")
    }
    status = look.json(f"{home}/.monitor-supervisor-status.json").value or {}
    supervised = any(script.name == KNOWN[0].script for script in scripts)
    children = as_dict(status.get("children")) if supervised else {}
    signs = []
    for known in KNOWN:
        running = tuple(_process(script, clients) for script in scripts if script.name == known.script)
        stale_after = known.stale_after
        if known.name == SUPERVISOR:
            polled = as_time(status.get("generated_at"))
            stale_after = 3 * (as_time(status.get("status_interval")) or 10)
        elif known.name == "bell":
            polled = look.written(f"{login}/.umwelt/bell-cursors.json")
        else:
            polled = max((at for path, at in cursors.items() if known.cursor and known.cursor in path), default=None)
        child = as_dict(children.get(known.name))
        if running or polled or child:
            alive = _child_lives(processes, child) if child else None
            restarts = as_int(child.get("restart_count")) or 0
            signs.append(MonitorSigns(known.name, running, polled, stale_after, known.pauses, alive, restarts))
    return tuple(signs)


def _process(script: Script, clients: set[int] | None) -> MonitorProcess:
    attached = None if clients is None else not clients.isdisjoint(script.ancestors)
    return MonitorProcess(script.pid, script.started, attached, script.output_to_file)


def _child_lives(processes: Processes, child: Document) -> bool:
    return child.get("alive") is True and bool(processes.start(as_int(child.get("pid")) or 0))
