"""An agent's recent turns as lines: one for each turn, and one for each step of the newest."""

from console.model.activity import RecentTurn, Step
from console.model.session import Ending, Origin
from console.model.status import TurnState
from console.model.text import count
from console.model.times import clock
from console.views.doing import thousands
from console.views.tones import Line, Span, Tone, muted, text

_OPENERS = {
    Origin.HUMAN: "typed",
    Origin.OPERATOR: "said",
    Origin.WAKE: "wake",
    Origin.CRON: "cron",
    Origin.NOTICE: "notice",
    Origin.REVIVE: "revive",
    Origin.SCRIPT: "script",
    Origin.ROUND: "round",
    Origin.UNSTATED: "turn",
    Origin.UNKNOWN: "turn",
}
ROOM_FOR_FIGURES = 52
_TOOL_WIDTH = 14
# For a turn with no recorded end. In any other state it was cut short: a killed client writes none.
_UNDER_WAY = {TurnState.WORKING: ("running", Tone.BUSY), TurnState.WAITING: ("waiting for you", Tone.WARN)}
_OPEN_CALL = {TurnState.WORKING: ("▶ ", Tone.BUSY), TurnState.WAITING: ("◆ ", Tone.WARN)}


def _outcome(turn: RecentTurn, state: TurnState) -> Line:
    if turn.ending is Ending.ERROR:
        return text((turn.words or "API error", Tone.WARN))
    words = _words(turn)
    mark = _mark(turn, state)
    return text(mark, "  " if mark and words else None, *words)


def _words(turn: RecentTurn) -> Line:
    """The words of a turn whose steps are shown stand below it, so its row has what was asked of it."""
    if turn.words and not turn.steps:
        return text(turn.words)
    if turn.prompt:
        return text(muted(f"❯ {turn.prompt}"))
    return ()


def _mark(turn: RecentTurn, state: TurnState) -> Span | None:
    if turn.ending is None:
        return _UNDER_WAY.get(state, ("cut short", Tone.WARN))
    if turn.ending is Ending.INTERRUPTED:
        return "interrupted", Tone.WARN
    if turn.unarmed:
        return "no wake armed", Tone.WARN
    return None


def turn_lines(turns: tuple[RecentTurn, ...], now: float, width: int, state: TurnState) -> list[Line]:
    """`state` is the agent's at present, so it speaks for the newest turn."""
    times = [clock(turn.started, now) for turn in turns]
    time_width = max(map(len, times), default=0)
    lines = []
    for time, turn in zip(times, turns, strict=True):
        figures = f"{count(turn.calls, 'call'):>8} {thousands(turn.tokens) if turn.tokens else '–':>5}  "
        lines.append(
            text(
                muted(f"{time:>{time_width}} {_OPENERS[turn.origin]:<7}"),
                muted(figures) if width >= ROOM_FOR_FIGURES else None,
                *_outcome(turn, state if turn is turns[-1] else TurnState.IDLE),
            )
        )
    return lines


def step_lines(steps: tuple[Step, ...], width: int, state: TurnState) -> list[Line]:
    """Each begins with its indent, as a span of its own, so that words wrap to it."""
    indent = " " * (4 if width >= ROOM_FOR_FIGURES else 0)
    tool_width = min(max((len(step.tool) for step in steps), default=0), _TOOL_WIDTH) if indent else 0
    lines = []
    for step in steps:
        if not step.tool:
            lines.append(text(f"{indent}  ", f"“{' '.join(step.text.split())}”"))
            continue
        mark = ("× ", Tone.WARN) if step.failed else muted("  ")
        argument = muted(step.text)
        if step.open and state in _OPEN_CALL:
            mark = _OPEN_CALL[state]
            argument = (step.text, Tone.PLAIN)
        lines.append(text(indent, mark, (f"{step.tool:<{tool_width}} ", Tone.BUSY), argument))
    return lines
