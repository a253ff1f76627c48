"""ENGRAM's monitors, as the process table, their cursor files and their supervisor show them."""

import re
from typing import NamedTuple

from console.host.files import Document, Look, as_dict, as_int
from console.host.owners import Owner
from console.host.processes import Processes, Script
from console.model.engram import MonitorProcess, MonitorSigns
from console.model.times import as_time

SUPERVISOR = "supervisor"
_SUPERVISOR_SCRIPT = "monitor-supervisor.py"
_SLOW_POLL = 180  # a 30 s poll whose request may take 60 s, twice


class KnownMonitor(NamedTuple):
    name: str
    script: str
    cursor: str = ""  # how the name begins of the file that it writes at each poll
    stale_after: float | None = None
    pauses: bool = False


KNOWN = (
    KnownMonitor(SUPERVISOR, _SUPERVISOR_SCRIPT),
    KnownMonitor("bell", "umwelt-bell.py", stale_after=_SLOW_POLL),
    KnownMonitor("updates", "forum-updates-monitor.sh", ".forum-updates-cursor.", _SLOW_POLL, pauses=True),
    KnownMonitor("mention", "forum-mention-monitor.sh", ".forum-mention-seen.", _SLOW_POLL, pauses=True),
    KnownMonitor("letters", "collab-letter-monitor.sh"),
    KnownMonitor("batons", "collab-baton-monitor.sh"),
)
SCRIPTS = frozenset(known.script for known in KNOWN)
_CURSORS = tuple(known.cursor for known in KNOWN if known.cursor)


def script_named(command: str) -> str:
    return next((known.name for known in KNOWN if known.script in command), "")


def read_monitors(
    look: Look, processes: Processes, home: str, owner: Owner, clients: set[int] | None
) -> tuple[MonitorSigns, ...]:
    """`clients` are the pids of the agent's live clients, or None if its registry cannot be read."""
    scripts = _running_scripts(look, processes, home, owner.uid, clients or set())
    cursors = _cursor_times(look, home, owner.login)
    status = look.json(f"{home}/.monitor-supervisor-status.json").value or {}
    is_supervised = any(script.name == _SUPERVISOR_SCRIPT for script in scripts)
    children = as_dict(status.get("children")) if is_supervised else {}
    signs = []
    for known in KNOWN:
        running = tuple(_process(script, clients) for script in scripts if script.name == known.script)
        polled = _last_poll(look, known, owner.login, status, cursors)
        child = as_dict(children.get(known.name))
        if running or polled or child:
            alive = _child_lives(processes, child)
            restarts = as_int(child.get("restart_count")) or 0
            stale_after = _stale_after(known, status)
            signs.append(MonitorSigns(known.name, running, polled, stale_after, known.pauses, alive, restarts))
    return tuple(signs)


def _running_scripts(look: Look, processes: Processes, home: str, uid: int, clients: set[int]) -> list[Script]:
    """An agent's monitors: those below its client, and orphans with its uid whose environment leads to its home."""
    own = [
        script
        for script in processes.scripts(SCRIPTS)
        if not clients.isdisjoint(script.ancestors) or (script.uid == uid and script.home == home)
    ]
    names = {script.pid: script.name for script in own}
    running = []
    for script in own:
        is_subshell = any(names.get(ancestor) == script.name for ancestor in script.ancestors)
        if is_subshell:
            continue
        start = processes.start(script.pid)
        if start:
            look.processes[script.pid] = start
            running.append(script)
    return running


def _cursor_times(look: Look, home: str, login: str) -> dict[str, float]:
    """When each cursor file was written, by its path."""
    times = {}
    for folder in {home, f"{login}/.engram"}:  # older monitors ignore ENGRAM_HOME
        for name in look.names(folder, *_CURSORS).value or ():
            if re.search(r"\.\d+$", name):
                path = f"{folder}/{name}"
                times[path] = look.written(path) or 0
    return times


def _last_poll(
    look: Look, known: KnownMonitor, login: str, supervisor_status: Document, cursors: dict[str, float]
) -> float | None:
    if known.name == SUPERVISOR:
        return as_time(supervisor_status.get("generated_at"))
    if known.name == "bell":
        return look.written(f"{login}/.umwelt/bell-cursors.json")
    if not known.cursor:
        return None
    return max((at for path, at in cursors.items() if known.cursor in path), default=None)


def _stale_after(known: KnownMonitor, supervisor_status: Document) -> float | None:
    if known.name == SUPERVISOR:
        return 3 * (as_time(supervisor_status.get("status_interval")) or 10)
    return known.stale_after


def _process(script: Script, clients: set[int] | None) -> MonitorProcess:
    attached = None if clients is None else not clients.isdisjoint(script.ancestors)
    return MonitorProcess(script.pid, script.started, attached, script.output_to_file)


def _child_lives(processes: Processes, child: Document) -> bool | None:
    """None for a monitor that the supervisor does not list."""
    if not child:
        return None
    return child.get("alive") is True and bool(processes.start(as_int(child.get("pid")) or 0))
