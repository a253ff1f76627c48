"""Rules for a loop between turns that has something to wake it."""

from console.judge.case import Case, make_verdict
from console.judge.rules.process import process_doubt
from console.judge.situation import SETTLE, WELL_AFTER
from console.model.base import Evidence
from console.model.keys import Action
from console.model.session import (
    Activity,
    TaskKind,
    Wake,
    WakeSource,
)
from console.model.verdict import Cause, State, Verdict

_CLOCK_SET_BACK = "Its wake was armed at a time still to come, so the clock was set back. Ask it for its CronList."


def queue_is_stuck(case: Case) -> Verdict | None:
    loop = case.loop
    session = loop.session
    if session is None or not session.queued_since or session.queued_since < loop.started or loop.client_just_stirred:
        return None
    since = max(session.queued_since, loop.last_turn_at)
    if not case.lapsed(since + case.limits.grace):
        return None
    summary = "A notice or a wake is queued, and the client opens no turn for it."
    evidence = loop.at(session.last_offset, "queued, with no turn after it")
    return make_verdict(State.DEAD, Cause.WAKE_MISSED, since, evidence, summary=summary)


def _asleep(case: Case, wake: Wake, evidence: Evidence | None) -> Verdict:
    state = State.SUSPENDED if case.deferring else State.SLEEPING
    detail = ""
    if wake.source is WakeSource.FALLBACK:
        detail = "The last turn armed none, so this is the client's own retry, which comes once."
    doubt = process_doubt(case) if case.passed(wake.armed_at - WELL_AFTER) else _CLOCK_SET_BACK
    return make_verdict(state, None, case.loop.last_turn_at or wake.armed_at, evidence, detail=detail, doubt=doubt)


def armed(case: Case) -> Verdict | None:
    loop = case.loop
    wake = loop.wake
    if wake is None:
        return None
    due = wake.due + wake.slack
    evidence = loop.at(wake.offset, "the cron job" if wake.source is WakeSource.CRON else "the wake was armed here")
    if loop.client and loop.client.activity_at > due and loop.client_just_stirred:
        return make_verdict(State.WORKING, None, loop.client.activity_at)  # a dialog held the wake, and it fires now
    if case.is_missed(wake):
        return make_verdict(State.DEAD, Cause.WAKE_MISSED, due, evidence)
    if case.passed(due + 2 * SETTLE):
        return make_verdict(State.LATE, Cause.WAKE_OVERDUE, due, evidence, doubt=process_doubt(case))
    return _asleep(case, wake, evidence)


def fairy_wait(case: Case) -> Verdict | None:
    fairies = case.loop.running(TaskKind.FAIRY)
    if not fairies:
        return None
    newest = max(fairies, key=lambda fairy: fairy.heard)
    evidence = case.loop.at(newest.offset, f"fairy launched: {newest.description}")
    deadline = newest.heard + case.limits.quiet_turn
    if case.lapsed(deadline):
        summary = f"Only a fairy can wake it, and {newest.description} has gone silent."
        advice = "Revive it, so that it checks on the fairy and arms a wake."
        return make_verdict(
            State.STUCK, Cause.NO_PROGRESS, deadline, evidence, summary=summary, advice=advice, remedy=Action.REVIVE
        )
    summary = f"No timer is armed; it wakes when {newest.description} reports back."
    return make_verdict(
        State.ON_CALL, None, case.loop.last_turn_at, evidence, summary=summary, doubt=process_doubt(case)
    )


def unrecorded_task(case: Case) -> Verdict | None:
    """A plugin's monitor starts with no tool call, so only the registry shows it."""
    loop = case.loop
    if not (loop.session and loop.client) or loop.client.activity is not Activity.SHELL or loop.session.tasks:
        return None
    evidence = Evidence(loop.client.path, "the client says that a monitor or a command runs")
    summary = "No timer is armed; a monitor or a command runs, whose start is not recorded."
    doubt = "It may be a command that never reports. Type /tasks in its terminal to see what it is."
    return make_verdict(State.ON_CALL, None, loop.client.activity_at, evidence, summary=summary, doubt=doubt)
