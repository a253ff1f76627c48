"""Rules for a session with a goal. It arms no wake, so it is in trouble once its turn ends with the goal unmet."""

from console.judge.case import Case, make_verdict
from console.judge.rules import errors, waits
from console.judge.rules.process import process_doubt
from console.judge.situation import FAR_JOB
from console.model.base import Evidence, Status
from console.model.goal import Goal, GoalKind, GoalOutcome, Halt
from console.model.keys import Action
from console.model.session import Activity, Ending, TaskKind, Wake, WakeSource
from console.model.text import count, safe_line
from console.model.times import HOUR
from console.model.verdict import Cause, State, Verdict

_RETRY_JITTER = 0.2  # the client waits up to this share longer than it says
_LAST_CHECK_IN = 2 * HOUR  # the client wakes a goal that waits after 30, 60 and 120 minutes, and then never again
_DISMISS = "Dismiss it with end, to take it off the list."
_REVIVE = "Revive it: any message sets it going again."


def _goal(case: Case) -> Goal:
    session = case.loop.session
    assert session is not None and session.goal is not None
    return session.goal


def _halt(case: Case) -> Halt | None:
    return _goal(case).halt


def _unfinished(goal: Goal) -> str:
    return "its task unfinished" if goal.kind is GoalKind.RALPH else "its goal unmet"


def _quoted(lead: str, words: str) -> str:
    return f"{lead} “{safe_line(words, 200).rstrip('.')}”." if words else ""


def _how_it_ended(goal: Goal) -> str:
    is_ralph = goal.kind is GoalKind.RALPH
    if goal.outcome is GoalOutcome.REACHED and is_ralph:
        return f"It gave its completion promise in round {goal.round:,}."
    if goal.outcome is GoalOutcome.REACHED:
        return f"It reached its goal in {count(goal.round, 'round')}."
    if goal.outcome is GoalOutcome.IMPOSSIBLE:
        return "Its goal was judged impossible."
    if goal.outcome is GoalOutcome.OUT_OF_ROUNDS:
        return f"It used up its {count(goal.round, 'round')}, and gave no completion promise."
    return "Its Ralph loop was cancelled." if is_ralph else "Its goal was cleared before it was reached."


def _is_in_its_last_round(case: Case) -> bool:
    """Ralph's hook deletes its file a moment before the transcript says why."""
    goal = _goal(case)
    turn = case.loop.last_turn
    if turn is None or goal.outcome is not GoalOutcome.CLEARED or turn.started > goal.outcome_at:
        return False
    if turn.ending is Ending.ANSWERED and case.loop.client_just_stirred:
        return True
    return case.loop.recorded_turn is not None


def over(case: Case) -> Verdict | None:
    goal = _goal(case)
    if _is_in_its_last_round(case):
        return None
    if goal.is_over:
        return make_verdict(
            State.OFF,
            None,
            goal.outcome_at,
            case.loop.at(goal.outcome_offset, "it ended here"),
            summary=_how_it_ended(goal),
            detail=_quoted("The check said", goal.reason),
            advice=_DISMISS,
            remedy=Action.END,
        )
    stopped_at = case.memory.stopped_at
    if stopped_at > goal.active_at and not case.loop.open_turn:
        summary = "The operator ended its loop."
        return make_verdict(State.OFF, None, stopped_at, summary=summary, advice=_DISMISS, remedy=Action.END)
    return None


def last_round(case: Case) -> Verdict | None:
    if not _is_in_its_last_round(case):
        return None
    why = "Its state file is gone" if _goal(case).kind is GoalKind.RALPH else "Its goal was cleared"
    summary = f"{why}, so the running turn is its last."
    return make_verdict(State.STOPPING, None, None, case.loop.at_last_turn("the turn's newest record"), summary=summary)


def state_file_unusable(case: Case) -> Verdict | None:
    file = case.seen.ralph
    if file is None or file.status is Status.PRESENT or _goal(case).kind is not GoalKind.RALPH:
        return None
    summary = f"Its state file cannot be used: {file.why}."
    advice = f"Mend {safe_line(file.path, 1000)} before its round ends: the plugin deletes a file that it cannot use."
    evidence = Evidence(file.path, file.why)
    return make_verdict(State.UNKNOWN, Cause.UNREADABLE, None, evidence, summary=summary, advice=advice)


