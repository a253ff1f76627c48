"""A plain Claude Code loop: its prompt, its cron jobs, and what it spends."""

from console.model.session import Job
from console.model.status import AgentStatus, TurnState
from console.model.text import count
from console.model.times import span
from console.views.panels.panel import Panel
from console.views.tones import Line, Tone, dotted, muted, text


def _loop(status: AgentStatus, _: float) -> list[Line]:
    if (session := status.seen.session) is None:
        return []
    wake = status.wake or session.wake or next(iter(session.jobs), None)
    return [
        text(wake and wake.prompt),
        text(muted(status.client.name if status.client else "")),
        text((f"{count(session.no_ops, 'idle wake')} in a row" if session.no_ops else "", Tone.WARN)),
        text(muted(session.cwd)),
    ]


def _job(job: Job, status: AgentStatus, now: float) -> Line:
    if status.turn is TurnState.GONE:
        return dotted(job.cron, muted("no client to run it"))
    due = job.due and f"in {span(job.due - now)}" + (f" +{span(job.jitter)}" if job.jitter else "")
    return dotted(job.cron, due or None, muted(f"expires in {span(job.expires - now)}" if job.expires else ""))


def _jobs(status: AgentStatus, now: float) -> list[Line]:
    session = status.seen.session
    return [_job(job, status, now) for job in (session.jobs if session else ())] or [text(muted("none"))]


def _spend(status: AgentStatus, _: float) -> list[Line]:
    if (session := status.seen.session) is None:
        return []
    lines = (
        [text(count(session.spend.wakes, "wake")), text(count(session.spend.tokens, "token"))] if session.spend else []
    )
    context = [text(muted(f"context {session.context_tokens:,} tokens"))] if session.context_tokens else []
    return (lines or [text(muted("none set"))]) + context


LOOP = Panel("Loop", "what it was asked", "The prompt that each wake repeats, and the folder that it works in.", _loop)
JOBS = Panel(
    "Cron jobs", "wakes on a schedule", "Jobs in the client that wake it at set times, until they expire.", _jobs
)
BUDGET = Panel("Budget", "what it has spent", "Wakes and tokens, counted where max_wakes or max_tokens is set.", _spend)
