"""Things worth knowing beside the verdict. A healthy agent has none."""

from collections.abc import Iterator

from console.judge.case import Case
from console.judge.findings import cadence
from console.judge.findings.drowsiness import drowsiness
from console.judge.findings.steward import PASS_INTERVAL, classify
from console.model.base import Status
from console.model.engram import Marker, Mode
from console.model.session import TaskKind, WakeSource
from console.model.status import Drowsiness, Steward
from console.model.steward import Pass, Regime
from console.model.text import leads_with_tag
from console.model.times import DAY, HOUR, MINUTE, span
from console.model.verdict import Code, Finding, State, Verdict

SLEEP_OVERDUE = 28 * HOUR
SKEW = 2 * MINUTE
NOTICE_TIME = MINUTE  # between a fairy's finish and its notice


def _alive(verdict: Verdict) -> bool:
    return verdict.state not in (State.DEAD, State.UNKNOWN, State.OFF, State.STOPPING)


def stranded(case: Case) -> bool:
    return bool(case.marker and case.seen.engram and case.marker.ended_by_sleep(case.seen.engram.slept))


def _faults_of(marker: Marker) -> Iterator[Finding]:
    if marker.status is Status.INVALID:
        yield Finding(
            Code.MARKER_INVALID, f"The marker is {marker.why}. ENGRAM's Stop hook no longer guards this loop."
        )
    if marker.ignored:
        yield Finding(Code.MARKER_INVALID, f"ENGRAM ignores {'; '.join(marker.ignored)}.")
    if marker.bad_cadence:
        summary = f"ENGRAM rejects the cadence {marker.bad_cadence} and uses {span(marker.cadence)}."
        yield Finding(Code.CADENCE_INVALID, summary)


def _deadlines_of(case: Case, marker: Marker) -> Iterator[Finding]:
    if stranded(case):
        yield Finding(Code.STRANDED_MARKER, "The marker is older than the last sleep, which ended that loop.")
    if marker.end_at and case.passed(marker.end_at):
        yield Finding(Code.PAST_END, "The loop is past its end_at.")
    if marker.waiting_on and case.passed(marker.waiting_on.return_by):
        yield Finding(Code.WAIT_OVERDUE, f"It expected {marker.waiting_on.description} back by now.")


def _is_stale(case: Case, marker: Marker) -> bool:
    if not marker.declared or marker.on_call or case.deferring or case.loop.last_turn is None:
        return False
    return case.passed(marker.stale_at)


def marker(case: Case, verdict: Verdict) -> Iterator[Finding]:
    found = case.marker
    if found is None:
        return
    is_looping = case.loop.wake is not None or case.loop.open_turn is not None
    if found.status is Status.ABSENT and is_looping and _alive(verdict):
        yield Finding(Code.NO_MARKER, "It is looping with no marker, so removing one cannot end it.")
    yield from _faults_of(found)
    yield from _deadlines_of(case, found)
    if _alive(verdict) and _is_stale(case, found):
        yield Finding(Code.MARKER_STALE, "The marker has not been rewritten for twice the cadence; its handoff is old.")


def prompt(case: Case, verdict: Verdict) -> Iterator[Finding]:
    wake = case.loop.wake
    if not (wake and wake.prompt and _alive(verdict)):
        return
    if not leads_with_tag(wake.prompt):
        yield Finding(Code.PROMPT_UNMARKED, "The wake prompt does not lead with <loop-wake>, so it can defer itself.")
    if wake.lacks_listing and wake.source is WakeSource.RECORDED and not case.loop.open_turn:
        yield Finding(Code.SOLO_ARM, "The last arm had no CronList beside it, unlike the others.")


def presence(case: Case, _: Verdict) -> Iterator[Finding]:
    override = case.gate and case.gate.override
    if override and override.mode is Mode.USER and override.expires is None:
        yield Finding(Code.OVERRIDE_FOREVER, "The user override never expires: the loop defers until it is cleared.")


def heartbeat(case: Case, verdict: Verdict) -> Iterator[Finding]:
    waits = verdict.state in (State.ON_CALL, State.STUCK) and not (case.loop.wake or case.loop.open_turn)
    if waits and case.loop.running(TaskKind.FAIRY):
        yield Finding(Code.NO_HEARTBEAT, "No wake is armed: if its fairy never reports, nothing wakes it.")


