"""A goal in Codex. The rules at the foot of this file are tried in order; the first to answer wins."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from console.judge.case import Case, Rule, RuleSet, Sight, make_verdict
from console.judge.findings import checks, stagnation
from console.judge.rules import blindness, codex, runaway
from console.judge.situation import SLOW_WRITE, WRITE_LAG
from console.model.base import Evidence, Status
from console.model.codex import CodexGoal, CodexThreadState, Daemon, GoalStatus
from console.model.history import LineKind, StoryLine
from console.model.keys import Action
from console.model.observation import Observation
from console.model.session import Ending, Fault, Origin
from console.model.status import AgentStatus
from console.model.text import safe_line
from console.model.verdict import Cause, State, Verdict

_DISMISS = "Dismiss it with end, to take it off the list."
_THEN_REVIVE = "Then revive it."


def _with_goal(rule: Callable[[Case, CodexGoal], Verdict | None]) -> Rule:
    return lambda case: case.seen.codex_goal and rule(case, case.seen.codex_goal)


def _its_row(goal: CodexGoal) -> Evidence:
    return Evidence(goal.path, f"the goal's status is {goal.status}")


def over(case: Case, goal: CodexGoal) -> Verdict | None:
    was_over = goal.status is GoalStatus.MISSING and case.memory.over_at
    if not (goal.status.is_over or was_over):
        return None
    is_reached = goal.status is GoalStatus.COMPLETE
    summary = "Its goal is reached." if is_reached else "Its goal was cleared."
    since = goal.updated if is_reached else case.memory.over_at
    turn = case.loop.open_turn
    if turn and turn.origin is not Origin.HUMAN:
        stopping = make_verdict(State.STOPPING, None, since, summary=f"{summary} Its last turn still runs.")
        return codex.open_prompt(case) or codex.unanswered_call(case) or hung_turn(case) or stopping
    return make_verdict(State.OFF, None, since, _its_row(goal), summary=summary, advice=_DISMISS, remedy=Action.END)


def unreadable(case: Case, goal: CodexGoal) -> Verdict | None:
    session = case.seen.session
    evidence = _its_row(goal)
    advice = "Look at it in Codex, or dismiss it with end if it has gone for good."
    if goal.status is GoalStatus.MISSING:
        summary = "Codex's database of goals has gone."
    elif goal.status is GoalStatus.UNRECOGNISED:
        summary = "Its goal has a status that we do not know, so Codex may be newer than we are."
        advice = "Look at it in Codex, and upgrade engram-console."
    elif session is None or session.status is Status.PRESENT:
        return None
    elif session.status is Status.ABSENT and case.loop.just_now(goal.created, SLOW_WRITE):
        return make_verdict(State.WORKING, None, goal.created, summary="Its first turn is about to begin.")
    elif goal.status is not GoalStatus.ACTIVE:  # the database alone says that it has stopped
        return None
    else:
        summary = "Its rollout is gone." if session.status is Status.ABSENT else "Its rollout cannot be read."
        evidence = Evidence(session.path, session.status)
    return make_verdict(State.UNKNOWN, Cause.UNREADABLE, None, evidence, summary=summary, advice=advice)


def over_budget(case: Case, goal: CodexGoal) -> Verdict | None:
    """It holds through the instant between two turns."""
    overspent = runaway.has_overspent(case)
    if overspent is None or case.loop.open_turn:
        return overspent
    return overspent if goal.status is GoalStatus.ACTIVE and case.loop.just_now(case.loop.last_turn_at) else None


def hung_turn(case: Case) -> Verdict | None:
    return codex.hung_turn(case, _THEN_REVIVE)


def paused(case: Case, goal: CodexGoal) -> Verdict | None:
    """Esc in Codex's terminal pauses the goal. An interrupt from elsewhere leaves it active, and idle."""
    turn = case.loop.last_turn
    thread = codex.thread_of(case.seen)
    if goal.status is GoalStatus.PAUSED:
        if (thread.cut_short or thread.unheld) and case.loop.just_now(goal.updated):  # a revive is opening its thread
            return None
        summary = "Its goal is paused, which is also what Esc does."
        return make_verdict(State.DEAD, Cause.WAKE_CANCELLED, goal.updated, _its_row(goal), summary=summary)
    if goal.status is not GoalStatus.ACTIVE or turn is None or turn.ending is not Ending.INTERRUPTED:
        return None
    if thread.cut_short or _was_just_set_going(case, goal):
        return None
    summary = "Its turn was interrupted, and Codex begins no other."
    evidence = case.loop.at_last_turn("the turn was interrupted here")
    return make_verdict(State.DEAD, Cause.WAKE_CANCELLED, turn.last_at, evidence, summary=summary)


def _was_just_set_going(case: Case, goal: CodexGoal) -> bool:
    """The end of a turn updates the goal too."""
    is_later = goal.updated > case.loop.last_turn_at + WRITE_LAG
    return goal.status is GoalStatus.ACTIVE and is_later and case.loop.just_now(goal.updated, SLOW_WRITE)


def out_of_budget(_: Case, goal: CodexGoal) -> Verdict | None:
    if goal.status is not GoalStatus.BUDGET_LIMITED:
        return None
    detail = f"It has used {goal.tokens_used:,} of {goal.token_budget:,} tokens." if goal.token_budget else ""
    return make_verdict(State.BLOCKED, Cause.OVER_BUDGET, goal.updated, _its_row(goal), detail=detail)


