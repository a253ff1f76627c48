"""Text with a meaning for each part. A state is glyph, word and tone together, so it reads without colour."""

from enum import StrEnum

from console.model.verdict import State


class Tone(StrEnum):
    PLAIN = "plain"
    STRONG = "strong"
    MUTED = "muted"
    GOOD = "good"
    BUSY = "busy"
    WARN = "warn"
    BAD = "bad"
    KEY = "key"
    FAINT = "faint"  # frames and baselines
    ALARM = "alarm"  # the loudest: for what is dead or running away
    BUTTON = "button"  # the name of a key, which a click presses
    LABEL = "label"  # the words after it, which take the click too


Span = tuple[str, Tone]
Line = tuple[Span, ...]

LOOKS: dict[State, Span] = {
    State.RUNAWAY: ("▲", Tone.BAD),
    State.DEAD: ("✖", Tone.BAD),
    State.BLOCKED: ("◆", Tone.WARN),
    State.STUCK: ("■", Tone.WARN),
    State.UNKNOWN: ("?", Tone.WARN),
    State.LATE: ("◔", Tone.WARN),
    State.STOPPING: ("▽", Tone.MUTED),
    State.WORKING: ("▶", Tone.BUSY),
    State.SUSPENDED: ("‖", Tone.BUSY),
    State.SLEEPING: ("●", Tone.GOOD),
    State.ON_CALL: ("◎", Tone.GOOD),
    State.OFF: ("○", Tone.MUTED),
}


def text(*parts: str | Span | None) -> Line:
    """A line from plain strings and spans. Empty parts are left out."""
    spans = ((part, Tone.PLAIN) if isinstance(part, str) else part for part in parts if part)
    return tuple(span for span in spans if span[0])


def dotted(*parts: str | Span | None) -> Line:
    """The same, with a dot between the parts."""
    return tuple(span for part in text(*parts) for span in ((" · ", Tone.MUTED), part))[1:]


def muted(words: str) -> Span:
    return words, Tone.MUTED


def badge(state: State, words: str = "") -> Span:
    glyph, tone = LOOKS[state]
    return f"{glyph} {words or state}", tone


def retoned(line: Line, tones: dict[Tone, Tone]) -> Line:
    return tuple((words, tones.get(tone, tone)) for words, tone in line)


def plain(line: Line) -> str:
    return "".join(words for words, _ in line)
