"""Merging our hooks, their allow rule and the quota tap into Claude Code's settings, losing nothing there."""

import copy
import json
import os
import re
import shlex
import shutil
from typing import Any, NamedTuple, TypeVar

from console.host import writing
from console.host.files import Document, as_dict, as_list, json_object, read, saved_text
from console.loop.hook_table import REWAKE, keys_by_event
from console.model.base import Refusal, Status
from console.sources.claude.quota_file import client_folder

ALLOW_RULE = "Bash(engram-console loop:*)"

T = TypeVar("T", Document, list[Any])

# However an earlier installation, or a person, spelled the program.
_PROGRAM = r"(?:'[^\n]*engram-console'|\"[^\"\n]*engram-console\"|\S*engram-console|(?:'[^\n]*'|\S+) -m console)"
_HOME_OPTION = r""" --home[ =](?:'[^']*'|"[^"]*"|[^\s'";&|])+"""
_OUR_HOOK = re.compile(
    rf"(?P<before>(?:\w+=\S* )*){_PROGRAM} loop hook(?P<options>{_HOME_OPTION})?(?P<after>(?:[\s;&|].*)?)", re.DOTALL
)
_TAP = rf"{_PROGRAM} loop hook --status-line"
_TAP_ALONE = rf"{_TAP} >/dev/null(?: 2>/dev/null \|\| true)?"
_TAP_BEFORE_THEIRS = rf"\{{ {_TAP}(?: 2>/dev/null)? \|\| cat; }} \| \{{\n(?P<theirs>.*)\n}}"
_TAPPED = re.compile(f"{_TAP_ALONE}|{_TAP_BEFORE_THEIRS}", re.DOTALL)
# The client shows a failed hook in every turn, so ours must not fail once the program has been removed.
_SILENTLY = " 2>/dev/null || true"
# A hook that wakes the agent passes on its exit code and its standard error, but only when it means to wake it.
_WAKING_BEFORE = "words=$("
_WAKING_AFTER = f' 2>&1 >/dev/null); [ $? -ne {REWAKE} ] || {{ printf %s "$words" >&2; exit {REWAKE}; }}'


class Installed(NamedTuple):
    path: str
    changed: bool
    warnings: list[str]


def _part(parent: Document, key: str, empty: T, within: str = "") -> T:
    """The object or list at a key, made if there is none. Raises ValueError if something else is there."""
    if parent.get(key) is None:
        parent[key] = empty
    part = parent[key]
    if not isinstance(part, type(empty)):
        raise ValueError(f"its {within}{key} is not {'an object' if isinstance(empty, dict) else 'a list'}")
    return part


def _our_hooks(groups: list[Any]) -> list[tuple[Document, re.Match[str]]]:
    hooks = [as_dict(hook) for group in groups for hook in as_list(as_dict(group).get("hooks"))]
    return [(hook, match) for hook in hooks if (match := _OUR_HOOK.fullmatch(_unwrapped(hook)))]


def _unwrapped(hook: Document) -> str:
    return str(hook.get("command")).removeprefix(_WAKING_BEFORE).removesuffix(_WAKING_AFTER)


def _wrapped(command: str, keys: Document) -> str:
    return _WAKING_BEFORE + command + _WAKING_AFTER if keys.get("asyncRewake") else command + _SILENTLY


def with_hooks(settings: Document, program: list[str], home: str | None) -> Document:
    """A hook of ours that is there already is pointed at this program, and keeps its home unless one is given."""
    settings = copy.deepcopy(settings)
    events = keys_by_event()
    groups = {event: _part(_part(settings, "hooks", Document()), event, list[Any](), "hooks.") for event in events}
    ours = {event: _our_hooks(groups[event]) for event in events}
    earlier = next((match["options"] for hooks in ours.values() for _, match in hooks), None)
    command = shlex.join([*program, "loop", "hook"]) + (f" --home {shlex.quote(home)}" if home else earlier or "")
    for event, keys in events.items():
        for hook, match in ours[event]:
            if match["after"].strip() in ("", "|| true", _SILENTLY.strip()):
                hook["command"] = _wrapped(match["before"] + command, keys)
            else:
                hook["command"] = match["before"] + command + match["after"]
        if not ours[event]:
            groups[event].append({"hooks": [{"type": "command", "command": _wrapped(command, keys), **keys}]})
    allowed = _part(_part(settings, "permissions", Document()), "allow", list[Any](), "permissions.")
    if ALLOW_RULE not in allowed:
        allowed.append(ALLOW_RULE)
    return settings


def with_tap(settings: Document, program: list[str]) -> Document:
    """The user's own command stays word for word, after a pipe. It gets its input even if we are uninstalled."""
    settings = copy.deepcopy(settings)
    status_line = _part(settings, "statusLine", Document())
    theirs = status_line.get("command") or ""
    if status_line.setdefault("type", "command") != "command" or not isinstance(theirs, str):
        raise ValueError("its statusLine is not a command")
    if tapped := _TAPPED.fullmatch(theirs):
        theirs = tapped["theirs"] or ""
    elif " loop hook --status-line" in theirs:  # they have arranged the tap in a way of their own
        return settings
    tap = shlex.join([*program, "loop", "hook", "--status-line"])
    if theirs.strip():
        status_line["command"] = f"{{ {tap} 2>/dev/null || cat; }} | {{\n{theirs}\n}}"
    else:
        status_line["command"] = f"{tap} >/dev/null{_SILENTLY}"
    return settings


def _laid_out_like(old: str, settings: Document) -> bytes:
    indent = re.search(r'^[ \t]+(?=")', old, re.MULTILINE)
    text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False, allow_nan=False) + "\n"
    return text.replace("\n", "\r\n" if "\r\n" in old else "\n").encode(errors="backslashreplace")


def install(program: list[str], home: str | None) -> Installed:
    """Raises Refusal, with the file as it was."""
    named = os.path.join(client_folder(), "settings.json")
    path = os.path.realpath(named)  # a link, as into a dotfiles repository, stays a link
    with writing.explained(f"make {os.path.dirname(path)}"):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    with writing.locked(os.path.dirname(path)):
        found = read(path, saved_text)
        if found.status not in (Status.PRESENT, Status.ABSENT):
            raise Refusal(f"{named} was left as it is: {found.why}")
        text = found.value or ""
        try:
            before = json_object(text) if text.strip() else {}
            after = with_tap(with_hooks(before, program, home), program)
            data = _laid_out_like(text, after)
        except (ValueError, RecursionError) as error:
            raise Refusal(f"{named} was left as it is: {error}") from None
        if after != before:
            writing.write(path, data, like=writing.PRIVATE if found.status is Status.ABSENT else None)
    return Installed(named, after != before, _warnings(after))


def _warnings(settings: Document) -> list[str]:
    warnings = []
    if settings.get("disableAllHooks"):
        warnings.append("disableAllHooks is set there, so none of this runs until you remove it")
    if not shutil.which("engram-console"):
        warnings.append("an agent runs `engram-console loop` by that name, so put engram-console on its PATH")
    return warnings
