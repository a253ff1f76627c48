"""How a running client was started, as far as that is worth keeping and safe to keep."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from msgspec.structs import replace

from console.host import lines
from console.host.files import MEGABYTE, opened
from console.host.invocation import Invocation
from console.host.processes import Processes
from console.model.session import Client
from console.model.terminal import Launch
from console.model.text import masked

_LONGEST_VALUE = 4000
# From `claude --help`. Where an option ends must be known, or the opening prompt would be sent again as its value.
_FLAGS = """--allow-dangerously-skip-permissions --dangerously-skip-permissions --ax-screen-reader --bare --brief
    --chrome --no-chrome --disable-slash-commands --exclude-dynamic-system-prompt-sections --ide --restricted
    --safe-mode --strict-mcp-config --verbose"""
_ONE_VALUE = """--agent --agents --append-system-prompt --append-system-prompt-file --autocompact -d --debug
    --debug-file --effort --fallback-model --model -n --name --permission-mode --plugin-dir --plugin-url
    --prompt-suggestions --remote-control --remote-control-session-name-prefix --setting-sources --settings
    --system-prompt --system-prompt-file --system-prompt-snapshot"""
_MANY_VALUES = """--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --mcp-config
    --tools"""
# These choose or make the session, which `--resume` now does.
_SPENT = """-c --continue -r --resume --session-id --fork-session --from-pr --teleport -w --worktree --tmux --file
    --bg --background"""
# By these a client logs in, or chooses whom to log in to.
_CREDENTIALS = """ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_BEDROCK
    CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY ANTHROPIC_FOUNDRY_API_KEY AWS_BEARER_TOKEN_BEDROCK"""
_MODE = re.compile(rb'"permissionMode": ?"(\w{1,40})"')


def _groups(words: list[str]) -> Iterator[list[str]]:
    """Each option, with the words that follow it."""
    words = words[: words.index("--")] if "--" in words else words
    starts = [at for at, word in enumerate(words) if word.startswith("-") and " " not in word.partition("=")[0]]
    for start, end in zip(starts, [*starts[1:], len(words)], strict=False):
        yield words[start:end]


def _own_words(group: list[str]) -> list[str] | None:
    """The option and its values, without a prompt that follows them. None if we cannot tell the two apart."""
    name = group[0]
    if "=" in name or name in _FLAGS.split() or len(group) == 1:
        return group[:1]
    if name in _ONE_VALUE.split():
        return group[:2]
    return group if name in _MANY_VALUES.split() else None


def _may_be_stored(word: str) -> bool:
    """Inline JSON can hold an environment, or a header, under any name."""
    holds_secrets = "{" in word and any(f'"{key}"' in word for key in ("env", "headers", "args", "apiKeyHelper"))
    plain = word.replace("\n", "").isprintable() and len(word) <= _LONGEST_VALUE
    return plain and not holds_secrets and masked(word) == word


def launch_of(invocation: Invocation, tmux_place: str) -> Launch:
    """`tmux_place` is the registry's `session:@window.%pane`."""
    program, words = invocation.program, list(invocation.arguments)
    if os.path.basename(program) in ("node", "bun") and words:
        program = words.pop(0)
    socket, session = invocation.tmux.rsplit(",", 2)[0], tmux_place.rpartition(":")[0]
    if not (os.path.isabs(program) and "claude" in program and program.isprintable()):
        return Launch(socket=socket, tmux_session=session)
    options: list[str] = []
    left_out = []
    for group in _groups(words):
        if (name := group[0].partition("=")[0]) in _SPENT.split():
            continue
        if (own := _own_words(group)) and all(map(_may_be_stored, own)):
            options += own
        else:
            left_out.append(masked(name)[:40])
    return Launch(program, tuple(options), tuple(left_out), socket, session)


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
def _launch_of_process(processes: Processes, pid: int, started: float, tmux_place: str) -> Launch | None:
    """`started` is there to tell a later process with this pid from the one that is cached."""
    invocation = processes.invocation(pid)
    return launch_of(invocation, tmux_place) if invocation else None


def with_launch(client: Client, processes: Processes) -> Client:
    """Only a client in a terminal is started as a person would start it again."""
    if not client.alive or client.background or client.headless:
        return client
    return replace(client, launch=_launch_of_process(processes, client.pid, client.started, client.tmux))
