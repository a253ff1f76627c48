"""How a client was started, from its process or the hook's record, and the mode that it is in."""

import json
from contextlib import suppress
from functools import lru_cache

from msgspec import ValidationError, convert
from msgspec.structs import replace

from console.host import lines
from console.host.files import MEGABYTE, Look, as_dict, opened
from console.host.processes import Processes
from console.model.session import Client
from console.model.terminal import Launch
from console.sources.claude.folders import record_path
from console.sources.claude.sessions.paths import SESSION_ID, written
from console.sources.claude.sessions.start import describe, job_arguments, job_path

_MODE_SOUGHT_IN = 64 * MEGABYTE


def last_mode(transcript: str) -> str:
    """The permission mode that was last recorded, with a prompt or by itself. Empty if none was."""
    with suppress(OSError, ValueError), opened(transcript) as (descriptor, info):
        floor = lines.line_start(descriptor, max(info.st_size - _MODE_SOUGHT_IN, 0))
        for _, line in lines.backwards(descriptor, info.st_size, floor, b'"permissionMode"'):
            if mode := _mode_in(line):
                return mode
    return ""


def _mode_in(line: bytes) -> str:
    """The same key in a tool's input or result, or in a subagent's record, says nothing of the session."""
    with suppress(ValueError, RecursionError):
        record = as_dict(json.loads(line))
        mode = record.get("permissionMode")
        if isinstance(mode, str) and mode.isalpha() and not record.get("isSidechain"):
            return mode
    return ""


def recorded_launch(root: str, session: str) -> Launch | None:
    """What the SessionStart hook recorded."""
    if not SESSION_ID.fullmatch(session):
        return None
    path = record_path(root, session)
    try:
        launch = convert(Look(0).json(path).value, Launch)
    except ValidationError:
        return None
    return replace(launch, hooked_at=written(path))


@lru_cache(maxsize=4096)
def _launch_of_process(
    processes: Processes, pid: int, started: float, cwd: str, tmux_place: str, job: tuple[str, ...] | None
) -> Launch | None:
    invocation = processes.invocation(pid)
    if invocation is None:
        return None
    fields = describe(invocation, cwd, tmux_place, None if job is None else list(job))
    return convert(fields | {"pid": pid, "started": started}, Launch)


def with_launch(root: str, client: Client, processes: Processes) -> Client:
    """A `claude -p` is never started again, so it has none."""
    if not client.alive or client.headless:
        return client
    job = None
    if client.background:
        arguments = job_arguments(Look(0).json(job_path(root, client.job_id)).value)
        if arguments is None:
            return client
        job = tuple(arguments)
    launch = _launch_of_process(processes, client.pid, client.started, client.cwd, client.tmux, job)
    if launch is None:
        return client
    since = client.session_since or client.started
    return replace(client, launch=replace(launch, session=client.session, since=since))
