"""An agent of the aspirations loop. `RUNNING` proves nothing: it stays after a death."""

from collections.abc import Callable

from msgspec.structs import replace

from console.judge import aspirations_notes, client, findings
from console.judge.aspirations_signs import (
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
from console.judge.case import Case, Rule, RuleSet, verdict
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
        mind = case.seen.mind
        return mind and rule(case, replace(mind, heartbeat=past(case, mind.heartbeat)))

    return ruled


def _file(mind: AspirationsState, name: str, text: str) -> Evidence:
    return Evidence(f"{mind.folder}/{name}", text)


def stop_stage(mind: AspirationsState) -> str:
    if mind.state == "RUNNING":
        return (
            "It is closing the goal in hand." if mind.stop.checkpoint else "A stop is asked for, and not yet noticed."
        )
    return "It is consolidating and writing its handoff." if mind.mode == "autonomous" else "It is tidying up."


def _process_gone(case: Case, mind: AspirationsState) -> bool:
    if case.run.client:
        return False
    return case.run.gone if mind.runner.life is None else mind.runner.life is Life.GONE


def _wind_down_began(case: Case, mind: AspirationsState) -> float | None:
    """When an idle agent's unfinished stop began."""
    target = None if is_april_release(case.seen) else mind.stop.target  # that release never deletes one
    if left := [at for at in (mind.stop.requested, target, mind.stop.checkpoint) if at]:
        return min(left)
    being_started = (mind.mode_at or 0) > (mind.state_at or 0) + 1 and not mind.loop_active
    consolidating = mind.mode == "autonomous" and not (being_started or mind.recovered)
    return mind.state_at if consolidating else None


def _still_winding_down(case: Case, mind: AspirationsState) -> bool:
    stop = mind.stop
    stepped = newest(case, mind.state_at, stop.requested, stop.target, stop.checkpoint, stop.allowed)
    touched = newest(case, stepped, mind.mode_at, mind.memory_at, mind.handoff_at, mind.diary, transcript_heard(case))
    if _process_gone(case, mind):
        return False
    return within(case, touched, QUIET_WIND_DOWN) and within(case, stepped, LONGEST_WIND_DOWN)


def not_running(case: Case, mind: AspirationsState) -> Verdict | None:
    if mind.state == "RUNNING":
        return None
    state = _file(mind, "agent-state", f"its state is {mind.state or 'not set'}")
    if mind.state not in ("IDLE", "") or (mind.state_at and not mind.state and mind.loop_active):
        summary = "Its agent-state is neither RUNNING nor IDLE."
        return verdict(State.UNKNOWN, Cause.NO_EVIDENCE, None, state, summary=summary)
    began = _wind_down_began(case, mind)
    if began and _still_winding_down(case, mind):
        return verdict(State.STOPPING, None, began, state, summary=stop_stage(mind))
    if mind.recovered and mind.recovered + HOUR > (mind.state_at or 0):  # or else it has run and stopped since
        notice = _file(mind, "recovery-notice", mind.recovery)
        advice = f"Type /start {case.seen.name} in Claude Code."
        return verdict(State.DEAD, Cause.RECOVERED, mind.recovered, notice, detail=mind.recovery, advice=advice)
    summary = f"It is idle, in {mind.mode or 'reader'} mode." if mind.state else "It has never been started here."
    return verdict(State.OFF, None, mind.state_at, summary=summary, detail=mind.stop.reason)


def _blocked_recovery(case: Case, mind: AspirationsState) -> str:
    blocks = mind.stop.requested and not is_april_release(case.seen)
    return "A stop request is blocking automatic recovery." if blocks else ""


def runner_gone(case: Case, mind: AspirationsState) -> Verdict | None:
    if not _process_gone(case, mind):
        return None
    last_record = case.run.session and case.run.session.last_at
    evidence = _file(mind, "runner-proc", f"pid {mind.runner.pid} is no longer the runner") if mind.runner.pid else None
    return verdict(
        State.DEAD,
        Cause.PROCESS_GONE,
        newest(case, last_write(case, mind), last_record),
        evidence or _file(mind, "agent-state", "it still says RUNNING"),
        summary="The runner's process is gone, and its state still says RUNNING.",
        detail=_blocked_recovery(case, mind),
        advice=restart_advice(case.seen),
        remedy=None,
    )


def runner_stopped(case: Case, mind: AspirationsState) -> Verdict | None:
    if not mind.runner.stopped:
        return client.client_stopped(case)
    evidence = _file(mind, "runner-proc", f"pid {mind.runner.pid} is stopped")
    return verdict(State.STUCK, Cause.CLIENT_STOPPED, None, evidence)


def needs_person(case: Case, mind: AspirationsState) -> Verdict | None:
    """An error that keeps coming, or that needs a person, stays the cause however long the silence after it."""
    turn = case.run.last_turn
    if turn is None or last_write(case, mind) > turn.last_at + MINUTE:
        return None
    failure = client.failing_turns(case) or client.failed_turn(case, case.run.wake)
    if failure is None or failure.state not in (State.BLOCKED, State.STUCK):
        return None
    return replace(failure, advice="Mend that in its terminal, then tell it to carry on.", remedy=Action.ATTACH)


def _stopping(case: Case, mind: AspirationsState) -> Verdict | None:
    """Asked only of a runner that is not known to be dead: a dead one never sees the request."""
    if not (requested := mind.stop.requested):
        return None
    evidence = _file(mind, STOP_REQUEST, "the request")
    if within(case, requested, LONGEST_GOAL + QUIET_WIND_DOWN):
        return verdict(State.STOPPING, None, requested, evidence, summary=stop_stage(mind))
    summary = f"A stop was asked for over {span(LONGEST_GOAL + QUIET_WIND_DOWN)} ago, and it has not stopped."
    return verdict(State.STUCK, Cause.NO_PROGRESS, requested, evidence, summary=summary)


def _sleep(case: Case, mind: AspirationsState) -> Wake | None:
    if mind.sleeper_until and within(case, mind.sleeper_until, case.limits.grace):  # sleeps overrun a little
        return Wake(WakeSource.SLEEP, mind.sleeper_until, reason=mind.back_off, slack=case.limits.grace)
    ticking = mind.sleep_job or mind.heartbeat is None or within(case, mind.heartbeat, 2 * MINUTE)
    if mind.blocked_until and ticking and within(case, mind.blocked_until, 0):
        return Wake(WakeSource.SLEEP, mind.blocked_until, reason=mind.back_off)
    return None


def asleep(case: Case, mind: AspirationsState) -> Verdict | None:
    if not (_sleep(case, mind) or (mind.sleep_job and not mind.sleeper_until)):
        return None
    doubt = "" if mind.sleeper_until or mind.sleep_job else "No sleeper process is named, and the slot can be stale."
    summary = f"It is sleeping ({mind.back_off})." if mind.back_off else "It is sleeping."
    return _stopping(case, mind) or verdict(State.SLEEPING, None, mind.diary, summary=summary, doubt=doubt)


def hung_compaction(case: Case, mind: AspirationsState) -> Verdict | None:
    stirring = within(case, mind.heartbeat, mind.thresholds.stale) or within(case, mind.diary, QUIET_DIARY)
    if not mind.compacting or within(case, mind.compacting, HUNG_COMPACTION) or stirring or excuse(case, mind):
        return None
    evidence = _file(mind, "compact-in-flight", "the compaction began when this was written")
    return verdict(
        State.STUCK, Cause.HUNG_COMPACTION, mind.compacting, evidence, advice=f"Restart it. {restart_advice(case.seen)}"
    )


def no_progress(case: Case, mind: AspirationsState) -> Verdict | None:
    wedge, diary = mind.thresholds.wedge, max(mind.diary or 0, mind.runner.started or 0)
    if not within(case, mind.heartbeat, mind.thresholds.stale) or within(case, diary, QUIET_DIARY):
        return None
    spins = [at for at in mind.blocks if at > diary]
    if len(spins) >= (SPINS_AT_WORK if at_work(case, mind) else SPINS) and not person_there(case, mind):
        summary = f"It has ended {len(spins)} turns with nothing in its diary; its context may be exhausted."
    elif mind.phase and mind.phase.open and not within(case, diary, wedge) and not excuse(case, mind):
        summary = f"Its heartbeat is fresh, and its diary is stuck in {mind.phase.name}."
    else:
        return None
    evidence = _file(mind, DIARY, "the diary, which has stopped")
    return verdict(State.STUCK, Cause.NO_PROGRESS, diary, evidence, summary=summary)


def crashed(case: Case, mind: AspirationsState) -> Verdict | None:
    """The marker says `context_exhaustion` for every API error, so it does not tell us which."""
    at = past(case, mind.crashed)
    if at is None or newest(case, last_write(case, mind), mind.memory_at, transcript_heard(case)) > at + 1:
        return None
    if failure := client.failed_turn(case, case.run.wake):
        return _with_restart_advice(case, failure)
    evidence = _file(mind, "crash-marker", "written when a turn of the runner failed")
    summary = "Its last turn ended in an API error or a full context, and it has done nothing since."
    deadman = mind.deadman and not is_april_release(case.seen) and within(case, at, DEADMAN_DELAY + case.limits.grace)
    if deadman or waits_on_task(case, mind):
        return verdict(State.LATE, Cause.API_ERROR, at, evidence, summary=summary)
    return verdict(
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


def silent(case: Case, mind: AspirationsState) -> Verdict | None:
    """A missing heartbeat is no evidence. It counts only beside a stale transcript, with no runner seen alive."""
    session = case.run.session
    stale_alone = session and session.last_at and not (mind.runner.life or case.run.client)
    last = mind.heartbeat or (stale_alone and session and session.last_at)
    if not last or within(case, last, mind.thresholds.stale) or signs_of_life(case, mind):
        return None
    evidence = _file(mind, "runner-heartbeat" if mind.heartbeat else "agent-state", "its last sign of life")
    detail = f"Its stop hook let the turn go ({mind.unguarded})." if mind.unguarded else _blocked_recovery(case, mind)
    doubt = "A long goal can be this quiet. Its terminal shows whether a turn is running."
    return verdict(
        State.DEAD, Cause.SILENT, last, evidence, detail=detail, advice=restart_advice(case.seen), doubt=doubt
    )


def turn_ended(case: Case, mind: AspirationsState) -> Verdict | None:
    """A working loop re-enters at once, so a turn that ends with nothing to wait for is a fault."""
    run, turn = case.run, case.run.last_turn
    waits = run.tasks or waits_on_task(case, mind)
    if turn is None or run.open_turn or waits or last_write(case, mind) > turn.last_at + MINUTE:
        return None
    if run.wake and DEADMAN_PROMPT in run.wake.prompt and not run.error:
        evidence = run.at(run.wake.offset, "the deadman was armed here")
        return client.between_turns(case) or verdict(State.LATE, Cause.NO_REENTRY, turn.last_at, evidence)
    if failure := client.failed_turn(case, run.wake):
        return _with_restart_advice(case, failure)
    if run.wake or not run.client or person_there(case, mind) or within(case, turn.last_at, case.limits.grace):
        return None
    summary = "A turn ended without re-entering the loop, and not even the deadman is armed."
    evidence = run.at(turn.offset, "the turn ended here")
    return verdict(
        State.DEAD,
        Cause.NO_REARM,
        turn.last_at,
        evidence,
        summary=summary,
        advice=restart_advice(case.seen),
        remedy=Action.ATTACH,
    )


def working(case: Case, mind: AspirationsState) -> Verdict | None:
    if sign := signs_of_life(case, mind):
        since = mind.goal_at or mind.runner.started or mind.state_at
        return _stopping(case, mind) or verdict(State.WORKING, None, since, summary=sign)
    return _stopping(case, mind) if within(case, mind.stop.requested, QUIET_WIND_DOWN) else None


def next_wake(case: Case) -> Wake | None:
    mind = case.seen.mind
    if mind is None or mind.state != "RUNNING" or runner_gone(case, mind):
        return None
    return _sleep(case, mind) or (None if case.run.open_turn else case.run.wake)


def _tasks(case: Case) -> tuple[Task, ...]:
    listed = case.seen.mind.tasks if case.seen.mind else ()
    return tuple(task for task in listed if not (task.expires and case.passed(task.expires)))


RULES = RuleSet(
    rules=(
        client.blind,
        _with_state(not_running),
        _with_state(runner_gone),
        _with_state(runner_stopped),
        client.over_budget,
        client.waiting_on_person,
        _with_state(needs_person),
        _with_state(crashed),
        _with_state(asleep),
        _with_state(hung_compaction),
        _with_state(no_progress),
        _with_state(silent),
        _with_state(turn_ended),
        _with_state(working),
    ),
    checks=(aspirations_notes.checks, findings.sight),
    wake=next_wake,
    as_it_was=lambda seen, _: None,  # its state files keep only the latest
    tasks=_tasks,
    events=aspirations_notes.events,
    handoff=aspirations_notes.handoff,
    sight=aspirations_notes.sight,
)
