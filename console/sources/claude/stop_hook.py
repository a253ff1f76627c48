"""Whether the client's settings have a Stop hook that catches a forgotten re-arm."""

import re

from console.host.files import Document, as_dict, as_list, json_object, read, saved_text

_OURS = re.compile(r"\bloop hook\b")
_OURS_OR_ENGRAMS = re.compile(r"\bloop hook\b|loop[-_]arm")


def _settings(path: str) -> Document:
    return read(path, lambda data: json_object(saved_text(data))).value or {}


def settings_have_stop_hook(client_folder: str, project: str, *, has_marker: bool) -> bool:
    """Only the user's and the project's settings are read: not those of a plugin, or of `--settings`."""
    guards = _OURS_OR_ENGRAMS if has_marker else _OURS  # ENGRAM's guards only a loop with a marker
    paths = [f"{client_folder}/settings.json"]
    if project:
        paths += [f"{project}/.claude/settings.json", f"{project}/.claude/settings.local.json"]
    found = False
    disabled = False
    for settings in map(_settings, paths):
        disabled = bool(settings.get("disableAllHooks", disabled))
        groups = as_list(as_dict(settings.get("hooks")).get("Stop"))
        hooks = [as_dict(hook) for group in groups for hook in as_list(as_dict(group).get("hooks"))]
        found = found or any(guards.search(str(hook.get("command"))) for hook in hooks)
    return found and not disabled