def failed(case: Case, goal: CodexGoal) -> Verdict | None:
    """One failed turn stops a goal, and Codex never takes it up again, not even after a quota's reset."""
    turn = case.loop.last_turn
    if turn is None or turn.error is None or _was_just_set_going(case, goal):
        return None
    error = turn.error
    if blocked := codex.error_for_a_person(case, error, turn.last_at, turn.offset, _THEN_REVIVE):
        return blocked
    evidence = case.loop.at_last_turn(error.text)
    said = codex.what_codex_said(case, error)
    if error.fault is Fault.QUOTA:
        return make_verdict(State.DEAD, Cause.USAGE_LIMIT, turn.last_at, evidence, detail=said)
    summary = "An API error ended its turn, and Codex does not try the goal again."
    return make_verdict(State.DEAD, Cause.API_ERROR, turn.last_at, evidence, summary=summary, detail=said)


def held_up(_: Case, goal: CodexGoal) -> Verdict | None:
    """With no error to explain it, the agent itself has marked the goal as blocked."""
    if goal.status is GoalStatus.USAGE_LIMITED:
        return make_verdict(State.DEAD, Cause.USAGE_LIMIT, goal.updated, _its_row(goal))
    if goal.status is not GoalStatus.BLOCKED:
        return None
    return make_verdict(
        State.BLOCKED,
        Cause.QUESTION,
        goal.updated,
        _its_row(goal),
        summary="Its goal is marked as blocked, so Codex begins no more turns.",
        advice="Read its last words, and answer with say if it needs something. Then revive it.",
        remedy=Action.SAY,
    )


def idle(case: Case, goal: CodexGoal) -> Verdict | None:
    """An active goal's next turn follows at once."""
    since = max(case.loop.last_record_at, goal.updated)
    if not case.lapsed(since + SLOW_WRITE):
        return make_verdict(State.WORKING, None, since)
    summary = "Its goal is active, but Codex has begun no turn."
    advice = "Revive it. If that begins no turn, attach and look."
    return make_verdict(State.DEAD, Cause.WAKE_MISSED, since, _its_row(goal), summary=summary, advice=advice)


def as_it_was(seen: Observation, at: float) -> Observation | None:
    """The database keeps only the present. Until that came about the goal was active, and its turns tell the rest."""
    goal = seen.codex_goal
    if goal is None:
        return None
    is_in_a_turn = seen.session and seen.session.turn and seen.session.turn.ending is None
    if at < goal.created - WRITE_LAG:
        goal = replace(goal, status=GoalStatus.CLEARED)
    elif at < goal.updated or (is_in_a_turn and not goal.updated):  # a cleared goal leaves no dates
        goal = replace(goal, status=GoalStatus.ACTIVE, updated=goal.created)
    is_held = any(client.alive for client in seen.clients)
    thread = CodexThreadState(pid=1) if is_held else CodexThreadState(unheld=True, cut_short=True)
    return replace(seen, codex_goal=goal, codex_thread=thread, prompt=None, clients=(), registry=Status.ABSENT)


def left_to_a_person(status: AgentStatus) -> str:
    session = status.seen.session
    thread = codex.thread_of(status.seen)
    if status.verdict.cause is Cause.WAKE_CANCELLED:
        return "it was paused or interrupted, perhaps on purpose"
    if session is None or session.status is not Status.PRESENT:
        return "its rollout cannot be read"
    if session.turn and session.turn.error and session.turn.origin is Origin.HUMAN:
        return "the turn that failed was a person's"
    has_failed = status.verdict.cause in (Cause.API_ERROR, Cause.USAGE_LIMIT)
    if has_failed and thread.daemon is Daemon.RUNNING and not thread.outside_daemon:
        return ""  # the daemon lets go of a thread that has long been idle
    return codex.why_its_going_stands(status.seen)


def events(seen: Observation) -> Iterator[StoryLine]:
    goal = seen.codex_goal
    if goal is None or not goal.created:
        return
    yield StoryLine(goal.created, LineKind.MARKER, f"goal set: {safe_line(goal.objective, 200)}", goal.path)
    if goal.status not in (GoalStatus.ACTIVE, GoalStatus.CLEARED, GoalStatus.MISSING):
        yield StoryLine(goal.updated, LineKind.MARKER, f"goal {goal.status}", goal.path)


def handoff(seen: Observation) -> Iterator[str]:
    if seen.codex_goal and seen.codex_goal.objective:
        yield f"Goal: {seen.codex_goal.objective}"


def sight(seen: Observation) -> Sight:
    process = ("the client's process",) if codex.thread_of(seen).pid else ()
    return Sight(seen=("its goal", *process), clients=codex.clients(seen))


RULES = RuleSet(
    rules=(
        blindness.blind,
        _with_goal(over),
        _with_goal(unreadable),
        codex.spinning,
        _with_goal(over_budget),
        codex.client_stopped,
        codex.open_prompt,
        codex.unanswered_call,
        codex.compacting_in_circles,
        hung_turn,
        codex.working,
        _with_goal(paused),
        _with_goal(out_of_budget),
        _with_goal(failed),
        _with_goal(held_up),
        codex.client_gone,
        _with_goal(idle),
    ),
    checks=(
        stagnation.findings,
        checks.sight,
    ),
    wake=lambda _: None,
    as_it_was=as_it_was,
    events=events,
    handoff=handoff,
    sight=sight,
    out_of_reach=codex.out_of_reach,
)
