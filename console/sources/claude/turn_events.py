"""The opening and the end of a turn, as events of a session's history."""

from console.model.history import Event, EventKind
from console.model.session import Ending, Origin, Turn
from console.model.text import has_tag, masked, safe_line
from console.sources.claude.schedule import Schedule

_OPENINGS = {
    Origin.HUMAN: (EventKind.HUMAN, "a person typed"),
    Origin.WAKE: (EventKind.FIRE, "the wake fired"),
    Origin.CRON: (EventKind.FIRE, "a cron job fired"),
    Origin.NOTICE: (EventKind.TURN, "woken by a task's notice"),
    Origin.REVIVE: (EventKind.TURN, "a wake prompt was typed"),
    Origin.SCRIPT: (EventKind.TURN, "a script sent a prompt"),
    Origin.UNKNOWN: (EventKind.TURN, "a turn began"),
}


def opening_event(turn: Turn, prompt: str, due: float | None) -> Event:
    what, text = _OPENINGS[turn.origin]
    if turn.origin is Origin.HUMAN:
        text += f": {safe_line(masked(prompt[:400]), 120)}"
    return Event(turn.started, what, text, offset=turn.offset, due=due)


def ending_event(turn: Turn, schedule: Schedule, *, fairy_out: bool) -> Event:
    jobs = [job.due + job.jitter for job in schedule.jobs.values() if job.due and has_tag(job.prompt)]
    due = wake.due + wake.slack if (wake := schedule.pending) else min(jobs, default=None)
    if turn.error:
        return Event(turn.last_at, EventKind.ERROR, turn.error.text, offset=turn.offset, due=due, awaiting=fairy_out)
    text = "turn interrupted" if turn.ending is Ending.INTERRUPTED else "turn ended"
    if not due:
        text += ", no wake armed"
    if turn.words:
        text += f": {safe_line(masked(turn.words), 120)}"
    return Event(turn.last_at, EventKind.END, text, offset=turn.offset, due=due, awaiting=fairy_out)
