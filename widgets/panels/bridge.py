"""The Codex bridge and its timer."""

from console.model.report import Report
from console.model.verdict import Cause
from console.views.tones import Tone, dotted, muted, text
from widgets.panels.panel import Contents, ago


def fill(report: Report, now: float) -> Contents | None:
    if (bridge := report.seen.bridge) is None:
        return None
    ailing = report.verdict.cause in (Cause.BRIDGE_DOWN, Cause.BRIDGE_TROUBLE)
    state = (bridge.mode or "starting", Tone.WARN if ailing else Tone.GOOD) if bridge.pid else ("not running", Tone.BAD)
    lines = [
        dotted(state, f"cycled {ago(bridge.cycled, now)}" if bridge.cycled else None),
        dotted(bridge.thread and f"thread {bridge.thread[:13]}", f"{bridge.queue} queued" if bridge.queue else None),
        text(muted(bridge.timer.unit if bridge.timer else bridge.no_timer and f"no timer seen: {bridge.no_timer}")),
        text(muted(bridge.detail)),
    ]
    return Contents("Bridge", [line for line in lines if line])
