"""The panels of a Codex loop: the bridge that wakes it, and its timer."""

from console.model.status import AgentStatus
from console.model.verdict import Cause
from console.views.panels import fairies
from console.views.panels.panel import Panel, ago
from console.views.tones import Line, Tone, dotted, muted, text


def _fill(status: AgentStatus, now: float) -> list[Line]:
    bridge = status.seen.bridge
    if bridge is None:
        return []
    state = ("not running", Tone.BAD)
    if bridge.pid:
        is_at_fault = status.verdict.cause in (Cause.BRIDGE_DOWN, Cause.BRIDGE_TROUBLE)
        state = (bridge.mode or "starting", Tone.WARN if is_at_fault else Tone.PLAIN)
    thread = f"thread {bridge.thread[:13]}" if bridge.thread else None
    timer = ""
    if bridge.timer:
        timer = bridge.timer.unit
    elif bridge.no_timer:
        timer = f"no timer seen: {bridge.no_timer}"
    return [
        dotted(state, f"cycled {ago(bridge.cycled, now)}" if bridge.cycled else None),
        dotted(thread, f"{bridge.queue} queued" if bridge.queue else None),
        text(muted(timer)),
        text(muted(bridge.detail)),
    ]


BRIDGE = Panel("Bridge", "delivers its wakes", "The service that turns a timer's firing into a turn of Codex.", _fill)
FAIRIES = fairies.PANEL._replace(fill=lambda status, now: [])  # Codex is not known to record them
