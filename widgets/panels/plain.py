"""A plain Claude Code loop: its prompt, its cron jobs, and what it spends."""

from console.model.report import Report
from console.model.session import Job
from console.model.text import count
from console.model.times import span
from console.views.tones import Line, Tone, dotted, muted, text
from widgets.panels.panel import Contents


def loop(report: Report, _: float) -> Contents | None:
    if (session := report.seen.session) is None:
        return None
    wake = report.wake or session.wake
    lines = [
        text((report.client.name if report.client else "", Tone.STRONG)),
        text(wake and wake.prompt),
        text((f"{count(session.no_ops, 'no-op tick')} in a row" if session.no_ops else "", Tone.WARN)),
        text(muted(session.cwd)),
    ]
    return Contents("Loop", [line for line in lines if line])


def _job(job: Job, now: float) -> Line:
    due = job.due and f"in {span(job.due - now)}" + (f" +{span(job.jitter)}" if job.jitter else "")
    return dotted(
        (job.cron, Tone.STRONG), due or None, muted(f"expires in {span(job.expires - now)}" if job.expires else "")
    )


def jobs(report: Report, now: float) -> Contents | None:
    session = report.seen.session
    return session and Contents("Cron jobs", [_job(job, now) for job in session.jobs] or [text(muted("none"))])


def spend(report: Report, _: float) -> Contents | None:
    if (session := report.seen.session) is None:
        return None
    lines = (
        [text(count(session.spend.wakes, "wake")), text(count(session.spend.tokens, "token"))] if session.spend else []
    )
    context = [text(muted(f"context {session.context_tokens:,} tokens"))] if session.context_tokens else []
    return Contents("Budget", (lines or [text(muted("none set"))]) + context)
