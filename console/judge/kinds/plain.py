"""A Claude Code loop with no marker, such as /loop. The rules at the foot of this file are tried in order."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from console.judge.case import Case, RuleSet, make_verdict
from console.judge.findings import cadence, checks
from console.judge.rules import claude_code, unarmed
from console.model.base import Evidence, Status
from console.model.keys import Action
from console.model.session import Origin, Task, TaskKind, WakeOutcome, WakeSource
from console.model.times import span
from console.model.verdict import Cause, Code, Finding, State, Verdict


def unreadable(case: Case) -> Verdict | None:
    if case.run.session or not (session := case.seen.session):
        return None
    evidence = Evidence(session.path, session.status)
    if session.status is Status.ABSENT:
        summary = "Its transcript is gone, or the folder that held it."
        advice = "Look at its terminal, or dismiss it with end if the session was deleted."
        return make_verdict(State.UNKNOWN, Cause.UNREADABLE, None, evidence, summary=summary, advice=advice)
    return make_verdict(State.UNKNOWN, Cause.UNREADABLE, None, evidence, summary="Its transcript cannot be read.")


def stopped(case: Case) -> Verdict | None:
    """We cancelled its wake with Esc, which would otherwise read as a death. A later arm is a new loop."""
    at, run = case.memory.stopped_at, case.run
    if not (at and run.session) or run.session.last_arm > at:
        return None
    if run.wake or any(job.recurring for job in run.jobs):
        return None
    is_the_loops_turn = run.open_turn is not None and run.open_turn.origin is Origin.WAKE
    if is_the_loops_turn:
        return None
    advice = "Dismiss it with end, to take it off the list."
    return make_verdict(State.OFF, None, at, summary="The operator ended its loop.", advice=advice, remedy=Action.END)


def finished(case: Case) -> Verdict | None:
    run = case.run
    if not ((session := run.session) and session.has_ended):
        return None
    wake = session.wake
    was_one_off = wake and wake.is_one_off and wake.outcome is not WakeOutcome.STOPPED
    if was_one_off and run.open_turn and run.open_turn.origin is Origin.WAKE:  # this turn may yet make it a loop
        return None
    summary = "It checked back once, which is no loop." if was_one_off else "It ended its own loop."
    if session.dropped_at and run.last_turn and session.dropped_at > run.last_turn.last_at:  # so in no turn
        summary = "Someone stopped its cron job at its terminal."
    advice = "Dismiss it with end, to take it off the list."
    evidence, since = (
        wake and run.at(wake.outcome_offset, "it stopped here"),
        wake.outcome_at if wake else session.last_at,
    )
    return make_verdict(State.OFF, None, since, evidence, summary=summary, advice=advice, remedy=Action.END)


def _counts_until(case: Case, task: Task) -> float:
    """A command may be a server that never ends, so it counts only for as long as a turn may be quiet."""
    return task.started + case.limits.quiet_turn if task.kind is TaskKind.SHELL else task.expires or math.inf


def task_wait(case: Case) -> Verdict | None:
    run = case.run
    tasks = [task for task in run.tasks if not case.passed(_counts_until(case, task))]
    if not tasks:
        waiting = claude_code.unrecorded_task(case)
        return waiting if waiting and not case.passed((waiting.since or 0) + case.limits.quiet_turn) else None
    task = tasks[-1]
    summary = f"No timer is armed; it wakes when {task.description} reports."
    evidence = run.at(task.offset, f"started: {task.description}")
    since = run.last_turn and run.last_turn.last_at
    return make_verdict(State.ON_CALL, None, since, evidence, summary=summary, doubt=claude_code.process_doubt(case))


def nothing_left(case: Case) -> Verdict | None:
    """It was on call for as long as a monitor or a command counted, so its death is no earlier than that."""
    session, death = case.run.session, unarmed.unarmed(case)
    if not (session and death and death.since) or death.cause is Cause.WAKE_LOST:
        return death
    tasks = [task for task in (*session.tasks, *session.finished) if task.kind is not TaskKind.FAIRY]
    ends = [min(task.ended or math.inf, _counts_until(case, task)) for task in tasks]
    since = max([death.since, *(end for end in ends if end <= case.now)])
    if since > death.since and case.run.just_now(since):  # a monitor's expiry opens a turn
        return make_verdict(State.ON_CALL, None, death.since)
    return replace(death, since=since)


def no_heartbeat(case: Case, verdict: Verdict) -> Iterator[Finding]:
    if verdict.state is State.ON_CALL and not case.run.running(TaskKind.FAIRY):
        yield Finding(Code.NO_HEARTBEAT, "No wake is armed: if its monitor or command never reports, nothing wakes it.")


def dead_zone(case: Case, verdict: Verdict) -> Iterator[Finding]:
    wake = case.run.wake
    if wake and wake.source is WakeSource.RECORDED and wake.delay and cadence.in_dead_zone(wake.delay):
        summary = f"A wait of {span(wake.delay)} just misses the prompt cache; go under 4m30s, or well over 10m."
        yield Finding(Code.CADENCE_DEAD_ZONE, summary)


RULES = RuleSet(
    rules=(
        claude_code.blind,
        unreadable,
        claude_code.twin,
        claude_code.transcript_is_cut,
        stopped,
        claude_code.wake_storm,
        claude_code.over_budget,
        finished,
        claude_code.client_stopped,
        claude_code.waiting_on_person,
        claude_code.process_gone,
        claude_code.heir_unknown,
        claude_code.transcript_is_behind,
        claude_code.failing_turns,
        claude_code.hung_turn,
        claude_code.working,
        claude_code.queue_is_stuck,
        claude_code.api_error,
        claude_code.armed,
        claude_code.fairy_wait,
        task_wait,
        claude_code.between_turns,
        nothing_left,
    ),
    checks=(
        dead_zone,
        no_heartbeat,
        checks.slow_cadence,
        checks.heartbeat,
        checks.fairies,
        checks.jobs,
        checks.sight,
    ),
    wake=lambda case: case.run.wake,
    as_it_was=lambda seen, _: seen,
)
