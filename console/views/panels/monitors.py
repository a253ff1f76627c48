"""Each monitor's health."""

from console.model.status import AgentStatus, Health, Monitor
from console.model.times import span
from console.views.panels.panel import Panel, ago
from console.views.tones import Line, Tone, muted, text


def _fill(status: AgentStatus, now: float) -> list[Line]:
    worst_first = sorted(status.monitors, key=lambda monitor: monitor.health.well)
    return [_line(monitor, now) for monitor in worst_first]


def _line(monitor: Monitor, now: float) -> Line:
    if not monitor.health.well:
        return text((f"✖ {monitor.name} {monitor.health}", Tone.WARN), muted(f": {monitor.note}"))
    if monitor.health is not Health.UP:
        return text(muted("◌ "), monitor.name, muted(f" {monitor.health}"))
    facts = [f"seen {ago(monitor.polled, now)}"] if monitor.polled else []
    facts += [f"{span(monitor.expires - now)} left"] if monitor.expires else []
    return text(("● ", Tone.GOOD), monitor.name, muted(f" {', '.join(facts)}"))


PANEL = Panel(
    "Monitors",
    "wake it on news",
    "Commands that it leaves running to watch for something, such as a message. Each can wake it.",
    lambda status, now: _fill(status, now) or [text(muted("none seen"))],
)
OPTIONAL = PANEL._replace(fill=_fill)  # for a kind of loop that seldom has any
