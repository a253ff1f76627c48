"""Each monitor's health."""

from console.model.report import Health, Monitor, Report
from console.model.times import span
from console.views.tones import Line, Tone, muted, text
from widgets.panels.panel import Contents, ago


def fill(report: Report, now: float) -> Contents | None:
    if not report.monitors and (report.seen.bridge or report.seen.mind):
        return None
    worst_first = sorted(report.monitors, key=lambda monitor: monitor.health.well)
    lines = [_line(monitor, now) for monitor in worst_first] or [text(muted("none seen"))]
    return Contents("Monitors", lines, wraps=not all(monitor.health.well for monitor in report.monitors))


def _line(monitor: Monitor, now: float) -> Line:
    if not monitor.health.well:
        return text((f"✖ {monitor.name} {monitor.health}", Tone.WARN), muted(f": {monitor.note}"))
    if monitor.health is not Health.UP:
        return text(muted("◌ "), monitor.name, muted(f" {monitor.health}"))
    facts = [f"seen {ago(monitor.polled, now)}"] if monitor.polled else []
    facts += [f"{span(monitor.expires - now)} left"] if monitor.expires else []
    return text(("● ", Tone.GOOD), monitor.name, muted(f" {', '.join(facts)}"))
