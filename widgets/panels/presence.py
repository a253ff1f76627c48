"""Whether a person is present, and what the gate would tell a wake."""

from console.judge.gate import gate
from console.model.report import Report
from console.model.times import span
from console.views.tones import Tone, dotted, muted, text
from widgets.panels.panel import Contents, ago


def fill(report: Report, now: float) -> Contents | None:
    presence, home = report.seen.presence, report.seen.engram
    if presence is None or home is None:
        return None
    answer = gate(presence, home.config, now)
    if answer.override is None:
        why = muted("no override")
    elif answer.override.expires:
        why = (f"override, {span(answer.override.expires - now)} left", Tone.BUSY)
    else:
        why = ("override, for ever", Tone.WARN if answer.defer_seconds else Tone.BUSY)
    decision = (f"defer {span(answer.defer_seconds)}", Tone.BUSY) if answer.defer_seconds else ("proceed", Tone.GOOD)
    human = f"last human {ago(presence.activity, now)}" if presence.activity else "no human prompt seen"
    lines = [dotted((answer.mode, Tone.STRONG), why), text("gate: ", decision), text(muted(human))]
    if presence.trouble:
        lines.insert(1, text((f"ENGRAM ignores the override file: {presence.trouble}", Tone.WARN)))
    return Contents("Presence", lines)
