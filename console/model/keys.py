"""The one registry of actions. It feeds the keys, the footer, the help, the palette, the advice and --read-only.

To add one, add a member here. mypy then fails until `console/actions/kinds.py` says which kinds of loop have it,
and `widgets/app.py` says what its key does.
"""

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
    REVIVE = "revive", "r", "Type a wake prompt into its idle terminal", True
    ATTACH = "attach", "o", "Open its tmux pane", True
    USER = "user", "u", "Say that a person is present, so wakes defer", True
    AUTO = "auto", "a", "Say that nobody is present, so wakes proceed", True
    CLEAR = "clear", "c", "Remove the presence override", True
    END = "end", "e", "End the loop cleanly", True
    UNDO = "undo", "z", "Put back the marker of the loop last ended", True
    STEWARD = "steward", "s", "Preview a steward pass, then apply it", True
    MUTE = "mute", "m", "Hold back its alerts for a time", True
    DETAILS = "details", "enter", "Open the focused panel, or the verdict, in full"
    EVENTS = "events", "l", "Show the event feed in full"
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
