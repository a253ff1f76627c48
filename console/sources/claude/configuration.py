"""What the client's own settings will do for a client that is started in a folder."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from console.host.files import Document, as_dict, as_list, json_object, read, saved_text
from console.model.terminal import Launch
from console.sources.claude.sessions.options import Option, is_inline, parse

_MANAGED = ("/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json")


def is_usual_root(root: str) -> bool:
    return os.path.realpath(root) == os.path.realpath(os.path.expanduser("~/.claude"))


def _document(source: str) -> Document:
    """The client reads its settings with a byte-order mark too."""
    if not is_inline(source):
        return read(os.path.expanduser(source), lambda data: json_object(saved_text(data))).value or {}
    with suppress(ValueError):
        return as_dict(json.loads(source))
    return {}


def _settings_sources(root: str, folder: str, options: list[Option]) -> Iterator[str]:
    files = {
        "user": f"{root}/settings.json",
        "project": f"{folder}/.claude/settings.json",
        "local": f"{folder}/.claude/settings.local.json",
    }
    given = {option.name: ",".join(option.values) for option in options}
    if "--restricted" not in given:
        chosen = given.get("--setting-sources", ",".join(files))
        yield from (path for name, path in files.items() if name in chosen)
    if source := given.get("--settings"):
        yield source if is_inline(source) else os.path.join(folder, os.path.expanduser(source))
    yield from _MANAGED


def _settings_in_force(root: str, folder: str, options: list[Option]) -> list[Document]:
    """For a client with these options. A later one overrides an earlier."""
    return [_document(source) for source in _settings_sources(root, folder, options)]


def hook_commands(root: str, folder: str, launch: Launch | None) -> dict[str, str]:
    """For each event, the commands that such a client runs, one on a line. A plugin's hooks are not read."""
    commands: dict[str, str] = {}
    is_disabled = False
    for settings in _settings_in_force(root, folder, parse(launch.options) if launch else []):
        is_disabled = bool(settings.get("disableAllHooks", is_disabled))
        for event, groups in as_dict(settings.get("hooks")).items():
            hooks = [as_dict(hook) for group in as_list(groups) for hook in as_list(as_dict(group).get("hooks"))]
            commands[event] = commands.get(event, "") + "".join(f"{hook.get('command')}\n" for hook in hooks)
    return {} if is_disabled else commands


def variables_in_settings(root: str, folder: str, options: list[Option]) -> set[str]:
    """The names of those that a client with these options sets for itself."""
    return {name for settings in _settings_in_force(root, folder, options) for name in as_dict(settings.get("env"))}


def is_trusted(root: str, folder: str) -> bool:
    """Trust in a folder covers what is below it, as far as the top of a repository."""
    state = _document("~/.claude.json" if is_usual_root(root) else f"{root}/.claude.json")
    projects = as_dict(state.get("projects"))
    path = Path(os.path.realpath(folder))
    for above in (path, *path.parents):
        if as_dict(projects.get(str(above))).get("hasTrustDialogAccepted"):
            return True
        if os.path.isdir(above / ".git"):
            break
    return False
