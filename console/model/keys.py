"""The one registry of named actions. It feeds the keys, the footer, the help, the palette and --read-only."""

from typing import NamedTuple


class Action(NamedTuple):
    name: str
    key: str
    label: str
    help: str
    needs: str = ""  # what the agent's kind of loop must offer
    dangerous: bool = False


ACTIONS = (
    Action("triage", "t", "triage", "Why it died: the timeline, the evidence and the next step", "triage"),
    Action("revive", "r", "revive", "Type a wake prompt into its idle terminal", "revive", True),
    Action("attach", "o", "open", "Open its tmux pane", "attach", True),
    Action("user", "u", "user", "Say that a person is present, so wakes defer", "mode", True),
    Action("auto", "a", "auto", "Say that nobody is present, so wakes proceed", "mode", True),
    Action("clear", "c", "clear", "Remove the presence override", "mode", True),
    Action("end", "e", "end", "End the loop cleanly", "end", True),
    Action("undo", "z", "undo", "Put back the marker of the loop last ended", "undo", True),
    Action("steward", "s", "steward", "Preview a steward pass, then apply it", "steward", True),
    Action("mute", "m", "mute", "Hold back its alerts for a time", "mute", True),
    Action("details", "enter", "details", "Open the focused panel, or the verdict, in full"),
    Action("events", "l", "log", "Show the event feed in full"),
    Action("filter", "/", "filter", "Show only agents whose name, state, cause or topic matches"),
    Action("help", "?", "help", "Show the keys and the states"),
    Action("quit", "q", "quit", "Leave the console; no agent is affected"),
)
