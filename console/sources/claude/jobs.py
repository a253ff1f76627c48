"""Cron jobs: their times, and which of them a running client holds."""

from datetime import datetime

from msgspec.structs import replace

from console.host.files import Look, as_dict, as_list, read, strict_json
from console.model.session import Client, Job, Session
from console.model.text import safe_line
from console.model.times import MINUTE

MOST_JITTER = 30 * MINUTE
MOST_JOBS = 100


def next_run(job: Job, after: float) -> Job:
    """A job with its next time worked out from its expression, in this host's zone."""
    from cronsim import CronSim, CronSimError

    try:
        times = CronSim(job.cron, datetime.fromtimestamp(after))
        first, second = next(times).timestamp(), next(times).timestamp()
    except (CronSimError, StopIteration, ValueError, OverflowError):
        return replace(job, due=None)
    return replace(job, due=first, jitter=min(MOST_JITTER, (second - first) / 2) if job.recurring else 0)


def held_jobs(look: Look, session: Session, client: Client) -> tuple[Job, ...]:
    """A resumed client takes its recurring jobs up from its own start. A durable one may be from another session."""
    jobs = {job.id: job for job in session.jobs}
    for job in session.jobs:
        if job.recurring and job.due and job.due < client.holding_since:
            jobs[job.id] = next_run(job, client.holding_since)
    path = f"{client.cwd}/.claude/scheduled_tasks.json"
    if client.cwd.startswith("/") and (found := read(path, strict_json)).value:
        look.watch(path)
        for entry in map(as_dict, as_list(found.value.get("tasks"))[:MOST_JOBS]):
            if entry.get("recurring") is True and (name := safe_line(entry.get("id"))) not in jobs:
                cron, prompt = safe_line(entry.get("cron")), safe_line(entry.get("prompt"))
                job = Job(name, cron, prompt, None, 0, recurring=True, durable=True)
                jobs[name] = next_run(job, max((client.started, *session.fires)))
    return tuple(jobs.values())
