"""A plain Claude Code loop: its prompt, its cron jobs, and what it spends."""

from console.model.report import Report, TurnState
from console.model.session import Job
from console.model.text import count
from console.model.times import span
from console.views.tones import Line, Tone, dotted, muted, text
from widgets.panels.panel import Panel


def _loop(report: Report, _: float) -> list[Line]:
    if (session := report.seen.session) is None:
        return []
    wake = report.wake or session.wake or next(iter(session.jobs), None)
    return [
        text(wake and wake.prompt),
        text(muted(report.client.name if report.client else "")),
        text((f"{count(session.no_ops, 'idle wake')} in a row" if session.no_ops else "", Tone.WARN)),
        text(muted(session.cwd)),
    ]


def _job(job: Job, report: Report, now: float) -> Line:
    if report.turn is TurnState.GONE:
        return dotted(job.cron, muted("no client to run it"))
    due = job.due and f"in {span(job.due - now)}" + (f" +{span(job.jitter)}" if job.jitter else "")
    return dotted(job.cron, due or None, muted(f"expires in {span(job.expires - now)}" if job.expires else ""))


def _jobs(report: Report, now: float) -> list[Line]:
    session = report.seen.session
    return [_job(job, report, now) for job in (session.jobs if session else ())] or [text(muted("none"))]


def _spend(report: Report, _: float) -> list[Line]:
    if (session := report.seen.session) is None:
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
