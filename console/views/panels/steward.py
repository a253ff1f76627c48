"""The steward's active regime, the one it would pick now, and its last pass."""

from console.model.status import AgentStatus
from console.model.steward import Regime
from console.model.times import span
from console.views.panels.panel import Panel, ago
from console.views.tones import Line, Tone, dotted, muted, text


def _fill(status: AgentStatus, now: float) -> list[Line]:
    steward = status.steward
    files = status.seen.steward
    if steward is None or files is None:
        return []
    active = steward.active
    last = steward.last
    lines = []
    if active:
        left = f"{span(active.expires - now)} left" if active.expires else "no expiry"
        lines += [dotted(f"in force: {active.regime}", muted(left)), text(muted(active.reason))]
    if steward.sensed:
        when = ago(steward.sensed_at, now) if steward.sensed_at else "now"
        tone = Tone.PLAIN if steward.sensed is Regime.HEALTHY else Tone.WARN
        lines.append(text(f"its memory {when}: ", (steward.sensed, tone)))
    if files.trouble:
        lines.append(text((files.trouble, Tone.WARN)))
    elif files.debt is None:
        lines.append(text(muted("to sense it, set steward.url")))
    if not active:
        lines.append(text("no upkeep asked for"))
    if last:
        lines.append(dotted(muted(f"last pass {ago(last.at, now)}"), muted(last.regime)))
    return lines


PANEL = Panel(
    "Steward",
    "memory upkeep",
    "A steward pass measures the backlog in the agent's memory, and tells the loop how much upkeep to do: its regime.",
    _fill,
)
