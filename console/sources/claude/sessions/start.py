"""What is kept of a client's start: enough to start it again, and no secret.

The SessionStart hook imports this, so it uses only modules that are quick to load.
"""

import json
import os
import re

from console.host.invocation import Invocation
from console.sources.claude.sessions.options import Option, is_inline, parse

_LONGEST_VALUE = 20_000
_WORKTREES = "/.claude/worktrees/"
_KEYS_OF_SECRETS = ("env", "headers", "args", "apiKeyHelper")  # JSON can hold one there under any name
# The variables that log a client in, send its traffic elsewhere, or take something away from it.
_STEERING = r"""ANTHROPIC_\w+ | AWS_\w+ | GOOGLE_APPLICATION_CREDENTIALS | CLOUD_ML_REGION | NODE_EXTRA_CA_CERTS
    | (?i:(https?|all)_proxy) | IS_SANDBOX | CLAUDE_CODE_(SIMPLE|SAFE_MODE|SHELL_PREFIX|SUBPROCESS_ENV_SCRUB)
    | CLAUDE_CODE_(USE_|OAUTH_|CLIENT_|DISABLE_|SKIP_\w+_AUTH)\w* | CLAUDE_\w*(RESTRICT|SANDBOX|MANAGED_SETTINGS)\w*"""
_MATTERS_OF_TASTE = r"_MODEL|_PAGER|_NONESSENTIAL_TRAFFIC|_TERMINAL_TITLE|_MOUSE|_FEEDBACK_SURVEY|_THINKING"


def job_path(root: str, job: str) -> str:
    return f"{root}/jobs/{job}/state.json"


def job_arguments(state: object) -> list[str] | None:
    """A background client is given its options by its daemon, which lists them in the job's state."""
    flags = state.get("respawnFlags") if isinstance(state, dict) else None
    if isinstance(flags, list) and all(isinstance(flag, str) for flag in flags):
        return flags
    return None


def is_json_with_secrets(word: str) -> bool:
    return "{" in word and any(f'"{key}"' in word for key in _KEYS_OF_SECRETS)


def _may_be_stored(word: str) -> bool:
    if re.fullmatch(r"[A-Za-z,-]{0,30}", word):  # nearly always, and the patterns of secrets are slow to load
        return True
    from console.model.text import masked

    plain = re.sub(r"[\n\t]", "", word).isprintable() and len(word) <= _LONGEST_VALUE
    return plain and not is_json_with_secrets(word) and masked(word) == word


def _settings_without_secrets(inline: str) -> list[str]:
    try:
        settings = json.loads(inline)
    except (ValueError, RecursionError):
        return []
    kept = {key: value for key, value in settings.items() if _may_be_stored(json.dumps({key: value}))}
    return [json.dumps(kept)] if kept else []


def storable_values(option: Option, folder: str) -> tuple[list[str], bool]:
    """Its values without any secret, and whether that is all of them. Paths are made absolute from `folder`."""
    if option.may_hold_a_prompt or not _may_be_stored(option.words[0]):
        return [], False
    kept = []
    whole = True
    for value in option.values:
        is_path = option.names_files and not is_inline(value)
        if not _may_be_stored(value):
            whole = False
            if option.name == "--settings" and not is_path:
                kept += _settings_without_secrets(value)
        elif is_path and not value.startswith(("/", "~")):
            kept.append(os.path.normpath(os.path.join(folder, value)))
        else:
            kept.append(value)
    return kept, whole


def _starting_folder(invocation: Invocation, cwd: str) -> str:
    """A client that has moved to a worktree took its relative paths from where its shell started it."""
    repository, in_worktree, _ = cwd.partition(_WORKTREES)
    if in_worktree and f"{invocation.shell_folder}/".startswith(f"{repository}/"):
        return invocation.shell_folder
    return cwd


def _shown_name(option: Option) -> str:
    """An unknown short option may have its value attached."""
    is_name = re.fullmatch(r"--[A-Za-z-]{1,50}", option.name)
    return option.name if is_name else option.name[:2]


def _steers(variable: str) -> bool:
    return bool(re.fullmatch(_STEERING, variable, re.VERBOSE)) and not re.search(_MATTERS_OF_TASTE, variable)


def describe(invocation: Invocation, cwd: str, tmux_place: str, job: list[str] | None = None) -> dict[str, object]:
    """Fields of a `Launch`. `cwd` and `tmux_place` are the registry's, and `job` is a background client's options."""
    program = invocation.program
    words = invocation.arguments
    if os.path.basename(program) in ("node", "bun") and words:
        program, *words = words
    place: dict[str, object] = {
        "socket": invocation.tmux.rsplit(",", 2)[0],
        "tmux_session": tmux_place.rpartition(":")[0],
    }
    if not (os.path.isabs(program) and "claude" in program and program.isprintable()):
        return place
    folder = _starting_folder(invocation, cwd)
    options = []
    left_out = []
    for option in parse(words if job is None else job):
        if not option.name or option.is_spent:
            continue
        values, whole = storable_values(option, folder)
        if values or whole:
            options += option.with_values(values)
        if not whole:
            left_out.append(_shown_name(option))
    return place | {
        "program": program,
        "options": options,
        "left_out": left_out,
        "variables": sorted(filter(_steers, invocation.variables)),
        "background": job is not None,
    }
