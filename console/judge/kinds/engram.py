"""An ENGRAM loop on Claude Code. The rules at the foot of this file are tried in order; the first to answer wins."""

from msgspec.structs import replace

from console.judge.alerting.expect import window_opened
from console.judge.case import Case, Rule, RuleSet, first_answer, make_verdict
from console.judge.findings import checks, monitors, stagnation
from console.judge.rules import blindness, errors, nowhere, process, runaway, turns, unarmed, waits
from console.judge.situation import SETTLE
from console.model.base import Evidence, Status
from console.model.keys import Action
from console.model.session import Session, TaskKind, Wake, WakeOutcome, WakeSource
from console.model.text import WAKE_TAG, has_tag
from console.model.times import MINUTE, span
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
    return blindness.transcript_is_cut(case) if case.marker and case.marker.declared else None


def marker_is_back(case: Case) -> Verdict | None:
    end = case.memory.end
    marker = case.marker
    if end is None or marker is None or not end.ours:
        return None
    if not end.activated or marker.activated != end.activated - case.seen.skew:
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
    times = []
    if case.memory.end:
        times.append(case.memory.end.at)
    if case.seen.engram and case.seen.engram.slept:
        times.append(case.seen.engram.slept)
    return max(times, default=None)


def off(case: Case) -> Verdict:
    ended = ended_at(case)
    opened = window_opened(case.agent, case.moment)
    if opened and (ended or 0) < opened and case.lapsed(opened + case.limits.grace):
        evidence = Evidence(case.marker.path, "no marker") if case.marker else None
        return make_verdict(State.DEAD, Cause.NO_LOOP, opened, evidence)
    return make_verdict(State.OFF, None, ended)


def _tagged_wake(case: Case) -> Wake | None:
    wake = case.loop.wake
    return wake if wake and has_tag(wake.prompt) else None


def _armed_after_its_end(case: Case, ended: float) -> Verdict | None:
    wake = _tagged_wake(case)
    if wake is None and case.loop.session:  # while a wake's turn runs, that wake has fired
        wake = case.loop.session.wake
    if wake is None or wake.source is not WakeSource.RECORDED or wake.outcome is WakeOutcome.STOPPED:
        return None
    if (wake.turn_started or 0) <= ended:
        return None
    evidence = case.loop.at(wake.offset, "armed after the loop ended")
    return make_verdict(State.RUNAWAY, Cause.ZOMBIE, wake.armed_at, evidence)


def _winding_down(case: Case, ended: float) -> Verdict:
    wake = _tagged_wake(case)
    if wake and not case.loop.open_turn and case.is_missed(wake):
        return off(case)
    return turns.hung_turn(case) or make_verdict(State.STOPPING, None, ended)


def no_marker(case: Case) -> Verdict | None:
    if case.marker is None or case.marker.declared:
        return None
    turn = case.loop.open_turn
    is_in_a_tagged_turn = turn is not None and turn.tagged
    if not (is_in_a_tagged_turn or _tagged_wake(case)):
        return off(case)
    ended = ended_at(case)
    if ended is None:  # it loops, and never had a marker
        return None
    return _armed_after_its_end(case, ended) or _winding_down(case, ended)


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


def script_in_a_round(case: Case) -> Verdict | None:
    """A round may take far longer than the cadence."""
    script = case.seen.ownership.script
    if script is None or not script.in_a_round:
        return None
    evidence = Evidence(script.path, f"pid {script.pid} entered the loop, and has started a client")
    deadline = script.round_heard + case.limits.quiet_turn
    if not case.lapsed(deadline):
        return make_verdict(State.WORKING, None, script.entered, evidence, summary="Its script's client runs a round.")
    summary = f"Its script's client has written nothing for over {span(case.limits.quiet_turn)}."
    advice = "Stop that client in the script's terminal. `engram-console run --timeout` would do so by itself."
    return make_verdict(State.STUCK, Cause.HUNG_TURN, deadline, evidence, summary=summary, advice=advice, remedy=None)


def doubting_a_guess(rules: tuple[Rule, ...]) -> Rule:
    """The first of these to answer. What a session shows proves nothing, unless it is known to be the loop's."""

    def doubted(case: Case) -> Verdict:
        verdict = first_answer(case, rules)
        is_a_guess = case.seen.ownership.guessed and case.marker is not None and case.marker.declared
        if is_a_guess and verdict.confidence is Confidence.PROVEN:
            return replace(verdict, confidence=Confidence.LIKELY, doubt=_GUESSED_OWNER)
        return verdict

    return doubted


def stopped_loop(case: Case) -> Verdict | None:
    """A stopped client matters only while there is a loop."""
    is_declared = case.marker is not None and case.marker.declared
    return process.client_stopped(case) if is_declared or _tagged_wake(case) else None


