"""What the loop declares."""

from console.model.base import Status
from console.model.report import Report
from console.model.text import count
from console.model.times import span
from console.views.tones import Line, Span, Tone, dotted, muted, text
from widgets.panels.panel import Contents, ago


def fill(report: Report, now: float) -> Contents | None:
    if (marker := report.seen.marker) is None:
        return None
    age = ago(marker.written, now) if marker.written else None
    if marker.status is Status.ABSENT:
        end = report.memory.end
        lines = [text(muted("absent: no loop declared")), text(end and f"ended {ago(end.at, now)}")]
    elif marker.status is not Status.PRESENT:
        lines = [dotted((marker.status, Tone.WARN), age), text(marker.why)]
    else:
        pace = "on call" if marker.on_call else f"every {span(marker.cadence)}"
        running = f"running {span(now - marker.activated)}" if marker.activated else ""
        lines = [
            dotted(("present", Tone.GOOD), age),
            text((marker.topic, Tone.STRONG)),
            _waiting(report, now),
            text((marker.end_at and _ending(marker.end_at - now)) or None),
            text(marker.state),
            _drowsiness(report),
            dotted(
                (pace, Tone.WARN if marker.bad_cadence else Tone.MUTED),
                *map(muted, (running, marker.kind, _quiet(report))),
            ),
        ]
    return Contents("Marker", [line for line in lines if line])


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
    return dotted((level.level, Tone.WARN if level.top else Tone.MUTED), muted(f"{level.share:.0%} full"))


def _quiet(report: Report) -> str:
    ticks = report.seen.engram and report.seen.engram.quiet_ticks
    return count(ticks, "quiet tick") if ticks else ""
