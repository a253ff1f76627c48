"""An agent of the aspirations loop. `RUNNING` proves nothing: it stays after a death."""

from collections.abc import Callable

from msgspec.structs import replace

from console.judge.case import Case, Rule, RuleSet, make_verdict
from console.judge.findings import checks
from console.judge.kinds import aspirations_notes
from console.judge.kinds.aspirations_activity import (
    LONGEST_GOAL,
    QUIET_DIARY,
    at_work,
    excuse,
    is_april_release,
    last_write,
    newest,
    past,
    person_there,
    restart_advice,
    signs_of_life,
    transcript_heard,
    waits_on_task,
    within,
)
from console.judge.rules import claude_code
from console.model.aspirations import DEADMAN_PROMPT, DIARY, STOP_REQUEST, AspirationsState
from console.model.base import Evidence
from console.model.keys import Action
from console.model.session import Life, Task, Wake, WakeSource
from console.model.times import HOUR, MINUTE, span
from console.model.verdict import Cause, State, Verdict

HUNG_COMPACTION = HOUR
DEADMAN_DELAY = 10 * MINUTE
QUIET_WIND_DOWN = 2 * HOUR  # a consolidation has been seen to take 65 minutes
LONGEST_WIND_DOWN = 12 * HOUR  # other sessions go on writing some of its files
# Turn-ends with the diary unchanged: the project pauses at the first figure and stops at the second.
SPINS, SPINS_AT_WORK = 4, 10


def _with_state(rule: Callable[[Case, AspirationsState], Verdict | None]) -> Rule:
    def ruled(case: Case) -> Verdict | None:
        aspirations = case.seen.aspirations
        return aspirations and rule(case, replace(aspirations, heartbeat=past(case, aspirations.heartbeat)))

    return ruled


def _file(aspirations: AspirationsState, name: str, text: str) -> Evidence:
    return Evidence(f"{aspirations.folder}/{name}", text)


def stop_stage(aspirations: AspirationsState) -> str:
    if aspirations.state == "RUNNING":
        return (
            "It is closing the goal in hand."
            if aspirations.stop.checkpoint
            else "A stop is asked for, and not yet noticed."
        )
    return "It is consolidating and writing its handoff." if aspirations.mode == "autonomous" else "It is tidying up."


def _process_gone(case: Case, aspirations: AspirationsState) -> bool:
    if case.run.client:
        return False
    return case.run.gone if aspirations.runner.life is None else aspirations.runner.life is Life.GONE


def _wind_down_began(case: Case, aspirations: AspirationsState) -> float | None:
    """When an idle agent's unfinished stop began."""
    target = None if is_april_release(case.seen) else aspirations.stop.target  # that release never deletes one
    if left := [at for at in (aspirations.stop.requested, target, aspirations.stop.checkpoint) if at]:
        return min(left)
    being_started = (aspirations.mode_at or 0) > (aspirations.state_at or 0) + 1 and not aspirations.loop_active
    consolidating = aspirations.mode == "autonomous" and not (being_started or aspirations.recovered)
    return aspirations.state_at if consolidating else None


def _still_winding_down(case: Case, aspirations: AspirationsState) -> bool:
    stop = aspirations.stop
    stepped = newest(case, aspirations.state_at, stop.requested, stop.target, stop.checkpoint, stop.allowed)
    touched = newest(
        case,
        stepped,
        aspirations.mode_at,
        aspirations.memory_at,
        aspirations.handoff_at,
        aspirations.diary,
        transcript_heard(case),
    )
    if _process_gone(case, aspirations):
        return False
    return within(case, touched, QUIET_WIND_DOWN) and within(case, stepped, LONGEST_WIND_DOWN)


