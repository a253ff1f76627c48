"""The steward's active regime, the one it would pick now, and its last pass."""

from console.model.report import Report
from console.model.steward import Regime
from console.model.times import span
from console.views.tones import Line, Tone, dotted, muted, text
from widgets.panels.panel import Panel, ago


def _fill(report: Report, now: float) -> list[Line]:
    steward, files = report.steward, report.seen.steward
    if steward is None or files is None:
        return []
    active, last = steward.active, steward.last
    lines = []
    if active:
        left = f"{span(active.expires - now)} left" if active.expires else "no expiry"
        lines += [dotted(f"in force: {active.regime}", muted(left)), text(muted(active.reason))]
    else:
        lines.append(text("no upkeep asked for"))
    if files.trouble:
        lines.append(text((files.trouble, Tone.WARN)))
    elif steward.sensed:
        tone = Tone.PLAIN if steward.sensed is Regime.HEALTHY else Tone.WARN
        lines.append(text("its memory now: ", (steward.sensed, tone)))
    else:
        lines.append(text(muted("its memory is not being measured")))
    if last:
        lines.append(dotted(muted(f"last pass {ago(last.at, now)}"), muted(last.regime)))
    return lines


PANEL = Panel(
    "Steward",
    "memory upkeep",
    "A steward pass measures the backlog in the agent's memory, and tells the loop how much upkeep to do: its regime.",
    _fill,
)
