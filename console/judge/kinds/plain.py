"""A Claude Code loop with no marker, such as /loop. The rules at the foot of this file are tried in order."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from console.judge import reach
from console.judge.case import Case, RuleSet, make_verdict
from console.judge.findings import cadence, checks, stagnation
from console.judge.rules import blindness, errors, nowhere, process, runaway, turns, unarmed, waits
from console.model.base import Evidence, Status
from console.model.keys import Action
from console.model.session import Origin, Session, Task, TaskKind, WakeOutcome, WakeSource
from console.model.status import AgentStatus
from console.model.times import span
from console.model.verdict import Cause, Code, Finding, State, Verdict


def unreadable(case: Case) -> Verdict | None:
    session = case.seen.session
    if session is None or session.status is Status.PRESENT:
        return None
    evidence = Evidence(session.path, session.status)
    if session.status is Status.ABSENT:
        summary = "Its transcript is gone, or the folder that held it."
        advice = "Look at its terminal, or dismiss it with end if the session was deleted."
        return make_verdict(State.UNKNOWN, Cause.UNREADABLE, None, evidence, summary=summary, advice=advice)
    return make_verdict(State.UNKNOWN, Cause.UNREADABLE, None, evidence, summary="Its transcript cannot be read.")


def stopped(case: Case) -> Verdict | None:
    """We cancelled its wake with Esc, which would otherwise read as a death. A later arm is a new loop."""
    at = case.memory.stopped_at
    loop = case.loop
    if not (at and loop.session) or loop.session.last_arm > at:
        return None
    if loop.wake or any(job.recurring for job in loop.jobs):
        return None
    is_the_loops_turn = loop.open_turn is not None and loop.open_turn.origin is Origin.WAKE
    if is_the_loops_turn:
        return None
    advice = "Dismiss it with end, to take it off the list."
    return make_verdict(State.OFF, None, at, summary="The operator ended its loop.", advice=advice, remedy=Action.END)


def _was_one_off(session: Session) -> bool:
    wake = session.wake
    return wake is not None and wake.is_one_off and wake.outcome is not WakeOutcome.STOPPED


def _how_it_ended(session: Session) -> str:
    if session.dropped_at and session.turn and session.dropped_at > session.turn.last_at:  # so in no turn
        return "Someone stopped its cron job at its terminal."
    if _was_one_off(session):
        return "It checked back once, which is no loop."
    return "It ended its own loop."


def finished(case: Case) -> Verdict | None:
    session = case.loop.session
    if session is None or not session.has_ended:
        return None
    turn = case.loop.open_turn
    if _was_one_off(session) and turn and turn.origin is Origin.WAKE:  # this turn may yet make it a loop
        return None
    since = session.last_at
    evidence = None
    if session.wake:
        since = session.wake.outcome_at
        evidence = case.loop.at(session.wake.outcome_offset, "it stopped here")
    advice = "Dismiss it with end, to take it off the list."
    summary = _how_it_ended(session)
    return make_verdict(State.OFF, None, since, evidence, summary=summary, advice=advice, remedy=Action.END)


def _counts_until(case: Case, task: Task) -> float:
    """A command may be a server that never ends, so it counts only for as long as a turn may be quiet."""
    return task.started + case.limits.quiet_turn if task.kind is TaskKind.SHELL else task.expires or math.inf


def task_wait(case: Case) -> Verdict | None:
    loop = case.loop
    tasks = [task for task in loop.tasks if not case.passed(_counts_until(case, task))]
    if not tasks:
        waiting = waits.unrecorded_task(case)
        return waiting if waiting and not case.passed((waiting.since or 0) + case.limits.quiet_turn) else None
    task = tasks[-1]
    summary = f"No timer is armed; it wakes when {task.description} reports."
    evidence = loop.at(task.offset, f"started: {task.description}")
    return make_verdict(
        State.ON_CALL, None, loop.last_turn_at, evidence, summary=summary, doubt=process.process_doubt(case)
    )


def nothing_left(case: Case) -> Verdict | None:
    """It was on call for as long as a monitor or a command counted, so its death is no earlier than that."""
    session = case.loop.session
    death = unarmed.unarmed(case)
    if not (session and death and death.since) or death.cause is Cause.WAKE_LOST:
        return death
    tasks = [task for task in (*session.tasks, *session.finished) if task.kind is not TaskKind.FAIRY]
    ends = [min(task.ended or math.inf, _counts_until(case, task)) for task in tasks]
    since = max([death.since, *(end for end in ends if end <= case.now)])
    if since > death.since and case.loop.just_now(since):  # a monitor's expiry opens a turn
        return make_verdict(State.ON_CALL, None, death.since)
    return replace(death, since=since)


def no_heartbeat(case: Case, verdict: Verdict) -> Iterator[Finding]:
    if verdict.state is State.ON_CALL and not case.loop.running(TaskKind.FAIRY):
        yield Finding(Code.NO_HEARTBEAT, "No wake is armed: if its monitor or command never reports, nothing wakes it.")


def dead_zone(case: Case, verdict: Verdict) -> Iterator[Finding]:
    wake = case.loop.wake
    if wake and wake.source is WakeSource.RECORDED and wake.delay and cadence.in_dead_zone(wake.delay):
        summary = f"A wait of {span(wake.delay)} just misses the prompt cache; go under 4m30s, or well over 10m."
        yield Finding(Code.CADENCE_DEAD_ZONE, summary)


def _out_of_reach(status: AgentStatus) -> tuple[Action, ...]:
    """It has no marker, so only its client can end it while it lives."""
    actions = reach.out_of_reach(status)
    is_live = status.verdict.state not in (State.DEAD, State.OFF, State.UNKNOWN)
    return (*actions, Action.END) if is_live and Action.SAY in actions else actions


RULES = RuleSet(
    rules=(
        blindness.blind,
        unreadable,
        process.twin,
        blindness.transcript_is_cut,
        stopped,
        runaway.wake_storm,
        runaway.over_budget,
        finished,
        process.client_stopped,
        process.waiting_on_person,
        process.process_gone,
        process.heir_unknown,
        blindness.transcript_is_behind,
        nowhere.spinning,
        nowhere.compacting_in_circles,
        errors.failing_turns,
        turns.hung_turn,
        turns.working,
        waits.queue_is_stuck,
        errors.api_error,
        waits.armed,
        waits.fairy_wait,
        task_wait,
        turns.between_turns,
        nothing_left,
    ),
    checks=(
        dead_zone,
        no_heartbeat,
        checks.slow_cadence,
        checks.heartbeat,
        checks.fairies,
        checks.jobs,
        stagnation.findings,
        checks.sight,
    ),
    wake=lambda case: case.loop.wake,
    as_it_was=lambda seen, _: seen,
    out_of_reach=_out_of_reach,
)
