"""The one registry of actions. It feeds the keys, the footer, the help, the palette, the advice and --read-only.

To add one, add a member here. mypy then fails until `console/kinds/kind.py` says which kinds of loop have it,
and `widgets/key_actions.py` says what its key does.
"""

import re
from enum import StrEnum
from typing import NamedTuple, Self


class Action(StrEnum):
    """Each is its name, its default key (none if it is only a command), its help, and whether --read-only bars it."""

    key: str
    help: str
    dangerous: bool

    def __new__(cls, name: str, key: str = "", help: str = "", dangerous: bool = False) -> Self:
        action = str.__new__(cls, name)
        action._value_ = name
        action.key = key
        action.help = help
        action.dangerous = dangerous
        return action

    TRIAGE = "triage", "t", "Why it died: the timeline, the evidence and the next step"
    REVIVE = "revive", "r", "Wake a dead loop, and first resume its client if that is gone", True
    ATTACH = "attach", "o", "Go to its terminal, in tmux", True
    PEEK = "peek", "v", "Read what its terminal shows, live; again for its activity"
    ACTIVITY = "activity", "A", "Follow its recent turns and calls, on the whole screen"
    ANSWER = "answer", "y", "Read the prompt that it waits at, and choose an option", True
    SAY = "say", "w", "Send it a message of your own", True
    INTERRUPT = "interrupt", "i", "Stop its running turn with Esc, which also cancels its wake", True
    USER = "user", "u", "Say that you are working with it, so its wakes do nothing for a time", True
    AUTO = "auto", "a", "Say that nobody is with it, so its wakes go ahead", True
    CLEAR = "clear", "c", "Take back what you said with user or auto", True
    END = "end", "e", "End the loop cleanly", True
    UNDO = "undo", "z", "Take back the last end", True
    STEWARD = "steward", "s", "See what upkeep its memory needs, then ask for it", True
    MUTE = "mute", "m", "Hold back its alerts for a time", True
    MARK = "mark", "space", "Mark it, so that the next action is on all that are marked; esc unmarks them", True
    ALIKE = "alike", "*", "Mark all that the same incident felled", True
    DETAILS = "details", "enter", "Open the verdict, or the chosen panel, in full"
    REPORT = "report", "R", "How the last day went for every agent, and what to change"
    EVENTS = "events", "l", "Show every recorded change and action"
    SESSIONS = "sessions", "g", "Unfold or fold the finished loops, and the sessions that are no loop"
    FILTER = "filter", "/", "Show only agents whose name, state, cause or topic matches"
    HELP = "help", "?", "Explain the screen that is open"
    QUIT = "quit", "q", "Leave the console; no agent is affected"
    MODE = "mode", "", "Set or remove the presence override", True
    DOCTOR = "doctor", "", "Check that actions would be allowed", True


KEYED_ACTIONS = tuple(action for action in Action if action.key)


class Shortcut(NamedTuple):
    """A key as the screen lists it: an action's, or one that a screen or the demo has for itself."""

    name: str
    key: str
    label: str
    help: str


OTHER_NAMES = {"open": Action.ATTACH, "log": Action.EVENTS}  # as the footer once called them

# What an ordinary terminal can tell apart. It sends ctrl+h, ctrl+i and ctrl+m as backspace, tab and enter.
_SENDABLE = re.compile(
    r"[!-~]|enter|space|backspace|ctrl\+[a-gj-ln-z@]|alt\+[ac-eg-z]|alt\+shift\+[a-z]"
    r"|(alt\+)?(ctrl\+)?(shift\+)?(f[1-9]|f1[0-2]|delete|insert)|f1[3-9]|f20"
)


def as_sent(key: str) -> str:
    """A key as the terminal reports it: `shift+x` is `X`, and modifiers are in alphabetical order."""
    if len(key) == 1:
        return key
    *modifiers, base = key.split("+")
    if modifiers == ["shift"] and len(base) == 1 and base.isalpha():
        return base.upper()
    if modifiers == ["ctrl"] and base == "space":
        return "ctrl+@"
    return "+".join((*sorted(modifiers), base))


def chosen_keys(setting: dict[str, str]) -> dict[Action, str]:
    """The `keys` setting, by action. Of two spellings of one key, the first has it."""
    chosen: dict[Action, str] = {}
    for name, key in setting.items():
        if as_sent(key) not in chosen.values():
            chosen[OTHER_NAMES.get(name) or Action(name)] = as_sent(key)
    return chosen


def key_warnings(setting: dict[str, str]) -> list[str]:
    """The keys that may do nothing. They are not refused: the first release took them, and some terminals can."""
    warnings = []
    holders = dict[str, str]()
    for name, key in setting.items():
        sent = as_sent(key)
        if not _SENDABLE.fullmatch(sent):
            warnings.append(f'keys.{name}: most terminals cannot send "{key}" as a key of its own; choose another')
        elif holders.setdefault(sent, name) != name:
            warnings.append(f"keys.{name} is already the key for {holders[sent]}; choose another")
    return warnings


def keys_in_force(setting: dict[str, str]) -> dict[Action, str]:
    """An action whose default key the settings give to another has none."""
    chosen = chosen_keys(setting)
    return {action: action.key for action in KEYED_ACTIONS if action.key not in chosen.values()} | chosen
