"""What the loop declares."""

from console.model.base import Status
from console.model.report import Report
from console.model.text import count
from console.model.times import span
from console.views.tones import Line, Span, Tone, dotted, muted, text
from widgets.panels.panel import Panel, ago


def _fill(report: Report, now: float) -> list[Line]:
    if (marker := report.seen.marker) is None:
        return []
    age = ago(marker.written, now) if marker.written else ""
    if marker.status is Status.ABSENT:
        end = report.memory.end
        lines = [text(muted("none: no loop is declared")), text(end and f"ended {ago(end.at, now)}")]
    elif marker.status is not Status.PRESENT:
        lines = [dotted((marker.status, Tone.WARN), age), text(marker.why)]
    else:
        pace = "on call" if marker.on_call else f"every {span(marker.cadence)}"
        running = f"running {span(now - marker.activated)}" if marker.activated else ""
        lines = [
            dotted("loop declared", (pace, Tone.WARN if marker.bad_cadence else Tone.PLAIN), muted(age)),
            text(marker.topic),
            _waiting(report, now),
            text(_ending(marker.end_at - now) if marker.end_at else None),
            text(muted(marker.state)),
            _drowsiness(report),
            dotted(*map(muted, (running, marker.kind, _quiet(report)))),
        ]
    return lines


def _ending(left: float) -> Span:
    return (f"ends in {span(left)}", Tone.PLAIN) if left > 0 else (f"{span(-left)} past its end", Tone.WARN)


def _waiting(report: Report, now: float) -> Line:
    if not (wait := report.seen.marker and report.seen.marker.waiting_on):
        return ()
    left = wait.return_by - now
    back = (f"back in {span(left)}", Tone.MUTED) if left > 0 else (f"{span(-left)} overdue", Tone.WARN)
    return dotted(f"waiting on {wait.description}", back)


def _drowsiness(report: Report) -> Line:
    if not (level := report.drowsiness):
        return ()
    return dotted((f"context {level.share:.0%} full", Tone.WARN if level.top else Tone.MUTED), muted(level.level))


def _quiet(report: Report) -> str:
    ticks = report.seen.engram and report.seen.engram.quiet_ticks
    return count(ticks, "idle wake") if ticks else ""


PANEL = Panel(
    "Marker",
    "its note that it loops",
    "The file in which the agent says that it is looping, how often, and on what. It outlasts a death.",
    _fill,
)
