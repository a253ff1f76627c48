"""Pages of text: the help, the first screen with no agents, and sections of a story."""

from console.model.keys import Shortcut
from console.model.verdict import State
from console.views.tones import Line, Tone, badge, muted, plain, text
from console.views.triage import Section
from widgets.chrome import hint

_STATES = {
    State.RUNAWAY: "spending when it should not",
    State.DEAD: "a loop is declared, and nothing will wake it",
    State.BLOCKED: "only a person can move it",
    State.STUCK: "running, and getting nowhere",
    State.UNKNOWN: "we cannot see it",
    State.LATE: "off schedule, and may recover by itself",
    State.STOPPING: "ended, with a last wake or a wind-down to come",
    State.WORKING: "a turn is running",
    State.SUSPENDED: "armed, and deferring to a person",
    State.SLEEPING: "armed",
    State.ON_CALL: "no timer; a fairy or a monitor will wake it",
    State.OFF: "no loop",
}
_MOVING = (
    ("↑ ↓ j k", "Select an agent; the mouse works too"),
    ("tab", "Move between the panels"),
    ("ctrl+p", "Find any action by name"),
)


def help_page(actions: list[Shortcut]) -> list[Line]:
    keys = [*((plain(hint(action)[:1]), action.help) for action in actions), *_MOVING]
    return [
        text(("Keys", Tone.STRONG)),
        *(text((f"{key:<9}", Tone.KEY), meaning) for key, meaning in keys),
        (),
        text(("States, worst first. The first four need you.", Tone.STRONG)),
        *(text(badge(state, f"{state:<11}"), meaning) for state, meaning in _STATES.items()),
        (),
        text(muted("~ marks an estimate, and ! an agent with findings.")),
    ]


def empty_page(looked: list[str], others: list[str]) -> list[Line]:
    if others:
        return [text(("No agent has that name.", Tone.WARN)), (), text(f"There are: {', '.join(others)}")]
    return [
        text(("No agents found.", Tone.WARN), " Nothing is being watched."),
        (),
        text("We looked in:"),
        *(text(muted("  · "), place) for place in looked),
        (),
        text("To watch one, run ", ("engram-console --home PATH", Tone.STRONG), "."),
        (),
        text("Press ", ("d", Tone.KEY), " for a demo: simulated agents, one of which dies."),
    ]


def section_lines(sections: list[Section]) -> list[Line]:
    lines: list[Line] = []
    for title, entries in (section for section in sections if section.lines):
        lines += [text((title, Tone.STRONG)), *(text(muted("· "), entry) for entry in entries), ()]
    return lines[:-1]