def _plugin_gave_up(case: Case, goal: Goal) -> Verdict:
    return make_verdict(
        State.DEAD,
        Cause.NO_REARM,
        goal.outcome_at,
        case.loop.at(goal.outcome_offset, "the hook gave up here"),
        summary="The Ralph plugin gave up, and deleted its state file.",
        detail=_quoted("It said", goal.reason),
        advice="Attach and start the Ralph loop again, or dismiss it with end.",
        remedy=Action.ATTACH,
    )


def dropped(case: Case) -> Verdict | None:
    """No later turn brings such a goal back, so neither work nor the loss of its client changes this."""
    goal = _goal(case)
    if goal.outcome is not GoalOutcome.DROPPED:
        return None
    if goal.kind is GoalKind.RALPH:
        return _plugin_gave_up(case, goal)
    evidence = case.loop.at(goal.outcome_offset, "the client cleared the goal here")
    error = case.loop.error
    if error and (cause := errors.cause_for_a_person(case, error)):
        detail = "The client has dropped its goal for that, unreached; a revive sets it again."
        failure = case.loop.at_last_turn(error.text)
        return make_verdict(State.BLOCKED, cause, goal.outcome_at, failure, evidence, detail=detail)
    return make_verdict(
        State.DEAD,
        Cause.API_ERROR,
        goal.outcome_at,
        evidence,
        summary="The client dropped its goal after an API error, and it has not been set again.",
        detail=_quoted("It said", goal.reason),
        advice="Revive it, which sets the goal again; or dismiss it with end.",
    )


def stranded(case: Case) -> Verdict | None:
    goal = _goal(case)
    if goal.outcome is not GoalOutcome.STRANDED:
        return None
    file = case.seen.ralph
    return make_verdict(
        State.DEAD,
        Cause.WAKE_CANCELLED,
        goal.outcome_at,
        Evidence(file.path, f"it names session {file.session_id}") if file else None,
        summary="Its session has a new id, as after /clear, and the Ralph plugin serves only the old one.",
        advice="Revive it, which puts the new id in its state file; or end it, if the stop was meant.",
    )


def _promised_retry(case: Case) -> Wake | None:
    """The client keeps it in memory, so a restart drops it."""
    halt = _halt(case)
    if halt is None or halt.retry_in is None or halt.at < case.loop.started or case.loop.gone:
        return None
    due = halt.at + halt.retry_in
    return Wake(WakeSource.FALLBACK, due, halt.at, halt.offset, slack=halt.retry_in * _RETRY_JITTER)


def _near_wake(case: Case) -> Wake | None:
    """Any turn takes the goal up again, but tomorrow's cron job does not keep it going."""
    wake = case.loop.wake
    return wake if wake and wake.due <= case.loop.last_turn_at + FAR_JOB else None


def next_wake(case: Case) -> Wake | None:
    session = case.loop.session
    if session is None or session.goal is None or not session.goal.is_open:
        return None
    return _promised_retry(case) or _near_wake(case)


def api_error(case: Case) -> Verdict | None:
    verdict = errors.failed_turn(case, next_wake(case))
    if verdict is None or (verdict.state, verdict.cause) != (State.DEAD, Cause.API_ERROR):
        return verdict
    summary = f"An API error ended its turn with {_unfinished(_goal(case))}, and no retry is coming."
    detail = _quoted("The client said", case.loop.error.text if case.loop.error else "")
    return make_verdict(State.DEAD, Cause.API_ERROR, verdict.since, *verdict.evidence, summary=summary, detail=detail)


def check_is_retried(case: Case) -> Verdict | None:
    retry = _promised_retry(case)
    if retry is None:
        return None
    evidence = case.loop.at(retry.offset, "the client promised a retry here")
    if case.is_missed(retry):
        summary = "The client promised to try again, and never did."
        return make_verdict(State.DEAD, Cause.WAKE_MISSED, retry.due + retry.slack, evidence, summary=summary)
    summary = "Its turn ended before its goal could be checked, and the client will try again."
    return make_verdict(State.LATE, Cause.API_ERROR, retry.armed_at, evidence, summary=summary)


def woken_anyway(case: Case) -> Verdict | None:
    return waits.armed(case) if _near_wake(case) else None


