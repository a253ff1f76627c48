"""An ENGRAM loop on Claude Code. The rules at the foot of this file are tried in order; the first to answer wins."""

from msgspec.structs import replace

from console.judge.alerting.expect import window_opened
from console.judge.case import Case, Rule, RuleSet, make_verdict
from console.judge.findings import checks, monitors
from console.judge.rules import claude_code, unarmed
from console.model.base import Evidence, Status
from console.model.keys import Action
from console.model.session import TaskKind, Wake, WakeOutcome, WakeSource
from console.model.text import WAKE_TAG, has_tag
from console.model.times import MINUTE
from console.model.verdict import Cause, Confidence, State, Verdict

_ESTIMATE = "This is an estimate from the marker's age, as the wake itself could not be read. Run doctor to see why."
_SETTLE_OWNER = f"To settle it, type `{WAKE_TAG} Carry on.` in the session that runs the loop."
_GUESSED_OWNER = f"No session shows a sign of this loop, so the only one that could run it was judged. {_SETTLE_OWNER}"


def unreadable_marker(case: Case) -> Verdict | None:
    if not (case.marker and case.marker.status is Status.UNREADABLE):
        return None
    summary = f"Its marker cannot be read: {case.marker.why}."
    return make_verdict(
        State.UNKNOWN, Cause.UNREADABLE, None, Evidence(case.marker.path, case.marker.why), summary=summary
    )


def cut_transcript(case: Case) -> Verdict | None:
    """A transcript that was cut short matters only while there is a loop."""
    return claude_code.transcript_is_cut(case) if case.marker and case.marker.declared else None


def marker_is_back(case: Case) -> Verdict | None:
    end, marker = case.memory.end, case.marker
    if not (end and end.ours and marker and end.activated and marker.activated == end.activated - case.seen.skew):
        return None
    if marker.stamp == end.stamp:  # this look was taken just before we removed it
        return None
    evidence = Evidence(marker.path, "the marker that we removed, with the same start time")
    summary = "The marker of a loop that we ended is back: a write was under way."
    advice = "End it again, or undo the end to keep the loop."
    return make_verdict(
        State.RUNAWAY, Cause.ZOMBIE, end.at, evidence, summary=summary, advice=advice, remedy=Action.END
    )


def ended_at(case: Case) -> float | None:
    """An end is our own action, a marker seen to go, or a completed sleep."""
    times = (case.memory.end and case.memory.end.at, case.seen.engram and case.seen.engram.slept)
    return max(filter(None, times), default=None)


def off(case: Case) -> Verdict:
    ended, opened = ended_at(case), window_opened(case.agent, case.moment)
    if opened and (ended or 0) < opened and case.lapsed(opened + case.limits.grace):
        return make_verdict(State.DEAD, Cause.NO_LOOP, opened, case.marker and Evidence(case.marker.path, "no marker"))
    return make_verdict(State.OFF, None, ended)


def no_marker(case: Case) -> Verdict | None:
    if case.marker is None or case.marker.declared:
        return None
    run, ended = case.run, ended_at(case)
    wake = run.wake if run.wake and has_tag(run.wake.prompt) else None
    turn = run.open_turn if run.open_turn and run.open_turn.tagged else None
    if not (wake or turn):
        return off(case)
    if ended is None:
        return None
    armed = wake or (run.session and run.session.wake)  # while a wake's turn runs, that wake has fired
    if (
        armed
        and armed.source is WakeSource.RECORDED
        and armed.outcome is not WakeOutcome.STOPPED
        and (armed.turn_started or 0) > ended
    ):
        return make_verdict(
            State.RUNAWAY, Cause.ZOMBIE, armed.armed_at, run.at(armed.offset, "armed after the loop ended")
        )
    if wake and not run.open_turn and case.lapsed(wake.due + wake.slack + case.limits.grace):
        return off(case)
    return claude_code.hung_turn(case) or make_verdict(State.STOPPING, None, ended)


