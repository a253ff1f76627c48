"""An agent of the aspirations loop. `RUNNING` proves nothing: it stays after a death."""

from collections.abc import Callable

from msgspec.structs import replace

from console.judge import reach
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
    person_there,
    restart_advice,
    signs_of_life,
    transcript_heard,
    unless_future,
    waits_on_task,
    within,
)
from console.judge.rules import blindness, errors, process, runaway, turns
from console.model.aspirations import DEADMAN_PROMPT, DIARY, STOP_REQUEST, AspirationsState
from console.model.base import Evidence
from console.model.keys import Action
from console.model.session import Life, Task, Wake, WakeSource
from console.model.status import AgentStatus, TurnState
from console.model.times import HOUR, MINUTE, span
from console.model.verdict import Cause, State, Verdict

HUNG_COMPACTION = HOUR
DEADMAN_DELAY = 10 * MINUTE
QUIET_WIND_DOWN = 2 * HOUR  # a consolidation has been seen to take 65 minutes
LONGEST_WIND_DOWN = 12 * HOUR  # other sessions go on writing some of its files
# Turn-ends with the diary unchanged: the project pauses at the first figure and stops at the second.
SPINS = 4
SPINS_AT_WORK = 10


def _with_state(rule: Callable[[Case, AspirationsState], Verdict | None]) -> Rule:
    def ruled(case: Case) -> Verdict | None:
        files = case.seen.aspirations
        return files and rule(case, replace(files, heartbeat=unless_future(case, files.heartbeat)))

    return ruled


def _file(files: AspirationsState, name: str, text: str) -> Evidence:
    return Evidence(f"{files.folder}/{name}", text)


def stop_stage(files: AspirationsState) -> str:
    if files.state == "RUNNING":
        return (
            "It is closing the goal in hand." if files.stop.checkpoint else "A stop is asked for, and not yet noticed."
        )
    return "It is consolidating and writing its handoff." if files.mode == "autonomous" else "It is tidying up."


def _process_gone(case: Case, files: AspirationsState) -> bool:
    if case.loop.client:
        return False
    return case.loop.gone if files.runner.life is None else files.runner.life is Life.GONE


def _wind_down_began(case: Case, files: AspirationsState) -> float | None:
    """When an idle agent's unfinished stop began."""
    target = None if is_april_release(case.seen) else files.stop.target  # that release never deletes one
    if left := [at for at in (files.stop.requested, target, files.stop.checkpoint) if at]:
        return min(left)
    being_started = (files.mode_at or 0) > (files.state_at or 0) + 1 and not files.loop_active
    consolidating = files.mode == "autonomous" and not (being_started or files.recovered)
    return files.state_at if consolidating else None


def _still_winding_down(case: Case, files: AspirationsState) -> bool:
    stop = files.stop
    stepped = newest(case, files.state_at, stop.requested, stop.target, stop.checkpoint, stop.allowed)
    touched = newest(
        case, stepped, files.mode_at, files.memory_at, files.handoff_at, files.diary, transcript_heard(case)
    )
    if _process_gone(case, files):
        return False
    return within(case, touched, QUIET_WIND_DOWN) and within(case, stepped, LONGEST_WIND_DOWN)


def _has_a_strange_state(files: AspirationsState) -> bool:
    if files.state:
        return files.state not in ("RUNNING", "IDLE")
    return bool(files.state_at and files.loop_active)  # the file is there, and empty


def not_running(case: Case, files: AspirationsState) -> Verdict | None:
    if files.state == "RUNNING":
        return None
    state = _file(files, "agent-state", f"its state is {files.state or 'not set'}")
    if _has_a_strange_state(files):
        summary = "Its agent-state is neither RUNNING nor IDLE."
        return make_verdict(State.UNKNOWN, Cause.NO_EVIDENCE, None, state, summary=summary)
    began = _wind_down_began(case, files)
    if began and _still_winding_down(case, files):
        return make_verdict(State.STOPPING, None, began, state, summary=stop_stage(files))
    if files.recovered and files.recovered + HOUR > (files.state_at or 0):  # or else it has run and stopped since
        notice = _file(files, "recovery-notice", files.recovery)
        advice = restart_advice(case.seen)
        return make_verdict(
            State.DEAD,
            Cause.RECOVERED,
            files.recovered,
            notice,
            detail=files.recovery,
            advice=advice,
            remedy=Action.REVIVE,
        )
    summary = f"It is idle, in {files.mode or 'reader'} mode." if files.state else "It has never been started here."
    return make_verdict(State.OFF, None, files.state_at, summary=summary, detail=files.stop.reason)


def _blocked_recovery(case: Case, files: AspirationsState) -> str:
    blocks = files.stop.requested and not is_april_release(case.seen)
    return "A stop request is blocking automatic recovery." if blocks else ""


