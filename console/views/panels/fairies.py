"""Fairies that are out, and those just back. Background commands are listed after them."""

from console.model.session import Task, TaskKind
from console.model.status import AgentStatus, TurnState
from console.model.times import HOUR, span
from console.views.panels.panel import Panel, ago
from console.views.tones import Line, Tone, muted, text


def _fill(status: AgentStatus, now: float) -> list[Line]:
    if status.turn is TurnState.UNKNOWN and not status.tasks:
        return [text(muted("unknown: no transcript"))]
    return listed(status, now)


def listed(status: AgentStatus, now: float) -> list[Line]:
    session = status.seen.session
    lines = [_running(task, now) for task in status.tasks if task.kind is TaskKind.FAIRY]
    lines = lines or [text(muted("none running"))]
    for task in reversed(session.finished if session else ()):
        if task.kind is TaskKind.FAIRY and task.ended and now - task.ended < HOUR:
            lines.append(_finished(task, ago(task.ended, now)))
    shells = (task for task in status.tasks if task.kind is TaskKind.SHELL)
    lines += [text(muted("$ "), task.description, muted(f" {span(now - task.started)}")) for task in shells]
    return lines


def _finished(task: Task, when: str) -> Line:
    if task.outcome == "completed":
        return text(muted("✓ "), muted(f"{task.description} done {when}"))
    return text(("✖ ", Tone.WARN), task.description, muted(f" {task.outcome} {when}"))


def _running(task: Task, now: float) -> Line:
    active = f", active {ago(task.active_at, now)}" if task.active_at else ""
    return text(("▶ ", Tone.BUSY), task.description, muted(f" {span(now - task.started)}{active}"))


PANEL = Panel(
    "Fairies", "its subagents", "Subagents that work for it in the background, and its background commands.", _fill
)
