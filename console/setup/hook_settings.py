"""Claude Code's settings with our hooks, their allow rule and the quota tap, and without them. Nothing else changes."""

import copy
import re
import shlex
from collections.abc import Collection
from typing import Any, TypeVar

from console.host.files import Document, as_dict, as_list
from console.loop.hook_table import REWAKE, keys_by_event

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
_ONLY_REDIRECTS = re.compile(r"(?:\s*[\d&]?>>?\s*&?[^\s;&|]+)*(?:\s*\|\| *(?:true|:|exit 0))?\s*")
# The client shows a failed hook in every turn, so ours must not fail once the program has been removed.
_SILENTLY = " 2>/dev/null || true"
# A hook that wakes the agent passes on its exit code and its standard error, but only when it means to wake it.
_WAKING_BEFORE = "words=$("
_WAKING_AFTER = f' 2>&1 >/dev/null); [ $? -ne {REWAKE} ] || {{ printf %s "$words" >&2; exit {REWAKE}; }}'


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


def _point_at(hook: Document, match: re.Match[str], command: str, keys: Document) -> None:
    """What the user has put around our command stays."""
    if match["after"].strip() in ("", "|| true", _SILENTLY.strip()):
        hook["command"] = _wrapped(match["before"] + command, keys)
        hook.update(keys | hook)  # a timeout that they changed stays
    else:
        hook["command"] = match["before"] + command + match["after"]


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
            _point_at(hook, match, command, keys)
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


def has_our_hooks(settings: Document) -> bool:
    return any(_our_hooks(as_list(groups)) for groups in as_dict(settings.get("hooks")).values())


def look_alikes(settings: Document) -> list[str]:
    """The names of what a removal would take for ours, in settings that do not have our hooks yet."""
    hooks = as_dict(settings.get("hooks"))
    permissions = as_dict(settings.get("permissions"))
    names = [key for key, value in (settings | hooks | permissions).items() if value in ({}, [])]
    if ALLOW_RULE in as_list(permissions.get("allow")):
        names.append(ALLOW_RULE)
    return names


def without_ours(settings: Document, theirs: Collection[str]) -> Document:
    """`theirs` are the `look_alikes` from before the installation, which stay."""
    settings = copy.deepcopy(settings)
    _remove_hooks(settings, theirs)
    _remove_allow_rule(settings, theirs)
    _remove_tap(settings)
    return settings


def _drop_if_empty(parent: Document, key: str, theirs: Collection[str]) -> None:
    if not parent[key] and key not in theirs:
        del parent[key]


def _remove_hooks(settings: Document, theirs: Collection[str]) -> None:
    events = as_dict(settings.get("hooks"))
    hooked = [event for event, groups in events.items() if _our_hooks(as_list(groups))]
    for event in hooked:
        for group in list(events[event]):
            _remove_from_group(events[event], group)
        _drop_if_empty(events, event, theirs)
    if hooked:
        _drop_if_empty(settings, "hooks", theirs)


def _remove_from_group(groups: list[Any], group: Document) -> None:
    for hook, match in _our_hooks([group]):
        if not _ONLY_REDIRECTS.fullmatch(match["after"]):  # a command of their own follows ours
            hook["command"] = f"{match['before']}true{match['after']}"
            continue
        group["hooks"].remove(hook)
        if not group["hooks"]:
            groups.remove(group)


def _remove_allow_rule(settings: Document, theirs: Collection[str]) -> None:
    permissions = as_dict(settings.get("permissions"))
    if ALLOW_RULE in theirs or ALLOW_RULE not in as_list(permissions.get("allow")):
        return
    permissions["allow"].remove(ALLOW_RULE)
    _drop_if_empty(permissions, "allow", theirs)
    _drop_if_empty(settings, "permissions", theirs)


def _remove_tap(settings: Document) -> None:
    status_line = as_dict(settings.get("statusLine"))
    tapped = _TAPPED.fullmatch(str(status_line.get("command")))
    if tapped is None:
        return
    if tapped["theirs"]:
        status_line["command"] = tapped["theirs"]
        return
    del status_line["command"]
    if set(status_line) <= {"type"}:
        del settings["statusLine"]