def got_nowhere(case: Case) -> Verdict | None:
    halt = _halt(case)
    if halt is None or not halt.got_nowhere:
        return None
    return make_verdict(
        State.STUCK,
        Cause.NO_PROGRESS,
        halt.at,
        case.loop.at(halt.offset, halt.words),
        summary="The client stopped it, because round after round called no tool.",
        detail=_quoted("The last check said", _goal(case).reason),
        advice="Read its last words. Then tell it what to do with say, revive it as it is, or end it.",
        remedy=Action.SAY,
    )


def interrupted(case: Case) -> Verdict | None:
    loop = case.loop
    turn = loop.last_turn
    if turn is None or not (turn.ending is Ending.INTERRUPTED or loop.abandoned):
        return None
    since = loop.client.activity_at if loop.client and loop.abandoned else turn.last_at
    summary = f"Someone interrupted its turn, with {_unfinished(_goal(case))}."
    evidence = loop.at_last_turn("the turn ended here")
    return make_verdict(State.DEAD, Cause.WAKE_CANCELLED, since, evidence, summary=summary)


def waits_for_a_task(case: Case) -> Verdict | None:
    """The client puts off a goal's check while a task runs. Ralph's hook should have sent the turn on."""
    loop = case.loop
    if _goal(case).kind is GoalKind.RALPH or _halt(case):
        return None
    if waiting := waits.fairy_wait(case):
        return waiting
    if not loop.tasks and not (loop.client and loop.client.activity is Activity.SHELL):
        return None
    task = loop.tasks[-1] if loop.tasks else None
    evidence = loop.at(task.offset, f"started: {task.description}") if task else None
    awaited = f"“{task.description}”" if task else "a background command"
    deadline = loop.last_turn_at + _LAST_CHECK_IN + case.limits.quiet_turn
    if not loop.running(TaskKind.MONITOR) and case.lapsed(deadline):
        return _waits_unattended(awaited, deadline, evidence)
    summary = f"It goes on when {awaited} reports."
    return make_verdict(State.ON_CALL, None, loop.last_turn_at, evidence, summary=summary, doubt=process_doubt(case))


def _waits_unattended(awaited: str, since: float, evidence: Evidence | None) -> Verdict:
    return make_verdict(
        State.STUCK,
        Cause.NO_PROGRESS,
        since,
        evidence,
        summary=f"Its goal is not checked while {awaited} runs, and the client has stopped checking in on that.",
        advice="Revive it, so that it looks at the command again.",
        remedy=Action.REVIVE,
        doubt="The command may still end by itself, unless it is a server.",
    )


def restarted(case: Case) -> Verdict | None:
    loop = case.loop
    turn = loop.last_turn
    if loop.client is None or turn is None or turn.started >= loop.started:
        return None
    went = case.memory.client_gone or 0
    return make_verdict(
        State.DEAD,
        Cause.WAKE_LOST,
        went if turn.started <= went <= loop.started else loop.started,
        loop.at_last_turn("the last turn's last record"),
        Evidence(loop.client.path, f"pid {loop.client.pid} took the session up after that"),
        summary=f"Its session was resumed with {_unfinished(_goal(case))}, and a resume starts no turn.",
    )


def _why_it_stopped(goal: Goal) -> str:
    if goal.halt:
        return _quoted("The client said", goal.halt.words)
    if goal.kind is GoalKind.RALPH:
        return "Its state file is still there, so see that the Ralph plugin is loaded and that its hook works."
    return "No check of the goal is recorded, as when the checking request fails."


def stopped_short(case: Case) -> Verdict:
    loop = case.loop
    goal = _goal(case)
    if loop.just_now(goal.set_at):  # its first turn is still to be written
        return make_verdict(State.WORKING, None, goal.set_at)
    finished = loop.session.finished if loop.session else ()
    since = max(loop.last_turn_at, goal.set_at, *(task.ended or 0 for task in finished))
    question = loop.last_turn.question if loop.last_turn else ""
    return make_verdict(
        State.DEAD,
        Cause.NO_REARM,
        since,
        loop.at_last_turn("the turn ended here"),
        summary=f"Its turn ended with {_unfinished(goal)}, and nothing will start another.",
        detail=f"It asks: “{question}”" if question else _why_it_stopped(goal),
        advice="Answer it, with say." if question else _REVIVE,
        remedy=Action.SAY if question else Action.REVIVE,
    )