def _wakes_are_deferred(case: Case, session: Session) -> bool:
    presence = case.seen.presence
    marker = case.marker
    if presence is None or marker is None:
        return False
    if (presence.activity or 0) >= session.fires[-1] - 5:  # the last wake was stamped as a person
        return True
    are_short = all(delay <= case.config.cooldown and delay < marker.cadence for delay in session.unmarked_delays[-3:])
    return are_short and (marker.written or 0) < session.fires[-3]  # a deferred wake does not rewrite the marker


def deferring_itself(case: Case) -> Verdict | None:
    """A wake whose prompt lacks the tag is stamped as a person, so the gate defers it, and the next, for ever."""
    session = case.loop.session
    wake = case.loop.wake
    if session is None or wake is None or len(session.unmarked_delays) < 3 or len(session.fires) < 3:
        return None
    if case.gate and case.gate.override:
        return None
    if not _wakes_are_deferred(case, session) or case.is_missed(wake):
        return None
    return make_verdict(
        State.STUCK,
        Cause.NO_PROGRESS,
        session.unmarked_since,
        case.loop.at(wake.offset, "the armed prompt does not lead with <loop-wake>"),
        summary="Each wake is taken for a person and deferred, because its prompt does not lead with <loop-wake>.",
        advice="Revive it, and have it put <loop-wake> first in its wake prompt.",
        remedy=Action.REVIVE,
    )


def _monitor_ends(case: Case, session: Session) -> list[float]:
    tasks = (*session.tasks, *session.finished)
    ends = [task.ended or task.expires for task in tasks if task.kind is TaskKind.MONITOR]
    return [end for end in ends if end and end <= case.now]


def _no_monitor_left(case: Case, session: Session) -> Verdict:
    loop = case.loop
    since = max(loop.last_turn_at, loop.started, *_monitor_ends(case, session))
    # A monitor's end opens a turn, in which it is armed again.
    if not case.passed(since + SETTLE) or loop.turn_is_coming or loop.task_is_ending:
        return make_verdict(State.ON_CALL, None, loop.last_turn_at)
    return make_verdict(
        State.DEAD, Cause.MONITOR_DOWN, since, loop.at_last_turn("the last turn; no monitor outlived it")
    )


def monitor_paced(case: Case) -> Verdict | None:
    loop = case.loop
    if case.marker is None or not case.marker.on_call or loop.session is None or loop.last_turn is None:
        return None
    if running := loop.running(TaskKind.MONITOR):
        evidence = loop.at(running[-1].offset, f"monitor started: {running[-1].description}")
        return make_verdict(State.ON_CALL, None, loop.last_turn_at, evidence, doubt=process.process_doubt(case))
    if monitors.heard(case):
        return make_verdict(State.ON_CALL, None, loop.last_turn_at)
    return waits.unrecorded_task(case) or _no_monitor_left(case, loop.session)


def last_sign(case: Case) -> float:
    signs = [case.loop.last_turn_at]
    if case.marker:
        signs.append(case.marker.written or 0)
    if case.seen.engram:
        signs.append(case.seen.engram.turn_ended or 0)
    if case.seen.ownership.script:
        signs += [case.seen.ownership.script.entered, case.seen.ownership.script.round_heard]
    client = case.loop.client
    if client and not case.loop.session and client.activity_at > client.started + MINUTE:  # it changes with each turn
        signs.append(client.activity_at)
    return max(signs)


def estimate(case: Case) -> Verdict | None:
    marker = case.marker
    if marker is None:
        return None
    sign = last_sign(case)
    grace = case.limits.grace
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
    loop = case.loop
    marker = case.marker
    ownership = case.seen.ownership
    if ownership.rivals or (ownership.script and (ownership.script.gone or ownership.script.in_a_round)):
        return None
    if loop.gone or loop.wake or loop.last_turn or loop.untouched:  # the session itself tells
        return loop.wake
    if marker is None or not marker.declared or marker.on_call:
        return None
    return Wake(WakeSource.ESTIMATED, last_sign(case) + marker.cadence)


_RULES = (
    blindness.blind,
    unreadable_marker,
    process.twin,
    cut_transcript,
    runaway.wake_storm,
    runaway.over_budget,
    marker_is_back,
    stopped_loop,
    process.waiting_on_person,
    no_marker,
    owner_unknown,
    script_gone,
    script_in_a_round,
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
    deferring_itself,
    waits.armed,
    waits.fairy_wait,
    monitors.cut_off,
    monitor_paced,
    turns.between_turns,
    unarmed.unarmed,
    estimate,
)

RULES = RuleSet(
    rules=(doubting_a_guess(_RULES),),
    checks=(
        checks.marker,
        checks.prompt,
        checks.presence,
        checks.heartbeat,
        checks.slow_cadence,
        checks.fairies,
        checks.jobs,
        stagnation.findings,
        checks.context,
        checks.upkeep,
        checks.sight,
        monitors.findings,
    ),
    wake=next_wake,
    as_it_was=lambda seen, _: seen,
)