def not_running(case: Case, aspirations: AspirationsState) -> Verdict | None:
    if aspirations.state == "RUNNING":
        return None
    state = _file(aspirations, "agent-state", f"its state is {aspirations.state or 'not set'}")
    if aspirations.state not in ("IDLE", "") or (
        aspirations.state_at and not aspirations.state and aspirations.loop_active
    ):
        summary = "Its agent-state is neither RUNNING nor IDLE."
        return make_verdict(State.UNKNOWN, Cause.NO_EVIDENCE, None, state, summary=summary)
    began = _wind_down_began(case, aspirations)
    if began and _still_winding_down(case, aspirations):
        return make_verdict(State.STOPPING, None, began, state, summary=stop_stage(aspirations))
    if aspirations.recovered and aspirations.recovered + HOUR > (
        aspirations.state_at or 0
    ):  # or else it has run and stopped since
        notice = _file(aspirations, "recovery-notice", aspirations.recovery)
        advice = f"Type /start {case.seen.name} in Claude Code."
        return make_verdict(
            State.DEAD, Cause.RECOVERED, aspirations.recovered, notice, detail=aspirations.recovery, advice=advice
        )
    summary = (
        f"It is idle, in {aspirations.mode or 'reader'} mode."
        if aspirations.state
        else "It has never been started here."
    )
    return make_verdict(State.OFF, None, aspirations.state_at, summary=summary, detail=aspirations.stop.reason)


def _blocked_recovery(case: Case, aspirations: AspirationsState) -> str:
    blocks = aspirations.stop.requested and not is_april_release(case.seen)
    return "A stop request is blocking automatic recovery." if blocks else ""


def runner_gone(case: Case, aspirations: AspirationsState) -> Verdict | None:
    if not _process_gone(case, aspirations):
        return None
    last_record = case.run.session and case.run.session.last_at
    evidence = (
        _file(aspirations, "runner-proc", f"pid {aspirations.runner.pid} is no longer the runner")
        if aspirations.runner.pid
        else None
    )
    return make_verdict(
        State.DEAD,
        Cause.PROCESS_GONE,
        newest(case, last_write(case, aspirations), last_record),
        evidence or _file(aspirations, "agent-state", "it still says RUNNING"),
        summary="The runner's process is gone, and its state still says RUNNING.",
        detail=_blocked_recovery(case, aspirations),
        advice=restart_advice(case.seen),
        remedy=None,
    )


def runner_stopped(case: Case, aspirations: AspirationsState) -> Verdict | None:
    if not aspirations.runner.stopped:
        return claude_code.client_stopped(case)
    evidence = _file(aspirations, "runner-proc", f"pid {aspirations.runner.pid} is stopped")
    return make_verdict(State.STUCK, Cause.CLIENT_STOPPED, None, evidence)


def needs_person(case: Case, aspirations: AspirationsState) -> Verdict | None:
    """An error that keeps coming, or that needs a person, stays the cause however long the silence after it."""
    turn = case.run.last_turn
    if turn is None or last_write(case, aspirations) > turn.last_at + MINUTE:
        return None
    failure = claude_code.failing_turns(case) or claude_code.failed_turn(case, case.run.wake)
    if failure is None or failure.state not in (State.BLOCKED, State.STUCK):
        return None
    return replace(failure, advice="Mend that in its terminal, then tell it to carry on.", remedy=Action.ATTACH)


def _stopping(case: Case, aspirations: AspirationsState) -> Verdict | None:
    """Asked only of a runner that is not known to be dead: a dead one never sees the request."""
    if not (requested := aspirations.stop.requested):
        return None
    evidence = _file(aspirations, STOP_REQUEST, "the request")
    if within(case, requested, LONGEST_GOAL + QUIET_WIND_DOWN):
        return make_verdict(State.STOPPING, None, requested, evidence, summary=stop_stage(aspirations))
    summary = f"A stop was asked for over {span(LONGEST_GOAL + QUIET_WIND_DOWN)} ago, and it has not stopped."
    return make_verdict(State.STUCK, Cause.NO_PROGRESS, requested, evidence, summary=summary)


def _sleep(case: Case, aspirations: AspirationsState) -> Wake | None:
    if aspirations.sleeper_until and within(
        case, aspirations.sleeper_until, case.limits.grace
    ):  # sleeps overrun a little
        return Wake(WakeSource.SLEEP, aspirations.sleeper_until, reason=aspirations.back_off, slack=case.limits.grace)
    ticking = aspirations.sleep_job or aspirations.heartbeat is None or within(case, aspirations.heartbeat, 2 * MINUTE)
    if aspirations.blocked_until and ticking and within(case, aspirations.blocked_until, 0):
        return Wake(WakeSource.SLEEP, aspirations.blocked_until, reason=aspirations.back_off)
    return None


