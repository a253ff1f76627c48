"""A plain Claude Code loop: its prompt, its cron jobs, and what it spends."""

from console.model.session import Job
from console.model.status import AgentStatus, TurnState
from console.model.text import count
from console.model.times import span
from console.views.panels.panel import Panel
from console.views.tones import Line, Tone, dotted, muted, text


def _loop(status: AgentStatus, _: float) -> list[Line]:
    session = status.seen.session
    if session is None:
        return []
    wake = status.wake or session.wake or next(iter(session.jobs), None)
    return [
        text(wake.prompt if wake else None),
        text(muted(status.client.name if status.client else "")),
        text((f"{count(session.no_ops, 'idle wake')} in a row" if session.no_ops else "", Tone.WARN)),
        text(muted(session.cwd)),
    ]


def _job(job: Job, status: AgentStatus, now: float) -> Line:
    if status.turn is TurnState.GONE:
        return dotted(job.cron, muted("no client to run it"))
    due = ""
    if job.due:
        due = f"in {span(job.due - now)}"
        if job.jitter:
            due += f" +{span(job.jitter)}"
    return dotted(job.cron, due, muted(f"expires in {span(job.expires - now)}" if job.expires else ""))


def _jobs(status: AgentStatus, now: float) -> list[Line]:
    session = status.seen.session
    return [_job(job, status, now) for job in (session.jobs if session else ())] or [text(muted("none"))]


def _spend(status: AgentStatus, _: float) -> list[Line]:
    session = status.seen.session
    if session is None:
        return []
    lines = [text(muted("none set"))]
    if session.spend:
        lines = [text(count(session.spend.wakes, "wake")), text(count(session.spend.tokens, "token"))]
    if session.context_tokens:
        lines.append(text(muted(f"context {session.context_tokens:,} tokens")))
    return lines


LOOP = Panel("Loop", "what it was asked", "The prompt that each wake repeats, and the folder that it works in.", _loop)
JOBS = Panel(
    "Cron jobs", "wakes on a schedule", "Jobs in the client that wake it at set times, until they expire.", _jobs
)
BUDGET = Panel("Budget", "what it has spent", "Wakes and tokens, counted where max_wakes or max_tokens is set.", _spend)