def owner_unknown(case: Case) -> Verdict | None:
    rivals = case.seen.ownership.rivals
    if not rivals:
        return None
    summary = "Several sessions could be running this loop, and none shows a sign of it."
    return make_verdict(State.UNKNOWN, Cause.NO_EVIDENCE, None, *rivals, summary=summary, advice=_SETTLE_OWNER)


def script_gone(case: Case) -> Verdict | None:
    script = case.seen.ownership.script
    if script is None or not script.gone:
        return None
    return make_verdict(
        State.DEAD,
        Cause.PROCESS_GONE,
        last_sign(case),
        Evidence(script.path, f"pid {script.pid} is no longer the script that entered the loop"),
        summary="The script that ran it is gone, and its marker is still there.",
        advice="End the loop, and start its script again if it should go on.",
        remedy=Action.END,
    )


def doubting_a_guess(rule: Rule) -> Rule:
    """What a session shows proves nothing of the loop, unless it is known to be the loop's."""

    def doubted(case: Case) -> Verdict | None:
        verdict = rule(case)
        if verdict is None or verdict.confidence is not Confidence.PROVEN:
            return verdict
        if not (case.seen.ownership.guessed and case.marker and case.marker.declared):
            return verdict
        return replace(verdict, confidence=Confidence.LIKELY, doubt=_GUESSED_OWNER)

    return doubted


def stopped_loop(case: Case) -> Verdict | None:
    """A stopped client matters only while there is a loop."""
    is_declared = case.marker and case.marker.declared
    has_wake = case.run.wake and has_tag(case.run.wake.prompt)
    return claude_code.client_stopped(case) if is_declared or has_wake else None


def deferring_itself(case: Case) -> Verdict | None:
    """A wake whose prompt lacks the tag is stamped as a person, so the gate defers it, and the next, for ever."""
    session, wake, presence = case.run.session, case.run.wake, case.seen.presence
    if (
        not (session and wake and presence and case.marker)
        or len(delays := session.unmarked_delays) < 3
        or len(session.fires) < 3
    ):
        return None
    stamped = (presence.activity or 0) >= session.fires[-1] - 5
    short = all(delay <= case.config.cooldown and delay < case.marker.cadence for delay in delays[-3:])
    idle = short and (case.marker.written or 0) < session.fires[-3]  # a deferred wake does not rewrite the marker
    if (
        (case.gate and case.gate.override)
        or not (stamped or idle)
        or case.lapsed(wake.due + wake.slack + case.limits.grace)
    ):
        return None
    return make_verdict(
        State.STUCK,
        Cause.NO_PROGRESS,
        session.unmarked_since,
        case.run.at(wake.offset, "the armed prompt does not lead with <loop-wake>"),
        summary="Each wake is taken for a person and deferred, because its prompt does not lead with <loop-wake>.",
        advice="Revive it, and have it put <loop-wake> first in its wake prompt.",
        remedy=Action.REVIVE,
    )


def monitor_paced(case: Case) -> Verdict | None:
    run = case.run
    if not (case.marker and case.marker.on_call and run.session and run.last_turn):
        return None
    if running := run.running(TaskKind.MONITOR):
        evidence = run.at(running[-1].offset, f"monitor started: {running[-1].description}")
        return make_verdict(State.ON_CALL, None, run.last_turn.last_at, evidence, doubt=claude_code.process_doubt(case))
    if monitors.heard(case):
        return make_verdict(State.ON_CALL, None, run.last_turn.last_at)
    if waiting := claude_code.unrecorded_task(case):
        return waiting
    past = [task for task in (*run.session.tasks, *run.session.finished) if task.kind is TaskKind.MONITOR]
    ends = [at for task in past if (at := task.ended or task.expires) and at <= case.now]
    since = max([run.last_turn.last_at, run.started, *ends])
    # A monitor's end opens a turn, in which it is armed again.
    if not case.passed(since + claude_code.SETTLE) or run.turn_is_coming or run.task_is_ending:
        return make_verdict(State.ON_CALL, None, run.last_turn.last_at)
    evidence = run.at(run.last_turn.offset, "the last turn; no monitor outlived it")
    return make_verdict(State.DEAD, Cause.MONITOR_DOWN, since, evidence)


