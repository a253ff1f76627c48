"""The steward's active regime, the one it would pick now, and its last pass."""

from console.model.report import Report
from console.model.steward import Regime
from console.model.times import span
from console.views.tones import Tone, dotted, muted, text
from widgets.panels.panel import Contents, ago


def fill(report: Report, now: float) -> Contents | None:
    steward, files = report.steward, report.seen.steward
    if steward is None or files is None:
        return None
    active, last = steward.active, steward.last
    left = active and (f"{span(active.expires - now)} left" if active.expires else "no expiry")
    sensed = steward.sensed and (steward.sensed, Tone.GOOD if steward.sensed is Regime.HEALTHY else Tone.WARN)
    lines = [
        dotted((active.regime, Tone.STRONG), left) if active else text(muted("no adjustment active")),
        text((files.trouble, Tone.WARN))
        if files.trouble
        else text("sensed: ", sensed)
        if sensed
        else text(muted("debt not sensed")),
        dotted(f"last pass {ago(last.at, now)}", muted(last.regime)) if last else text(muted("no pass known")),
        text(active and muted(active.reason)),
    ]
    return Contents("Steward", [line for line in lines if line])