def asleep(case: Case, aspirations: AspirationsState) -> Verdict | None:
    if not (_sleep(case, aspirations) or (aspirations.sleep_job and not aspirations.sleeper_until)):
        return None
    doubt = (
        ""
        if aspirations.sleeper_until or aspirations.sleep_job
        else "No sleeper process is named, and the slot can be stale."
    )
    summary = f"It is sleeping ({aspirations.back_off})." if aspirations.back_off else "It is sleeping."
    return _stopping(case, aspirations) or make_verdict(
        State.SLEEPING, None, aspirations.diary, summary=summary, doubt=doubt
    )


def hung_compaction(case: Case, aspirations: AspirationsState) -> Verdict | None:
    stirring = within(case, aspirations.heartbeat, aspirations.thresholds.stale) or within(
        case, aspirations.diary, QUIET_DIARY
    )
    if (
        not aspirations.compacting
        or within(case, aspirations.compacting, HUNG_COMPACTION)
        or stirring
        or excuse(case, aspirations)
    ):
        return None
    evidence = _file(aspirations, "compact-in-flight", "the compaction began when this was written")
    return make_verdict(
        State.STUCK,
        Cause.HUNG_COMPACTION,
        aspirations.compacting,
        evidence,
        advice=f"Restart it. {restart_advice(case.seen)}",
    )


def no_progress(case: Case, aspirations: AspirationsState) -> Verdict | None:
    wedge, diary = aspirations.thresholds.wedge, max(aspirations.diary or 0, aspirations.runner.started or 0)
    if not within(case, aspirations.heartbeat, aspirations.thresholds.stale) or within(case, diary, QUIET_DIARY):
        return None
    spins = [at for at in aspirations.blocks if at > diary]
    if len(spins) >= (SPINS_AT_WORK if at_work(case, aspirations) else SPINS) and not person_there(case, aspirations):
        summary = f"It has ended {len(spins)} turns with nothing in its diary; its context may be exhausted."
    elif (
        aspirations.phase
        and aspirations.phase.open
        and not within(case, diary, wedge)
        and not excuse(case, aspirations)
    ):
        summary = f"Its heartbeat is fresh, and its diary is stuck in {aspirations.phase.name}."
    else:
        return None
    evidence = _file(aspirations, DIARY, "the diary, which has stopped")
    return make_verdict(State.STUCK, Cause.NO_PROGRESS, diary, evidence, summary=summary)


def crashed(case: Case, aspirations: AspirationsState) -> Verdict | None:
    """The marker says `context_exhaustion` for every API error, so it does not tell us which."""
    at = past(case, aspirations.crashed)
    if (
        at is None
        or newest(case, last_write(case, aspirations), aspirations.memory_at, transcript_heard(case)) > at + 1
    ):
        return None
    if failure := claude_code.failed_turn(case, case.run.wake):
        return _with_restart_advice(case, failure)
    evidence = _file(aspirations, "crash-marker", "written when a turn of the runner failed")
    summary = "Its last turn ended in an API error or a full context, and it has done nothing since."
    deadman = (
        aspirations.deadman and not is_april_release(case.seen) and within(case, at, DEADMAN_DELAY + case.limits.grace)
    )
    if deadman or waits_on_task(case, aspirations):
        return make_verdict(State.LATE, Cause.API_ERROR, at, evidence, summary=summary)
    return make_verdict(
        State.DEAD,
        Cause.API_ERROR,
        at,
        evidence,
        summary=summary,
        advice=restart_advice(case.seen),
        remedy=Action.ATTACH,
        doubt="Its transcript does not show the error from here. Its terminal does.",
    )


def _with_restart_advice(case: Case, failure: Verdict) -> Verdict:
    if failure.state is not State.DEAD:
        return failure
    return replace(failure, advice=restart_advice(case.seen), remedy=Action.ATTACH)


