"""A Claude Code loop that nothing will wake: since when, and how it came to that."""

from msgspec.structs import replace

from console.judge.case import Case, make_verdict
from console.judge.rules.claude_code import WELL_AFTER
from console.model.base import Evidence
from console.model.keys import Action
from console.model.session import Ending, Session, TaskKind, Turn, WakeOutcome, WakeSource
from console.model.text import safe_line
from console.model.verdict import Cause, State, Verdict


def _fatal_turn(case: Case) -> Turn | None:
    """Later turns that also armed nothing do not move the time of death."""
    session = case.run.session
    fatal = session.fatal_turn if session and (session.wake or session.loop_asked) else None
    this_loop = fatal and fatal.last_at >= ((case.marker and case.marker.activated) or 0)
    return fatal if this_loop else case.run.last_turn


def unarmed(case: Case) -> Verdict | None:
    """Nothing is left to wake the session. A live monitor does not save a heartbeat loop."""
    run = case.run
    if (session := run.session) is None:
        return None
    wake, turn = session.wake, _fatal_turn(case)
    if turn is None and wake is None:
        summary = "Its session has run no turn, so no wake is armed."
        return make_verdict(State.DEAD, Cause.NO_REARM, run.started, summary=summary) if run.untouched else None
    arm = wake and run.at(wake.offset, "the last wake was armed here")
    end = turn and run.at(turn.offset, "the turn ended here, with no wake armed")
    unspent = wake and wake.outcome in (WakeOutcome.PENDING, WakeOutcome.UNLISTED) and wake.armed_at < run.started
    cut_short = turn and turn.started < run.started and (turn.ending is None or session.tasks or turn.error)
    dropped_at_exit = wake and wake.outcome is WakeOutcome.CANCELLED and wake.armed_at < run.started
    lost_job = any(job.carried_at and job.recurring and not run.still_has(job) for job in session.jobs)
    if run.client and (unspent or cut_short or dropped_at_exit or lost_job):
        restart = Evidence(run.client.path, f"pid {run.client.pid} took the session up after that")
        went = case.memory.client_gone or 0  # known only if we watched the old one go
        since = went if (turn.started if turn else 0) <= went <= run.started else run.started
        summary = "Its client was restarted, and a cron job from before a /clear does not survive that."
        return make_verdict(
            State.DEAD, Cause.WAKE_LOST, since, arm or end, restart, summary=summary if lost_job else ""
        )
    current = wake and (turn is None or wake.outcome_at >= turn.started or turn is session.fatal_turn)
    if wake and current and wake.outcome is not WakeOutcome.FIRED and wake.outcome is not WakeOutcome.PENDING:
        summary = (
            "The agent cancelled its own wake, and left the loop declared."
            if wake.outcome is WakeOutcome.STOPPED
            else ""
        )
        cancel = run.at(wake.outcome_offset, "the wake was dropped here")
        return make_verdict(State.DEAD, Cause.WAKE_CANCELLED, wake.outcome_at, cancel, arm, summary=summary)
    if run.abandoned and run.client and run.last_turn and (turn is run.last_turn or not session.fatal_turn):
        prompt = run.at(run.last_turn.offset, "this prompt got no reply, and the client went idle")
        doubt = "Esc before any reply leaves no record. Ask it for its CronList: an empty one settles it."
        return make_verdict(State.DEAD, Cause.WAKE_CANCELLED, run.client.activity_at, prompt, arm, doubt=doubt)
    if turn and turn.ending is Ending.INTERRUPTED:
        summary = "Someone interrupted the turn before it armed a wake."
        return make_verdict(State.DEAD, Cause.WAKE_CANCELLED, turn.last_at, end, arm, summary=summary)
    detail = "Its ScheduleWakeup call was rejected." if turn and turn.rejected_arm else ""
    if wake and wake.source is WakeSource.FALLBACK and not detail:
        detail = "Before that, an API error had used up the client's one retry."
    if any(job.recurring and job.expires and not job.due for job in session.jobs):
        detail = "Its cron job has expired."
    elif any(job.durable and not job.due for job in session.jobs):
        detail = "Its cron job is no longer in scheduled_tasks.json."
    doubt = ""
    if commands := run.running(TaskKind.SHELL):
        detail = f"{detail} A background command still runs: {commands[-1].description}.".strip()
        doubt = "That command will wake it if it ever ends. See in its terminal whether it is waiting for that."
    if run.client and run.client.activity_at > max(session.last_at or 0, run.started) + WELL_AFTER:
        doubt = "Its client has stirred since the last record, if only to close a dialog. See that in its terminal."
    advice = "" if run.client else "Revive it, if its client is still running."
    death = make_verdict(
        State.DEAD, Cause.NO_REARM, turn and turn.last_at, end, arm, detail=detail, advice=advice, doubt=doubt
    )
    return _with_its_words(death, session)


def _with_its_words(death: Verdict, session: Session) -> Verdict:
    """An agent that stopped to ask, or that meant to stop, needs a person's words and not "carry on"."""
    since = session.since_last_arm
    if session.question:
        said = f"It asks: “{session.question}”"
        advice = "Answer it, with say."
    elif since.declined:
        said = f"It said “{safe_line(since.words_before, 200)}”, and chose not to arm one when it was asked."
        advice = "Read its last words. Then answer it with say, or end the loop."
    else:
        return death
    return replace(death, summary=f"{death.summary} {said}", advice=advice, remedy=Action.SAY)