def runner_gone(case: Case, files: AspirationsState) -> Verdict | None:
    if not _process_gone(case, files):
        return None
    last_record = case.loop.session and case.loop.session.last_at
    evidence = (
        _file(files, "runner-proc", f"pid {files.runner.pid} is no longer the runner") if files.runner.pid else None
    )
    return make_verdict(
        State.DEAD,
        Cause.PROCESS_GONE,
        newest(case, last_write(case, files), last_record),
        evidence or _file(files, "agent-state", "it still says RUNNING"),
        summary="The runner's process is gone, and its state still says RUNNING.",
        detail=_blocked_recovery(case, files),
        advice=restart_advice(case.seen),
    )


def runner_stopped(case: Case, files: AspirationsState) -> Verdict | None:
    if not files.runner.stopped:
        return process.client_stopped(case)
    evidence = _file(files, "runner-proc", f"pid {files.runner.pid} is stopped")
    return make_verdict(State.STUCK, Cause.CLIENT_STOPPED, None, evidence)


def needs_person(case: Case, files: AspirationsState) -> Verdict | None:
    """An error that keeps coming, or that needs a person, stays the cause however long the silence after it."""
    turn = case.loop.last_turn
    if turn is None or last_write(case, files) > turn.last_at + MINUTE:
        return None
    failure = errors.failing_turns(case) or errors.failed_turn(case, case.loop.wake)
    if failure is None or failure.state not in (State.BLOCKED, State.STUCK):
        return None
    return replace(failure, advice="Mend that in its terminal, then tell it to carry on.", remedy=Action.ATTACH)


def _stopping(case: Case, files: AspirationsState) -> Verdict | None:
    """Asked only of a runner that is not known to be dead: a dead one never sees the request."""
    if not (requested := files.stop.requested):
        return None
    evidence = _file(files, STOP_REQUEST, "the request")
    if within(case, requested, LONGEST_GOAL + QUIET_WIND_DOWN):
        return make_verdict(State.STOPPING, None, requested, evidence, summary=stop_stage(files))
    summary = f"A stop was asked for over {span(LONGEST_GOAL + QUIET_WIND_DOWN)} ago, and it has not stopped."
    return make_verdict(State.STUCK, Cause.NO_PROGRESS, requested, evidence, summary=summary)


def _sleep(case: Case, files: AspirationsState) -> Wake | None:
    if files.sleeper_until and within(case, files.sleeper_until, case.limits.grace):  # sleeps overrun a little
        return Wake(WakeSource.SLEEP, files.sleeper_until, reason=files.back_off, slack=case.limits.grace)
    ticking = files.sleep_job or files.heartbeat is None or within(case, files.heartbeat, 2 * MINUTE)
    if files.blocked_until and ticking and within(case, files.blocked_until, 0):
        return Wake(WakeSource.SLEEP, files.blocked_until, reason=files.back_off)
    return None


def asleep(case: Case, files: AspirationsState) -> Verdict | None:
    if not (_sleep(case, files) or (files.sleep_job and not files.sleeper_until)):
        return None
    doubt = "" if files.sleeper_until or files.sleep_job else "No sleeper process is named, and the slot can be stale."
    summary = f"It is sleeping ({files.back_off})." if files.back_off else "It is sleeping."
    return _stopping(case, files) or make_verdict(State.SLEEPING, None, files.diary, summary=summary, doubt=doubt)


def hung_compaction(case: Case, files: AspirationsState) -> Verdict | None:
    stirring = within(case, files.heartbeat, files.thresholds.stale) or within(case, files.diary, QUIET_DIARY)
    if not files.compacting or within(case, files.compacting, HUNG_COMPACTION) or stirring or excuse(case, files):
        return None
    evidence = _file(files, "compact-in-flight", "the compaction began when this was written")
    return make_verdict(
        State.STUCK,
        Cause.HUNG_COMPACTION,
        files.compacting,
        evidence,
        advice=f"End its client. {restart_advice(case.seen)}",
    )


def no_progress(case: Case, files: AspirationsState) -> Verdict | None:
    wedge = files.thresholds.wedge
    diary = max(files.diary or 0, files.runner.started or 0)
    if not within(case, files.heartbeat, files.thresholds.stale) or within(case, diary, QUIET_DIARY):
        return None
    spins = [at for at in files.blocks if at > diary]
    if len(spins) >= (SPINS_AT_WORK if at_work(case, files) else SPINS) and not person_there(case, files):
        summary = f"It has ended {len(spins)} turns with nothing in its diary; its context may be exhausted."
    elif files.phase and files.phase.open and not within(case, diary, wedge) and not excuse(case, files):
        summary = f"Its heartbeat is fresh, and its diary is stuck in {files.phase.name}."
    else:
        return None
    evidence = _file(files, DIARY, "the diary, which has stopped")
    return make_verdict(State.STUCK, Cause.NO_PROGRESS, diary, evidence, summary=summary)