def silent(case: Case, aspirations: AspirationsState) -> Verdict | None:
    """A missing heartbeat is no evidence. It counts only beside a stale transcript, with no runner seen alive."""
    session = case.run.session
    stale_alone = session and session.last_at and not (aspirations.runner.life or case.run.client)
    last = aspirations.heartbeat or (stale_alone and session and session.last_at)
    if not last or within(case, last, aspirations.thresholds.stale) or signs_of_life(case, aspirations):
        return None
    evidence = _file(
        aspirations, "runner-heartbeat" if aspirations.heartbeat else "agent-state", "its last sign of life"
    )
    detail = (
        f"Its stop hook let the turn go ({aspirations.unguarded})."
        if aspirations.unguarded
        else _blocked_recovery(case, aspirations)
    )
    doubt = "A long goal can be this quiet. Its terminal shows whether a turn is running."
    return make_verdict(
        State.DEAD, Cause.SILENT, last, evidence, detail=detail, advice=restart_advice(case.seen), doubt=doubt
    )


def turn_ended(case: Case, aspirations: AspirationsState) -> Verdict | None:
    """A working loop re-enters at once, so a turn that ends with nothing to wait for is a fault."""
    run, turn = case.run, case.run.last_turn
    waits = run.tasks or waits_on_task(case, aspirations)
    if turn is None or run.open_turn or waits or last_write(case, aspirations) > turn.last_at + MINUTE:
        return None
    if run.wake and DEADMAN_PROMPT in run.wake.prompt and not run.error:
        evidence = run.at(run.wake.offset, "the deadman was armed here")
        return claude_code.between_turns(case) or make_verdict(State.LATE, Cause.NO_REENTRY, turn.last_at, evidence)
    if failure := claude_code.failed_turn(case, run.wake):
        return _with_restart_advice(case, failure)
    if run.wake or not run.client or person_there(case, aspirations) or within(case, turn.last_at, case.limits.grace):
        return None
    summary = "A turn ended without re-entering the loop, and not even the deadman is armed."
    evidence = run.at(turn.offset, "the turn ended here")
    return make_verdict(
        State.DEAD,
        Cause.NO_REARM,
        turn.last_at,
        evidence,
        summary=summary,
        advice=restart_advice(case.seen),
        remedy=Action.ATTACH,
    )


def working(case: Case, aspirations: AspirationsState) -> Verdict | None:
    if sign := signs_of_life(case, aspirations):
        since = aspirations.goal_at or aspirations.runner.started or aspirations.state_at
        return _stopping(case, aspirations) or make_verdict(State.WORKING, None, since, summary=sign)
    return _stopping(case, aspirations) if within(case, aspirations.stop.requested, QUIET_WIND_DOWN) else None


def next_wake(case: Case) -> Wake | None:
    aspirations = case.seen.aspirations
    if aspirations is None or aspirations.state != "RUNNING" or runner_gone(case, aspirations):
        return None
    return _sleep(case, aspirations) or (None if case.run.open_turn else case.run.wake)


def _tasks(case: Case) -> tuple[Task, ...]:
    listed = case.seen.aspirations.tasks if case.seen.aspirations else ()
    return tuple(task for task in listed if not (task.expires and case.passed(task.expires)))


RULES = RuleSet(
    rules=(
        claude_code.blind,
        _with_state(not_running),
        _with_state(runner_gone),
        _with_state(runner_stopped),
        claude_code.over_budget,
        claude_code.waiting_on_person,
        _with_state(needs_person),
        _with_state(crashed),
        _with_state(asleep),
        _with_state(hung_compaction),
        _with_state(no_progress),
        _with_state(silent),
        _with_state(turn_ended),
        _with_state(working),
    ),
    checks=(aspirations_notes.checks, checks.sight),
    wake=next_wake,
    as_it_was=lambda seen, _: None,  # its state files keep only the latest
    tasks=_tasks,
    events=aspirations_notes.events,
    handoff=aspirations_notes.handoff,
    sight=aspirations_notes.sight,
)
