"""An agent of the aspirations loop. `RUNNING` proves nothing: it stays after a death."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from console.judge import client, findings
from console.judge.case import Case, Rule, RuleSet, verdict
from console.model.aspirations import DEADMAN_PROMPT, STOP_REQUEST, AspirationsState
from console.model.base import Evidence
from console.model.keys import Action
from console.model.session import Life, Wake, WakeSource
from console.model.text import count
from console.model.times import HOUR, MINUTE
from console.model.verdict import Cause, Code, Finding, State, Verdict

QUIET_DIARY = 15 * MINUTE
LONGEST_GOAL = 4 * HOUR
HUNG_COMPACTION = HOUR
RECENT_BLOCK = 5 * MINUTE
SPINS = (4, 10)  # turn-ends with the diary unchanged: the project pauses at the first figure and stops at the second
SETTLING = 2 * MINUTE  # several desyncs hold briefly in a normal start or stop


def _of_mind(rule: Callable[[Case, AspirationsState], Verdict | None]) -> Rule:
    def ruled(case: Case) -> Verdict | None:
        mind = case.seen.mind
        return mind and rule(case, replace(mind, heartbeat=_past(case, mind.heartbeat)))

    return ruled


def _past(case: Case, at: float | None) -> float | None:
    """A time in the future is no sign of life."""
    return at if at and case.passed(at - findings.SKEW) else None


def _file(mind: AspirationsState, name: str, text: str) -> Evidence:
    return Evidence(f"{mind.folder}/{name}", text)


def _within(case: Case, at: float | None, seconds: float) -> bool:
    return bool(at and not case.lapsed(at + seconds))


def _recover(case: Case) -> str:
    return f"Type /start {case.seen.name} --recover in Claude Code."


def _at_work(case: Case, mind: AspirationsState) -> str:
    """Work that the project itself accepts as a reason for silence."""
    if _within(case, mind.executing, LONGEST_GOAL):
        return "A goal is executing."
    waits = any(task.expires is None or not case.passed(task.expires) for task in mind.tasks)
    return "It is waiting on a job or a sub-agent." if waits else ""


def _excuse(case: Case, mind: AspirationsState) -> str:
    """A live runner process is no excuse: it may be sitting at its prompt. Nor is a run of API errors."""
    session, turn = case.run.session, case.run.open_turn
    heard = max(_past(case, at) or 0 for at in (session and session.replied_at, turn and turn.last_at))
    return _at_work(case, mind) or (
        "Its transcript is active." if _within(case, heard, mind.thresholds.fresh_reply) else ""
    )


def _person_there(case: Case, mind: AspirationsState) -> bool:
    return _within(case, case.run.session and case.run.session.human_at, mind.thresholds.fresh_reply)


def stop_stage(mind: AspirationsState) -> str:
    if mind.state == "RUNNING":
        return (
            "It is closing the goal in hand." if mind.stop.checkpoint else "A stop is asked for, and not yet noticed."
        )
    return "It is consolidating and writing its handoff." if mind.mode == "autonomous" else "It is tidying up."


def not_running(case: Case, mind: AspirationsState) -> Verdict | None:
    if mind.state == "RUNNING":
        return None
    state = _file(mind, "agent-state", f"its state is {mind.state or 'not set'}")
    if mind.state not in ("IDLE", "") or (mind.state_at and not mind.state and mind.loop_active):
        return verdict(
            State.UNKNOWN, Cause.NO_EVIDENCE, None, state, summary="Its agent-state is neither RUNNING nor IDLE."
        )
    if left := [at for at in (mind.stop.requested, mind.stop.target, mind.stop.checkpoint) if at]:
        return verdict(State.STOPPING, None, min(left), state, summary=stop_stage(mind))
    if mind.recovered:
        notice = _file(mind, "recovery-notice", mind.recovery)
        advice = f"Type /start {case.seen.name} in Claude Code."
        return verdict(State.DEAD, Cause.RECOVERED, mind.recovered, notice, detail=mind.recovery, advice=advice)
    summary = f"It is idle, in {mind.mode or 'reader'} mode." if mind.state else "It has never been started here."
    return verdict(State.OFF, None, mind.state_at, summary=summary, detail=mind.stop.reason)


def runner_gone(case: Case, mind: AspirationsState) -> Verdict | None:
    if (mind.runner.life is not Life.GONE and not (mind.runner.life is None and case.run.gone)) or case.run.client:
        return None
    signs = (mind.heartbeat, mind.diary, mind.runner.started, case.run.session and case.run.session.last_at)
    evidence = _file(mind, "runner-proc", f"pid {mind.runner.pid} is no longer the runner") if mind.runner.pid else None
    return verdict(
        State.DEAD,
        Cause.PROCESS_GONE,
        max(at or 0 for at in signs),
        evidence or _file(mind, "agent-state", "it still says RUNNING"),
        summary="The runner's process is gone, and its state still says RUNNING.",
        detail="A stop request is blocking automatic recovery." if mind.stop.requested else "",
        advice=_recover(case),
        remedy=None,
    )


def stop_requested(case: Case, mind: AspirationsState) -> Verdict | None:
    if not mind.stop.requested:
        return None
    return verdict(
        State.STOPPING, None, mind.stop.requested, _file(mind, STOP_REQUEST, "the request"), summary=stop_stage(mind)
    )


def _sleep(case: Case, mind: AspirationsState) -> Wake | None:
    if mind.sleeper_until and _within(case, mind.sleeper_until, case.limits.grace):  # sleeps overrun a little
        return Wake(WakeSource.SLEEP, mind.sleeper_until, reason=mind.back_off, slack=case.limits.grace)
    ticking = mind.sleep_job or mind.heartbeat is None or _within(case, mind.heartbeat, 2 * MINUTE)
    if mind.blocked_until and ticking and _within(case, mind.blocked_until, 0):
        return Wake(WakeSource.SLEEP, mind.blocked_until, reason=mind.back_off)
    return None


def asleep(case: Case, mind: AspirationsState) -> Verdict | None:
    if not (_sleep(case, mind) or (mind.sleep_job and not mind.sleeper_until)):
        return None
    doubt = "" if mind.sleeper_until or mind.sleep_job else "No sleeper process is named, and the slot can be stale."
    summary = f"It is sleeping{mind.back_off and f' ({mind.back_off})'}."
    return verdict(State.SLEEPING, None, mind.diary, summary=summary, doubt=doubt)


def hung_compaction(case: Case, mind: AspirationsState) -> Verdict | None:
    stirring = _within(case, mind.heartbeat, mind.thresholds.stale) or _within(case, mind.diary, QUIET_DIARY)
    if not mind.compacting or _within(case, mind.compacting, HUNG_COMPACTION) or stirring or _excuse(case, mind):
        return None
    evidence = _file(mind, "compact-in-flight", "the compaction began when this was written")
    return verdict(
        State.STUCK, Cause.HUNG_COMPACTION, mind.compacting, evidence, advice=f"Restart it. {_recover(case)}"
    )


def no_progress(case: Case, mind: AspirationsState) -> Verdict | None:
    wedge, diary = mind.thresholds.wedge, max(mind.diary or 0, mind.runner.started or 0)
    if not _within(case, mind.heartbeat, mind.thresholds.stale) or _within(case, diary, QUIET_DIARY):
        return None
    spins = [at for at in mind.blocks if at > diary]
    if len(spins) >= SPINS[bool(_at_work(case, mind))] and not _person_there(case, mind):
        summary = f"It has ended {len(spins)} turns with nothing in its diary; its context may be exhausted."
    elif mind.phase and mind.phase.open and not _within(case, diary, wedge) and not _excuse(case, mind):
        summary = f"Its heartbeat is fresh, and its diary is stuck in {mind.phase.name}."
    else:
        return None
    evidence = _file(mind, "execution-diary.jsonl", "the diary, which has stopped")
    return verdict(State.STUCK, Cause.NO_PROGRESS, diary, evidence, summary=summary)


def _signs_of_life(case: Case, mind: AspirationsState) -> str:
    if _within(case, mind.heartbeat, mind.thresholds.stale):
        return "Its heartbeat is fresh."
    if _within(case, mind.diary, QUIET_DIARY) or _within(case, max(mind.blocks, default=None), RECENT_BLOCK):
        return "Its diary or its stop hook is active."
    return _excuse(case, mind)


def silent(case: Case, mind: AspirationsState) -> Verdict | None:
    """A missing heartbeat is no evidence. It counts only beside a stale transcript, with no runner seen alive."""
    session = case.run.session
    stale_alone = session and session.last_at and not (mind.runner.life or case.run.client)
    last = mind.heartbeat or (stale_alone and session and session.last_at)
    if not last or _within(case, last, mind.thresholds.stale) or _signs_of_life(case, mind):
        return None
    evidence = _file(mind, "runner-heartbeat" if mind.heartbeat else "agent-state", "its last sign of life")
    detail = f"Its stop hook let the turn go ({mind.unguarded})." if mind.unguarded else ""
    doubt = "A long goal can be this quiet. Its terminal shows whether a turn is running."
    return verdict(State.DEAD, Cause.SILENT, last, evidence, detail=detail, advice=_recover(case), doubt=doubt)


def turn_ended(case: Case, mind: AspirationsState) -> Verdict | None:
    """A working loop re-enters at once, so a turn that ends with nothing to wait for is a fault."""
    run, turn = case.run, case.run.last_turn
    waits = run.tasks or any(task.expires is None or not case.passed(task.expires) for task in mind.tasks)
    if turn is None or run.open_turn or waits or max(mind.heartbeat or 0, mind.diary or 0) > turn.last_at + MINUTE:
        return None
    if run.wake and DEADMAN_PROMPT in run.wake.prompt and not run.error:
        evidence = run.at(run.wake.offset, "the deadman was armed here")
        return client.between_turns(case) or verdict(State.LATE, Cause.NO_REENTRY, turn.last_at, evidence)
    if failure := client.failed_turn(case, run.wake):
        return replace(failure, advice=_recover(case), remedy=Action.ATTACH) if failure.state is State.DEAD else failure
    if run.wake or not run.client or _person_there(case, mind) or _within(case, turn.last_at, case.limits.grace):
        return None
    summary = "A turn ended without re-entering the loop, and not even the deadman is armed."
    evidence = run.at(turn.offset, "the turn ended here")
    return verdict(
        State.DEAD, Cause.NO_REARM, turn.last_at, evidence, summary=summary, advice=_recover(case), remedy=Action.ATTACH
    )


def working(case: Case, mind: AspirationsState) -> Verdict | None:
    if not (sign := _signs_of_life(case, mind)):
        return None
    return verdict(State.WORKING, None, mind.goal_at or mind.runner.started, summary=sign)


def next_wake(case: Case) -> Wake | None:
    mind = case.seen.mind
    if mind is None or mind.state != "RUNNING" or runner_gone(case, mind):
        return None
    return _sleep(case, mind) or (None if case.run.open_turn else case.run.wake)


def _desyncs(case: Case, mind: AspirationsState, ruling: Verdict) -> Iterator[str]:
    if mind.state == "RUNNING":
        old_layout = "/agents/" not in mind.folder
        yield from ["RUNNING with no heartbeat"] * (mind.heartbeat is None and not old_layout)
        yield from ["RUNNING with no mode"] * (not mind.mode)
        yield from ["RUNNING with no runner session"] * (not mind.runner.session and not mind.stop.requested)
        yield from ["two processes hold the runner's session"] * (len(case.run.live) > 1)
        yield from [f"its stop hook cannot guard it ({mind.unguarded})"] * bool(mind.unguarded)
    elif not mind.stop.checkpoint:
        yield from ["a heartbeat while not RUNNING"] * (
            _within(case, mind.heartbeat, 120) and ruling.state is State.OFF
        )
        yield from ["a stop request while idle"] * bool(mind.stop.requested)
        yield from ["loop-active while idle"] * bool(mind.loop_active)
        yield from ["a goal checkpoint while idle"] * bool(mind.goal_at)


def checks(case: Case, ruling: Verdict) -> Iterator[Finding]:
    if (mind := case.seen.mind) is None:
        return
    if mind.questions:
        yield Finding(Code.QUESTION_PENDING, f"{count(len(mind.questions), 'question')} for you: {mind.questions[0]}")
    if not mind.deadman and mind.state == "RUNNING":
        yield Finding(Code.DEADMAN_DISABLED, "Its fallback wake is off: a turn that ends in prose ends the loop.")
    if not _within(case, mind.state_at, SETTLING) and (desyncs := list(_desyncs(case, mind, ruling))):
        yield Finding(Code.STATE_DESYNC, f"Its files disagree: {'; '.join(desyncs)}.")


RULES = RuleSet(
    rules=(
        client.blind,
        _of_mind(not_running),
        _of_mind(runner_gone),
        client.over_budget,
        client.waiting_on_person,
        *map(_of_mind, (stop_requested, asleep, hung_compaction, no_progress, silent, turn_ended, working)),
    ),
    checks=(checks, findings.sight),
    wake=next_wake,
    tasks=lambda case: tuple(
        task
        for task in (case.seen.mind.tasks if case.seen.mind else ())
        if not (task.expires and case.passed(task.expires))
    ),
)
