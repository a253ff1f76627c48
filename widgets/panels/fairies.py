"""Fairies that are out, and those just back. Background commands are listed after them."""

from console.model.report import Report
from console.model.session import Task, TaskKind
from console.model.times import HOUR, span
from console.views.tones import Line, Tone, muted, text
from widgets.panels.panel import Contents, ago


def fill(report: Report, now: float) -> Contents | None:
    if report.seen.bridge:  # Codex is not known to record them
        return None
    session = report.seen.session
    lines = [_running(task, now) for task in report.tasks if task.kind is TaskKind.FAIRY]
    lines = lines or [
        text(muted("unknown: no transcript" if report.turn == "unknown" and not report.seen.mind else "none running"))
    ]
    for task in reversed(session.finished if session else ()):
        if task.kind is TaskKind.FAIRY and task.ended and now - task.ended < HOUR:
            sign, word = (
                (("✓ ", Tone.GOOD), "done") if task.outcome == "completed" else (("✖ ", Tone.WARN), task.outcome)
            )
            lines.append(text(sign, task.description, muted(f" {word} {ago(task.ended, now)}")))
    shells = (task for task in report.tasks if task.kind is TaskKind.SHELL)
    lines += [text(muted("$ "), task.description, muted(f" {span(now - task.started)}")) for task in shells]
    return Contents("Fairies", lines, wraps=len(lines) == 1)


def _running(task: Task, now: float) -> Line:
    active = f", active {ago(task.active_at, now)}" if task.active_at else ""
    return text(("▶ ", Tone.BUSY), task.description, muted(f" {span(now - task.started)}{active}"))