def crashed(case: Case, files: AspirationsState) -> Verdict | None:
    """The marker says `context_exhaustion` for every API error, so it does not tell us which."""
    at = unless_future(case, files.crashed)
    if at is None or newest(case, last_write(case, files), files.memory_at, transcript_heard(case)) > at + 1:
        return None
    if failure := errors.failed_turn(case, case.loop.wake):
        return _with_restart_advice(case, failure)
    evidence = _file(files, "crash-marker", "written when a turn of the runner failed")
    summary = "Its last turn ended in an API error or a full context, and it has done nothing since."
    deadman = files.deadman and not is_april_release(case.seen) and within(case, at, DEADMAN_DELAY + case.limits.grace)
    if deadman or waits_on_task(case, files):
        return make_verdict(State.LATE, Cause.API_ERROR, at, evidence, summary=summary)
    return make_verdict(
        State.DEAD,
        Cause.API_ERROR,
        at,
        evidence,
        summary=summary,
        advice=restart_advice(case.seen),
        doubt="Its transcript does not show the error from here. Its terminal does.",
    )


def _with_restart_advice(case: Case, failure: Verdict) -> Verdict:
    if failure.state is not State.DEAD:
        return failure
    return replace(failure, advice=restart_advice(case.seen), remedy=Action.REVIVE)


def silent(case: Case, files: AspirationsState) -> Verdict | None:
    """A missing heartbeat is no evidence. It counts only beside a stale transcript, with no runner seen alive."""
    session = case.loop.session
    stale_alone = session and session.last_at and not (files.runner.life or case.loop.client)
    last = files.heartbeat or (stale_alone and session and session.last_at)
    if not last or within(case, last, files.thresholds.stale) or signs_of_life(case, files):
        return None
    evidence = _file(files, "runner-heartbeat" if files.heartbeat else "agent-state", "its last sign of life")
    detail = (
        f"Its stop hook let the turn go ({files.unguarded})." if files.unguarded else _blocked_recovery(case, files)
    )
    doubt = "A long goal can be this quiet. Its terminal shows whether a turn is running."
    return make_verdict(
        State.DEAD,
        Cause.SILENT,
        last,
        evidence,
        detail=detail,
        advice=restart_advice(case.seen),
        remedy=Action.REVIVE,
        doubt=doubt,
    )


def _has_nothing_in_hand(case: Case, files: AspirationsState) -> bool:
    if case.loop.open_turn or case.loop.tasks or waits_on_task(case, files):
        return False
    return last_write(case, files) <= case.loop.last_turn_at + MINUTE


def turn_ended(case: Case, files: AspirationsState) -> Verdict | None:
    """A working loop re-enters at once, so a turn that ends with nothing to wait for is a fault."""
    loop = case.loop
    turn = loop.last_turn
    if turn is None or not _has_nothing_in_hand(case, files):
        return None
    if loop.wake and DEADMAN_PROMPT in loop.wake.prompt and not loop.error:
        evidence = loop.at(loop.wake.offset, "the deadman was armed here")
        return turns.between_turns(case) or make_verdict(State.LATE, Cause.NO_REENTRY, turn.last_at, evidence)
    if failure := errors.failed_turn(case, loop.wake):
        return _with_restart_advice(case, failure)
    if loop.wake or not loop.client or person_there(case, files) or within(case, turn.last_at, case.limits.grace):
        return None
    summary = "A turn ended without re-entering the loop, and not even the deadman is armed."
    evidence = loop.at(turn.offset, "the turn ended here")
    return make_verdict(
        State.DEAD,
        Cause.NO_REARM,
        turn.last_at,
        evidence,
        summary=summary,
        advice=restart_advice(case.seen),
    )


def working(case: Case, files: AspirationsState) -> Verdict | None:
    if sign := signs_of_life(case, files):
        since = files.goal_at or files.runner.started or files.state_at
        return _stopping(case, files) or make_verdict(State.WORKING, None, since, summary=sign)
    return _stopping(case, files) if within(case, files.stop.requested, QUIET_WIND_DOWN) else None


def next_wake(case: Case) -> Wake | None:
    files = case.seen.aspirations
    if files is None or files.state != "RUNNING" or runner_gone(case, files):
        return None
    return _sleep(case, files) or (None if case.loop.open_turn else case.loop.wake)


def _tasks(case: Case) -> tuple[Task, ...]:
    listed = case.seen.aspirations.tasks if case.seen.aspirations else ()
    return tuple(task for task in listed if not (task.expires and case.passed(task.expires)))


def _out_of_reach(status: AgentStatus) -> tuple[Action, ...]:
    """A mailbox cannot carry the commands that restart it."""
    actions = reach.out_of_reach(status)
    has_a_pane = status.seen.reach is None or status.seen.reach.pane
    has_a_client = status.client is not None or status.turn is TurnState.GONE
    if (has_a_pane and has_a_client) or Action.REVIVE in actions:
        return actions
    return (*actions, Action.REVIVE)


RULES = RuleSet(
    rules=(
        blindness.blind,
        _with_state(not_running),
        _with_state(runner_gone),
        _with_state(runner_stopped),
        runaway.over_budget,
        process.waiting_on_person,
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
    out_of_reach=_out_of_reach,
)
