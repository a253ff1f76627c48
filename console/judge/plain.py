"""A Claude Code loop with no marker, such as /loop. The rules at the foot of this file are tried in order."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from console.judge import cadence, client, findings, unarmed
from console.judge.case import Case, RuleSet, verdict
from console.model.base import Evidence, Status
from console.model.keys import Action
from console.model.session import Fate, Origin, Task, TaskKind, WakeSource
from console.model.times import span
from console.model.verdict import Cause, Code, Finding, State, Verdict


def unreadable(case: Case) -> Verdict | None:
    if case.run.session or not (session := case.seen.session):
        return None
    evidence = Evidence(session.path, session.status)
    if session.status is Status.ABSENT:
        summary = "Its transcript is gone, or the folder that held it."
        advice = "Look at its terminal, or dismiss it with end if the session was deleted."
        return verdict(State.UNKNOWN, Cause.UNREADABLE, None, evidence, summary=summary, advice=advice)
    return verdict(State.UNKNOWN, Cause.UNREADABLE, None, evidence, summary="Its transcript cannot be read.")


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
    return verdict(State.OFF, None, at, summary="The operator ended its loop.", advice=advice, remedy=Action.END)


def finished(case: Case) -> Verdict | None:
    run = case.run
    if not ((session := run.session) and session.has_ended):
        return None
    wake = session.wake
    is_lone = wake and wake.lone and wake.fate is not Fate.STOPPED
    if is_lone and run.open_turn and run.open_turn.origin is Origin.WAKE:  # this turn may yet make it a loop
        return None
    summary = "It checked back once, which is no loop." if is_lone else "It ended its own loop."
    if session.dropped_at and run.last_turn and session.dropped_at > run.last_turn.last_at:  # so in no turn
        summary = "Someone stopped its cron job at its terminal."
    advice = "Dismiss it with end, to take it off the list."
    evidence, since = wake and run.at(wake.fate_offset, "it stopped here"), wake.fate_at if wake else session.last_at
    return verdict(State.OFF, None, since, evidence, summary=summary, advice=advice, remedy=Action.END)


def _counts_until(case: Case, task: Task) -> float:
    """A command may be a server that never ends, so it counts only for as long as a turn may be quiet."""
    return task.started + case.limits.quiet_turn if task.kind is TaskKind.SHELL else task.expires or math.inf


def task_wait(case: Case) -> Verdict | None:
    run = case.run
    tasks = [task for task in run.tasks if not case.passed(_counts_until(case, task))]
    if not tasks:
        waiting = client.unrecorded_task(case)
        return waiting if waiting and not case.passed((waiting.since or 0) + case.limits.quiet_turn) else None
    task = tasks[-1]
    summary = f"No timer is armed; it wakes when {task.description} reports."
    evidence = run.at(task.offset, f"started: {task.description}")
    since = run.last_turn and run.last_turn.last_at
    return verdict(State.ON_CALL, None, since, evidence, summary=summary, doubt=client.process_doubt(case))


def nothing_left(case: Case) -> Verdict | None:
    """It was on call for as long as a monitor or a command counted, so its death is no earlier than that."""
    session, death = case.run.session, unarmed.unarmed(case)
    if not (session and death and death.since) or death.cause is Cause.WAKE_LOST:
        return death
    tasks = [task for task in (*session.tasks, *session.finished) if task.kind is not TaskKind.FAIRY]
    ends = [min(task.ended or math.inf, _counts_until(case, task)) for task in tasks]
    since = max([death.since, *(end for end in ends if end <= case.now)])
    if since > death.since and case.run.just_now(since):  # a monitor's expiry opens a turn
        return verdict(State.ON_CALL, None, death.since)
    return replace(death, since=since)


def no_heartbeat(case: Case, ruling: Verdict) -> Iterator[Finding]:
    if ruling.state is State.ON_CALL and not case.run.running(TaskKind.FAIRY):
        yield Finding(Code.NO_HEARTBEAT, "No wake is armed: if its monitor or command never reports, nothing wakes it.")


def dead_zone(case: Case, ruling: Verdict) -> Iterator[Finding]:
    wake = case.run.wake
    if wake and wake.source is WakeSource.RECORDED and wake.delay and cadence.in_dead_zone(wake.delay):
        summary = f"A wait of {span(wake.delay)} just misses the prompt cache; go under 4m30s, or well over 10m."
        yield Finding(Code.CADENCE_DEAD_ZONE, summary)


RULES = RuleSet(
    rules=(
        client.blind,
        unreadable,
        client.twin,
        client.transcript_is_cut,
        stopped,
        client.wake_storm,
        client.over_budget,
        finished,
        client.client_stopped,
        client.waiting_on_person,
        client.process_gone,
        client.heir_unknown,
        client.transcript_is_behind,
        client.failing_turns,
        client.hung_turn,
        client.working,
        client.queue_is_stuck,
        client.api_error,
        client.armed,
        client.fairy_wait,
        task_wait,
        client.between_turns,
        nothing_left,
    ),
    checks=(
        dead_zone,
        no_heartbeat,
        findings.slow_cadence,
        findings.heartbeat,
        findings.fairies,
        findings.jobs,
        findings.sight,
    ),
    wake=lambda case: case.run.wake,
    as_it_was=lambda seen, _: seen,
)
