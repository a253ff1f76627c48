"""What the loop declares."""

from console.model.base import Status
from console.model.status import AgentStatus
from console.model.text import count
from console.model.times import span
from console.views.panels.panel import Panel, ago
from console.views.tones import Line, Span, Tone, dotted, muted, text


def _fill(status: AgentStatus, now: float) -> list[Line]:
    marker = status.seen.marker
    if marker is None:
        return []
    age = ago(marker.written, now) if marker.written else ""
    if marker.status is Status.ABSENT:
        end = status.memory.end
        return [text(muted("none: no loop is declared")), text(f"ended {ago(end.at, now)}" if end else None)]
    if marker.status is not Status.PRESENT:
        return [dotted((marker.status, Tone.WARN), age), text(marker.why)]
    pace = "on call" if marker.on_call else f"every {span(marker.cadence)}"
    running = f"running {span(now - marker.activated)}" if marker.activated else ""
    return [
        dotted("loop declared", (pace, Tone.WARN if marker.bad_cadence else Tone.PLAIN), muted(age)),
        text(marker.topic),
        _waiting(status, now),
        text(_ending(marker.end_at - now) if marker.end_at else None),
        text(muted(marker.state)),
        _drowsiness(status),
        dotted(muted(running), muted(marker.kind), muted(_idle_wakes(status))),
    ]


def _ending(left: float) -> Span:
    return (f"ends in {span(left)}", Tone.PLAIN) if left > 0 else (f"{span(-left)} past its end", Tone.WARN)


def _waiting(status: AgentStatus, now: float) -> Line:
    marker = status.seen.marker
    if marker is None or marker.waiting_on is None:
        return ()
    wait = marker.waiting_on
    left = wait.return_by - now
    back = (f"back in {span(left)}", Tone.MUTED) if left > 0 else (f"{span(-left)} overdue", Tone.WARN)
    return dotted(f"waiting on {wait.description}", back)


def _drowsiness(status: AgentStatus) -> Line:
    level = status.drowsiness
    if level is None:
        return ()
    return dotted((f"context {level.share:.0%} full", Tone.WARN if level.top else Tone.MUTED), muted(level.level))


def _idle_wakes(status: AgentStatus) -> str:
    engram = status.seen.engram
    if engram is None or not engram.quiet_ticks:
        return ""
    return count(engram.quiet_ticks, "idle wake")


PANEL = Panel(
    "Marker",
    "its note that it loops",
    "The file in which the agent says that it is looping, how often, and on what. It outlasts a death.",
    _fill,
)
