"""An aspirations agent's goal, its runner, and its questions."""

from console.model.report import Report
from console.model.session import Life
from console.model.times import span
from console.views.tones import Tone, dotted, muted, text
from widgets.panels.panel import Contents, ago


def goal(report: Report, now: float) -> Contents | None:
    if (mind := report.seen.mind) is None:
        return None
    lines = [
        text((mind.goal, Tone.STRONG) if mind.goal else muted("no goal in hand")),
        dotted(*(f"{number} {label}" for label, number in mind.counters)),
        text(
            (mind.phase and mind.phase.open and muted(f"in {mind.phase.name} for {span(now - mind.phase.at)}")) or None
        ),
        text((mind.recovery, Tone.WARN)),
    ]
    return Contents("Goal", [line for line in lines if line])


def runner(report: Report, now: float) -> Contents | None:
    if (mind := report.seen.mind) is None:
        return None
    stale = mind.heartbeat and now - mind.heartbeat > mind.thresholds.stale
    pid = mind.runner.pid and (
        f"pid {mind.runner.pid} {mind.runner.life}",
        Tone.BAD if mind.runner.life is Life.GONE else Tone.MUTED,
    )
    lines = [
        dotted((mind.state or "not started", Tone.STRONG), mind.mode or "reader"),
        text(
            (f"heartbeat {ago(mind.heartbeat, now)}", Tone.WARN if stale else Tone.PLAIN)
            if mind.heartbeat
            else muted("no heartbeat")
        ),
        text(f"diary {ago(mind.diary, now)}" if mind.diary else muted("no diary")),
        dotted(pid or None, muted(mind.runner.session[:8])),
        text(muted("deadman on") if mind.deadman else ("deadman off", Tone.WARN)),
    ]
    return Contents("Runner", [line for line in lines if line])


def questions(report: Report, _: float) -> Contents | None:
    if (mind := report.seen.mind) is None:
        return None
    return Contents(
        "Questions", [text(("? ", Tone.WARN), each) for each in mind.questions] or [text(muted("none pending"))]
    )
