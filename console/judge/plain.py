"""A Claude Code loop with no marker, such as /loop. The rules at the foot of this file are tried in order."""

from collections.abc import Iterator

from console.judge import cadence, client, findings
from console.judge.case import Case, RuleSet, verdict
from console.model.base import Evidence
from console.model.keys import Action
from console.model.session import Fate, WakeSource
from console.model.times import span
from console.model.verdict import Cause, Code, Finding, State, Verdict


def unreadable(case: Case) -> Verdict | None:
    if case.run.session or not (session := case.seen.session):
        return None
    summary = "Its transcript cannot be read."
    return verdict(State.UNKNOWN, Cause.UNREADABLE, None, Evidence(session.path, session.status), summary=summary)


def stopped(case: Case) -> Verdict | None:
    """We cancelled its wake with Esc, which would otherwise read as a death. A later arm is a new loop."""
    at, run = case.memory.stopped_at, case.run
    if not (at and run.session) or run.wake or run.open_turn or run.waiting:
        return None
    if any(job.recurring for job in run.session.jobs) or (run.session.wake and run.session.wake.armed_at > at):
        return None
    advice = "Dismiss it with end, to take it off the list."
    return verdict(State.OFF, None, at, summary="The operator ended its loop.", advice=advice, remedy=Action.END)


def finished(case: Case) -> Verdict | None:
    """It ends by `stop: true`, or by deleting its last cron job."""
    if not (session := case.run.session) or any(job.recurring for job in session.jobs):
        return None
    if (wake := session.wake) and wake.fate is not Fate.STOPPED:
        return None
    advice = "Dismiss it with end, to take it off the list."
    evidence, since = (
        wake and case.run.at(wake.fate_offset, "it stopped here"),
        wake.fate_at if wake else session.last_at,
    )
    return verdict(State.OFF, None, since, evidence, summary="It ended its own loop.", advice=advice, remedy=Action.END)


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
        stopped,
        client.wake_storm,
        client.over_budget,
        finished,
        client.waiting_on_person,
        client.process_gone,
        client.hung_turn,
        client.working,
        client.api_error,
        client.armed,
        client.fairy_wait,
        client.between_turns,
        client.unarmed,
    ),
    checks=(dead_zone, findings.slow_cadence, findings.heartbeat, findings.fairies, findings.jobs, findings.sight),
    wake=lambda case: case.run.wake,
)
