"""The words with which a dead loop is woken."""

from console.actions.plans import as_message
from console.model.report import Report
from console.model.text import WAKE_TAG, safe_line

_OPENING = f"{WAKE_TAG} Automatic message: your loop had stopped. This is neither an answer nor an approval."
LINE = f"{_OPENING} Carry on, and arm the next wake."
# A job can outlive its client, and a wake beside it would run the loop twice.
CRON_LINE = f"{_OPENING} Carry on. Check CronList, and schedule the loop again only if no job there runs it."


def line_for(report: Report, *, unattended: bool = False) -> str:
    """A marker tells its loop what to do. A plain loop has only its prompt."""
    session = report.seen.session
    prompt = session.loop_prompt if session and report.seen.marker is None else ""
    prompt = safe_line(prompt.removeprefix(WAKE_TAG), 8000)
    if prompt.endswith("…"):
        prompt += " (The rest is in your last call that scheduled it.)"
    line = CRON_LINE if session and any(job.recurring for job in session.jobs) else LINE
    return as_message(f"{line} The loop's prompt is: {prompt}") if prompt else line
