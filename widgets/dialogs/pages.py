"""Pages of text: the help for each screen, and the first screen with no agents."""

from console.model.activity import OtherSession
from console.model.keys import Shortcut
from console.model.status import AgentStatus
from console.model.verdict import State
from console.views.doing import no_loop_among
from console.views.glossary import GLOSSARY
from console.views.tones import Line, Tone, badge, muted, text
from widgets.drawing.lines import button, key_sign
from widgets.parts.panels import panels_of

_STATES = {
    State.RUNAWAY: "spending when it should not",
    State.DEAD: "it should be looping, and nothing will wake it",
    State.BLOCKED: "only a person can move it",
    State.STUCK: "running, and getting nowhere",
    State.UNKNOWN: "we cannot see it",
    State.LATE: "off schedule, and may recover by itself",
    State.STOPPING: "ended, with a last wake or a wind-down to come",
    State.WORKING: "a turn is running",
    State.SUSPENDED: "its wakes do nothing while a person is with it",
    State.SLEEPING: "its next wake is set",
    State.ON_CALL: "no timer; a subagent or a monitor will wake it",
    State.OFF: "no loop",
}
_MAIN_MOVES = {
    "↑ ↓ j k": "Select an agent; the mouse works too",
    "tab ← →": "Choose a panel",
    "ctrl+p": "Find any action by name",
}
_SIGNS = {
    "~": "an estimate",
    "!": "something about it is worth a look; select it to see what",
    "▁▃✖·": "the last hour, 3 minutes a cell: rest, a turn, a death, and the time it stayed dead",
    "│ ◦ →": "now; its next wake; a wake that is further off",
    "DOING": "its open call, what its prompt asks, its trouble, or its “last words”",
    "CONTEXT": "how full its context is; in tokens where its client states no ceiling",
    "Activity": "its recent turns: when, what opened each, its calls and tokens, and its last words",
}
_TRIAGE_MOVES = {"← → ↑ ↓": "Move from event to event", "tab": "Go between the events and the story"}
_LANES = {
    "turns": "█ a turn, ! an error, ≈ its context was compacted, ↑ its client started",
    "wakes": "┝━ a wake, from when it was set until it fired; × cancelled; ╌ nothing was going to wake it",
    "fairies": "┝━┥ a subagent at work",
    "monitors": "├─┤ a watcher that can wake it",
    "presence": "● a person typed to it",
    "▲": "the event under the cursor",
    "◆ ■ ◔": "blocked, stuck or late, and for how long. This incident is in colour, and earlier ones are dim",
}
_REPORT_SIGNS = {
    "▁▃▅": "tokens spent, against its own busiest time; blank where it had no loop",
    "✖· ◆ ■ ◔": "a death, and the dark after it; held up: blocked, stuck, or late after an API error",
    "alive": "the share of its loop's time in which it was neither dark nor held up",
    "dark": "how long nothing was going to wake it",
    "empty": "wakes in which it only looked around, and set the next wake",
    "?": "not known, because we could not see it or its past",
}


def _table(title: str, rows: dict[str, str], tone: Tone = Tone.PLAIN) -> list[Line]:
    return [(), text((title, Tone.STRONG)), *(text((f"{sign:<12} ", tone), words) for sign, words in rows.items())]


def _keys(shortcuts: list[Shortcut], moves: dict[str, str]) -> list[Line]:
    named = {
        f"{key_sign(each.key)} {each.label or each.name}": each.help for each in shortcuts if each.key and each.help
    }
    return _table("Keys", named | moves, Tone.KEY)


def main_help(shortcuts: list[Shortcut], status: AgentStatus | None) -> list[Line]:
    panels = panels_of(status)
    return [
        text(
            "Each row is an agent that keeps itself going: at the end of every turn it sets, or arms, its next wake. "
            "If it misses once, it stops in silence. The worst off are at the top."
        ),
        *_keys(shortcuts, _MAIN_MOVES),
        (),
        text(("States, worst first. The first four need you.", Tone.STRONG)),
        *(text(badge(state, f"{state:<11}"), meaning) for state, meaning in _STATES.items()),
        *_table("Signs", _SIGNS),
        *_table("Panels, for the selected agent", {panel.title: panel.about for panel in panels}),
        *_table("Words", GLOSSARY),
    ]


def triage_help(shortcuts: list[Shortcut]) -> list[Line]:
    return [
        text("How one agent came to its state: the verdict, a timeline, each event in its files, and the evidence."),
        *_table("The timeline", _LANES),
        *_keys(shortcuts, _TRIAGE_MOVES),
    ]


def activity_help(shortcuts: list[Shortcut]) -> list[Line]:
    return [
        text("A row for each recent turn: when it began, what opened it, its calls, its tokens and how it ended."),
        text("The newest turn is opened to its calls and words. ▶ marks a call that runs, and × one that failed."),
        *_keys(shortcuts, {}),
    ]


def report_help(shortcuts: list[Shortcut]) -> list[Line]:
    return [
        text("How a period went for each agent, from its own files and the journal. What needs you comes first."),
        *_table("The table", _REPORT_SIGNS),
        *_keys(shortcuts, {"↑ ↓ j k": "Scroll"}),
    ]


def no_loop_page(sessions: list[OtherSession], offers: list[Line]) -> list[Line]:
    return [
        text((f"{no_loop_among(sessions)}.", Tone.WARN)),
        (),
        text("Type ", ("/loop", Tone.STRONG), " and a task in one, and it will be watched here from that moment."),
        (),
        *offers,
    ]


def _offer(key: str, command: str, words: str) -> Line:
    how = button(key, command) or text((f"engram-console {command}", Tone.STRONG))
    return text(*how, f" {words}")


def offer_lines(setup_key: str, demo_key: str) -> list[Line]:
    return [
        _offer(setup_key, "setup", "installs the hooks, alerts and a watcher for the night."),
        _offer(demo_key, "demo", "shows simulated agents, one of which dies."),
    ]


def empty_page(looked: list[str], others: list[str], offers: list[Line]) -> list[Line]:
    if others:
        return [text(("No agent has that name.", Tone.WARN)), (), text(f"There are: {', '.join(others)}")]
    return [
        text(("No agents found.", Tone.WARN), " Nothing is being watched."),
        (),
        text("We looked in:"),
        *(text(muted("  · "), place) for place in looked),
        (),
        text("Type ", ("/loop", Tone.STRONG), " and a task in Claude Code, and the loop will appear here."),
        text("For one that is kept elsewhere, run ", ("engram-console --home PATH", Tone.STRONG), "."),
        (),
        *offers,
    ]