def slow_cadence(case: Case, verdict: Verdict) -> Iterator[Finding]:
    seconds = 0.0
    if case.loop.wake:
        seconds = case.loop.wake.delay or 0
    if case.marker and case.marker.declared and not case.marker.on_call:
        seconds = max(seconds, case.marker.cadence)
    limit = cadence.slowest(bool(case.loop.running(TaskKind.FAIRY)))
    if _alive(verdict) and seconds > limit and not case.loop.open_turn:
        yield Finding(Code.CADENCE_TOO_SLOW, f"It wakes every {span(seconds)}; {span(limit)} is the most it should.")


def fairies(case: Case, _: Verdict) -> Iterator[Finding]:
    session = case.loop.session
    if session is None or case.loop.gone:
        return
    running = case.loop.running(TaskKind.FAIRY)
    for fairy in session.tasks:
        unnoticed = fairy.says_finished and fairy.started >= case.loop.started and not case.passed(fairy.heard + DAY)
        if unnoticed and case.passed(fairy.heard + NOTICE_TIME):
            yield Finding(Code.FAIRY_SILENT, f"Fairy {fairy.description} finished, and no notice came.")
        elif fairy in running and case.lapsed(fairy.heard + case.limits.quiet_turn):
            yield Finding(Code.FAIRY_SILENT, f"Fairy {fairy.description} has gone quiet.")


def jobs(case: Case, verdict: Verdict) -> Iterator[Finding]:
    if case.loop.session is None or not _alive(verdict):
        return
    for job in case.loop.session.jobs:
        if job.recurring and job.expires and case.passed(job.expires - DAY):
            yield Finding(Code.EXPIRING, f"The cron job {job.cron} is in its last day.")


def drowsiness_of(case: Case) -> Drowsiness | None:
    tokens = case.loop.session and case.loop.session.context_tokens
    return drowsiness(tokens, case.config) if tokens and case.marker and case.seen.engram else None


def context(case: Case, verdict: Verdict) -> Iterator[Finding]:
    if (level := drowsiness_of(case)) and level.top and verdict.state is not State.OFF:
        yield Finding(Code.CONTEXT_HIGH, f"Its context is at {level.share:.0%} of the ceiling; compaction is near.")


def steward_of(case: Case) -> Steward | None:
    files = case.seen.steward
    if files is None:
        return None
    stored = files.stored
    last = case.memory.steward_pass
    if files.applied and (last is None or files.applied > last.at + 1):
        last = Pass(files.applied, stored.regime if stored else "")
    active = stored if stored and not (stored.expires and case.passed(stored.expires)) else None
    if files.debt is None and (kept := case.memory.sensed):
        return Steward(active, classify(kept.debt), last, kept.debt, kept.at)
    return Steward(active, files.debt and classify(files.debt), last, files.debt)


def _debt_is_unanswered(case: Case, steward: Steward) -> bool:
    if steward.sensed in (None, Regime.HEALTHY):
        return False
    if steward.sensed_at is not None and case.passed(steward.sensed_at + PASS_INTERVAL):
        return False
    return steward.active is None or steward.active.regime != steward.sensed


def upkeep(case: Case, _: Verdict) -> Iterator[Finding]:
    slept = case.seen.engram.slept if case.seen.engram else None
    if slept and case.passed(slept + SLEEP_OVERDUE):
        yield Finding(Code.SLEEP_OVERDUE, "It has not slept for over 28 hours.")
    steward = steward_of(case)
    if steward is None or case.seen.steward is None:
        return
    last_pass = steward.last.at if steward.last else 0
    if _debt_is_unanswered(case, steward):
        yield Finding(Code.STEWARD_DUE, f"Its memory's debt calls for {steward.sensed}; run a steward pass.")
    elif (case.seen.steward.nudged or 0) > last_pass:
        yield Finding(Code.STEWARD_DUE, "A session has ended since the last steward pass.")


def future_dated(case: Case, what: str, at: float | None) -> Iterator[Finding]:
    if at and not case.passed(at - SKEW):
        yield Finding(Code.CLOCK_SKEW, f"{what} is dated in the future; a clock is wrong.")


def sight(case: Case, _: Verdict) -> Iterator[Finding]:
    seen = case.seen
    stamps = (
        ("The marker", seen.marker and seen.marker.written),
        ("The last human activity", seen.presence and seen.presence.activity),
        ("The transcript's last record", seen.session and seen.session.last_at),
    )
    for what, at in stamps:
        yield from future_dated(case, what, at)
    for problem in seen.problems:
        if not (seen.marker and problem.path == seen.marker.path):
            yield Finding(Code.UNREADABLE, f"{problem.path} cannot be used: {problem.why}.")
