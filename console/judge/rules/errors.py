"""Rules for turns that ended in an API error."""

from console.judge.case import Case, make_verdict
from console.judge.rules.process import process_doubt
from console.model.keys import Action
from console.model.session import (
    ApiError,
    Fault,
    Origin,
    TaskKind,
    Wake,
)
from console.model.text import safe_line
from console.model.times import HOUR, clock
from console.model.verdict import Cause, State, Verdict

FAR_RESET = 5 * HOUR
FAILURES_TO_BE_STUCK = 3
_NEEDS_PERSON = {Fault.AUTH: Cause.AUTH, Fault.BILLING: Cause.BILLING, Fault.TOO_LONG: Cause.CONTEXT_FULL}


def what_it_said(case: Case, error: ApiError) -> str:
    if error.resets_at:
        return f"The reset is at {clock(error.resets_at, case.now)}."
    return f"The client said “{safe_line(error.text, 140).rstrip('.')}”."


def cause_for_a_person(case: Case, error: ApiError) -> Cause | None:
    if error.resets_at and not case.passed(error.resets_at - FAR_RESET):
        return Cause.USAGE_LIMIT
    return Cause.API_ERROR if error.needs_person else _NEEDS_PERSON.get(error.fault)


def _may_have_recovered(case: Case) -> bool:
    """A scheduled try is not work until the API has answered it."""
    turn = case.loop.open_turn
    if turn is None:
        return False
    return (
        turn.replied
        or turn.origin in (Origin.HUMAN, Origin.OPERATOR, Origin.REVIVE)
        or case.passed(turn.last_at + HOUR)
    )


def _tries_again(case: Case) -> bool:
    wake = case.loop.wake
    return case.loop.open_turn is not None or (wake is not None and not case.is_missed(wake))


def failing_turns(case: Case) -> Verdict | None:
    """A cron loop ticks on through any error."""
    failures = case.loop.session.failures if case.loop.session else None
    if failures is None or failures.last_at < case.loop.started or _may_have_recovered(case):
        return None
    error = failures.error
    evidence = case.loop.at(failures.offset, error.text)
    said = what_it_said(case, error)
    if cause := cause_for_a_person(case, error):
        return make_verdict(State.BLOCKED, cause, failures.since, evidence, detail=said)
    if error.resets_at and not case.lapsed(error.resets_at + case.limits.grace):
        return None
    if failures.count < FAILURES_TO_BE_STUCK or not _tries_again(case):
        return None
    return make_verdict(
        State.STUCK,
        Cause.API_ERROR,
        failures.since,
        evidence,
        summary=f"Its last {failures.count:,} scheduled turns each ended in an API error.",
        detail=said,
        advice="Wait, if it is an outage. If the API rejects its history, run /clear or /rewind in its terminal.",
        remedy=Action.ATTACH,
    )


def api_error(case: Case) -> Verdict | None:
    return failed_turn(case, case.loop.wake)


def _a_task_will_call(case: Case) -> bool:
    if any(not case.lapsed(fairy.heard + case.limits.quiet_turn) for fairy in case.loop.running(TaskKind.FAIRY)):
        return True
    is_woken_by_monitors = case.marker is None or case.marker.on_call
    return is_woken_by_monitors and bool(case.loop.running(TaskKind.MONITOR))


def failed_turn(case: Case, wake: Wake | None) -> Verdict | None:
    """The last turn ended in an API error. It is late while something may still start another."""
    error = case.loop.error
    turn = case.loop.last_turn
    if error is None or turn is None:
        return None
    evidence = case.loop.at(turn.offset, error.text)
    said = what_it_said(case, error)
    if cause := cause_for_a_person(case, error):
        return make_verdict(State.BLOCKED, cause, turn.last_at, evidence, detail=said)
    cause = Cause.USAGE_LIMIT if error.fault is Fault.QUOTA else Cause.API_ERROR
    next_tries = [error.resets_at] if error.resets_at else []
    if wake:
        next_tries.append(wake.due + wake.slack)
    if _a_task_will_call(case) or any(not case.lapsed(at + case.limits.grace) for at in next_tries):
        return make_verdict(State.LATE, cause, turn.last_at, evidence, detail=said, doubt=process_doubt(case))
    return make_verdict(State.DEAD, cause, max([turn.last_at, *next_tries]), evidence, detail=said)
