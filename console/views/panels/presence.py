"""Whether a person is present, and what the gate would tell a wake."""

from console.judge.gate import gate
from console.model.status import AgentStatus
from console.model.times import span
from console.views.panels.panel import Panel, ago
from console.views.tones import Line, Tone, dotted, muted, text


def _fill(status: AgentStatus, now: float) -> list[Line]:
    presence = status.seen.presence
    home = status.seen.engram
    if presence is None or home is None:
        return []
    answer = gate(presence, home.config, now)
    if answer.defer_seconds:
        decision = (f"wakes wait {span(answer.defer_seconds)}", Tone.BUSY)
    else:
        decision = ("wakes go ahead", Tone.PLAIN)
    if answer.override is None:
        override = None
    elif answer.override.expires:
        override = (f"override, {span(answer.override.expires - now)} left", Tone.BUSY)
    else:
        override = ("override, for ever", Tone.WARN if answer.defer_seconds else Tone.BUSY)
    typed = f"a person last typed {ago(presence.activity, now)}" if presence.activity else "nobody has typed to it"
    lines = [dotted(answer.mode, decision), text(override), text(muted(typed))]
    if presence.trouble:
        lines.insert(1, text((f"ENGRAM ignores the override file: {presence.trouble}", Tone.WARN)))
    return lines


PANEL = Panel(
    "Presence",
    "is a person with it?",
    "While a person is with the agent (user), its wakes wait; otherwise (auto) they go ahead. "
    "It goes by who typed last, unless you set an override.",
    _fill,
)