def last_sign(case: Case) -> float:
    home, turn, holder = case.seen.engram, case.run.last_turn, case.run.client
    signs = [case.marker and case.marker.written, home and home.turn_ended, turn and turn.last_at]
    if script := case.seen.ownership.script:
        signs.append(script.entered)
    if holder and not case.run.session and holder.activity_at > holder.started + MINUTE:  # it changes with each turn
        signs.append(holder.activity_at)
    return max(filter(None, signs), default=0)


def estimate(case: Case) -> Verdict | None:
    if (marker := case.marker) is None:
        return None
    sign, grace = last_sign(case), case.limits.grace
    evidence = Evidence(marker.path, "the marker, whose age is the estimate")
    if marker.on_call:
        if monitors.heard(case):
            return make_verdict(State.ON_CALL, None, sign, evidence, doubt=_ESTIMATE)
        if case.passed(sign + marker.cadence + grace):
            return make_verdict(State.UNKNOWN, Cause.NO_EVIDENCE, None, evidence)
    due = sign + marker.cadence
    traceless = not (case.seen.engram and case.seen.engram.turn_ended)  # a deferred wake does not rewrite the marker
    on_time = not case.lapsed(due + grace)
    if case.deferring and (on_time or traceless):
        summary = "A person is present, so its wakes will defer."
        return make_verdict(State.SUSPENDED, None, sign, evidence, summary=summary, doubt=_ESTIMATE)
    if on_time:
        summary = "It showed a sign of life within its cadence."
        return make_verdict(State.SLEEPING, None, sign, evidence, summary=summary, doubt=_ESTIMATE)
    if not case.lapsed(due + marker.cadence + grace):
        return make_verdict(State.LATE, Cause.WAKE_OVERDUE, due, evidence, doubt=_ESTIMATE)
    return make_verdict(State.DEAD, Cause.SILENT, due, evidence, doubt=_ESTIMATE)


def next_wake(case: Case) -> Wake | None:
    run, marker = case.run, case.marker
    ownership = case.seen.ownership
    if ownership.rivals or (ownership.script and ownership.script.gone):
        return None
    if run.gone or run.wake or run.last_turn or run.untouched or not (marker and marker.declared) or marker.on_call:
        return run.wake
    return Wake(WakeSource.ESTIMATED, last_sign(case) + marker.cadence)


_RULES = (
    claude_code.blind,
    unreadable_marker,
    claude_code.twin,
    cut_transcript,
    claude_code.wake_storm,
    claude_code.over_budget,
    marker_is_back,
    stopped_loop,
    claude_code.waiting_on_person,
    no_marker,
    owner_unknown,
    script_gone,
    claude_code.process_gone,
    claude_code.heir_unknown,
    claude_code.transcript_is_behind,
    claude_code.failing_turns,
    claude_code.hung_turn,
    claude_code.working,
    claude_code.queue_is_stuck,
    claude_code.api_error,
    deferring_itself,
    claude_code.armed,
    claude_code.fairy_wait,
    monitors.cut_off,
    monitor_paced,
    claude_code.between_turns,
    unarmed.unarmed,
    estimate,
)

RULES = RuleSet(
    rules=tuple(map(doubting_a_guess, _RULES)),
    checks=(
        checks.marker,
        checks.prompt,
        checks.presence,
        checks.heartbeat,
        checks.slow_cadence,
        checks.fairies,
        checks.jobs,
        checks.context,
        checks.upkeep,
        checks.sight,
        monitors.findings,
    ),
    wake=next_wake,
    as_it_was=lambda seen, _: seen,
)
