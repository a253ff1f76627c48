"""What the client's own settings will do for a client that is started in a folder."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from console.host.files import Document, Look, as_dict
from console.sources.claude.sessions.options import Option, is_inline

_MANAGED = ("/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json")


def is_usual_root(root: str) -> bool:
    return os.path.realpath(root) == os.path.realpath(os.path.expanduser("~/.claude"))


def _document(source: str) -> Document:
    if not is_inline(source):
        return Look(0).json(os.path.expanduser(source)).value or {}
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


def settings_in_force(root: str, folder: str, options: list[Option]) -> list[Document]:
    """For a client with these options. A later one overrides an earlier."""
    return [_document(source) for source in _settings_sources(root, folder, options)]


def variables_in_settings(root: str, folder: str, options: list[Option]) -> set[str]:
    """The names of those that a client with these options sets for itself."""
    return {name for settings in settings_in_force(root, folder, options) for name in as_dict(settings.get("env"))}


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
