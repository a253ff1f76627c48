"""How a client was started, from its process while it runs."""

import re
from contextlib import suppress
from functools import lru_cache

from msgspec import convert
from msgspec.structs import replace

from console.host import lines
from console.host.files import MEGABYTE, Look, opened
from console.host.invocation import Invocation
from console.host.processes import Processes
from console.model.session import Client
from console.model.terminal import Launch
from console.sources.claude.start import describe, job_arguments, job_path

_CREDENTIALS = """ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_BEDROCK
    CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY ANTHROPIC_FOUNDRY_API_KEY AWS_BEARER_TOKEN_BEDROCK"""
_MODE = re.compile(rb'"permissionMode": ?"(\w{1,40})"')


def credential_names(invocation: Invocation) -> list[str]:
    return [name for name in _CREDENTIALS.split() if name in invocation.variables]


def last_mode(transcript: str) -> str:
    """The permission mode that was last recorded. Empty if none was, of late."""
    with suppress(OSError, ValueError), opened(transcript) as (descriptor, info):
        floor = lines.line_start(descriptor, max(info.st_size - 8 * MEGABYTE, 0))
        for _, record in lines.backwards(descriptor, info.st_size, floor, b'"permissionMode"'):
            if match := _MODE.search(record):
                return match[1].decode()
    return ""


def mode_given(options: tuple[str, ...]) -> str:
    """The permission mode that these options ask for. The client's settings may name another default."""
    if "--dangerously-skip-permissions" in options:
        return "bypassPermissions"
    match = re.search(r"--permission-mode[ =](\w+)", " ".join(options))
    return match[1] if match else "default"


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
