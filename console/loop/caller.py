"""Who runs this command: a session of Claude Code, or a script."""

import os
import shlex
import sys
from contextlib import suppress
from typing import NamedTuple

from console.host.files import Look
from console.host.processes import Processes
from console.model.session import Client, Life
from console.sources.claude.quota_file import client_folder
from console.sources.claude.sessions.paths import find_transcript, usual_folder
from console.sources.claude.sessions.registry import Registry
from console.sources.engram.owner_record import ScriptProcess


class CallingSession(NamedTuple):
    client: Client
    transcript: str


def calling_session(processes: Processes) -> CallingSession | None:
    """The session of the nearest client among our ancestors.

    The client names its session in the environment too, but so does anything that it once started, such as a tmux
    server. So that counts only in its sandbox, where no ancestor can be seen.
    """
    root = os.path.abspath(client_folder())
    look = Look(0)
    clients = Registry(processes).read(look, root).value or []
    running = {client.pid: client for client in clients if client.alive}
    above = [running[pid] for pid in processes.ancestors(os.getpid()) if pid in running] if running else []
    named = os.environ.get("CLAUDE_CODE_SESSION_ID")
    outside = [client for client in clients if client.life is Life.FOREIGN and client.session == named]
    client = next(iter(above + outside), None)
    if client is None:
        return None
    unwritten = f"{usual_folder(root, client.cwd)}/{client.session}.jsonl"
    return CallingSession(client, find_transcript(look, root, client.session) or unwritten)


def script_above(pid: int, processes: Processes) -> tuple[ScriptProcess, ...]:
    """The script that started this process, after any subshells of its own."""
    own = _words(pid, processes)
    if pid == os.getpid():
        own = tuple(sys.argv[1:])
    found: list[ScriptProcess] = []
    script: tuple[str, ...] = ()
    for ancestor in processes.ancestors(pid):
        words = _words(ancestor, processes)
        if found and words != script:
            break
        if found or not _only_wraps(words, own):
            script = words
            found.append(ScriptProcess(ancestor, processes.start(ancestor) or "", _pid_namespace()))
    return tuple(found)


def _words(pid: int, processes: Processes) -> tuple[str, ...]:
    invocation = processes.invocation(pid)
    return tuple(invocation.arguments) if invocation else ()


def _only_wraps(words: tuple[str, ...], command: tuple[str, ...]) -> bool:
    """As `timeout 9 COMMAND` and `sh -c 'COMMAND | cat'` do, which end when the command does."""
    if not command:
        return False
    if words[-len(command) :] == command:
        return True
    if words[:1] != ("-c",) or len(words) < 2:
        return False
    is_one_pipeline = not any(sign in words[1] for sign in (";", "\n", "&&"))
    return is_one_pipeline and shlex.join(command[:2]) in words[1]


def _pid_namespace() -> str:
    with suppress(OSError):
        return os.readlink("/proc/self/ns/pid")
    return ""
