"""A command that `engram-console run` repeats. The rules at the foot of this file are tried in order.

Its wrapper stands in the place of a client, each round is a turn, and the wait between two rounds is the wake.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from console.judge.case import Case, RuleSet, Sight, make_verdict
from console.judge.doing import open_call, retrying
from console.judge.findings import checks, stagnation
from console.judge.rules import blindness, errors, nowhere, process, runaway
from console.judge.shutdown import went_with_its_host
from console.judge.situation import SLOW_WRITE
from console.model.base import Evidence, Status
from console.model.history import LineKind, StoryLine
from console.model.keys import Action
from console.model.observation import Observation
from console.model.run import FAILURES_TO_BE_TROUBLE, NO_PACE, Leaving, Run, RunProgress
from console.model.session import ApiError, Failures, Fault, Life, Turn
from console.model.status import AgentStatus
from console.model.text import safe_line
from console.model.times import MINUTE, clock, span
from console.model.verdict import Cause, State, Verdict

_STOPPING_TAKES = MINUTE  # a round that is past its timeout is gone well within this
_MENDS = {
    Cause.AUTH: "Log its client in again, and revive it for a round at once. For a new key, end it and run it anew.",
    Cause.BILLING: "Add credit, and revive it for a round at once.",
    Cause.CONTEXT_FULL: "Give each round less to read, or a new session. Revive it for a round at once.",
    Cause.USAGE_LIMIT: "It goes on by itself after the reset. If you raise the limit, revive it for a round at once.",
    Cause.API_ERROR: "Mend what the error names, and revive it for a round at once.",
}


def _run_of(case: Case) -> Run:
    return case.seen.run or Run("")


def _failures(case: Case) -> Failures | None:
    return case.loop.session.failures if case.loop.session else None


def _round(case: Case) -> str:
    """Its number is known only for the present."""
    number = _run_of(case).progress.round
    return f"Round {number:,}" if number else "A round"


def _why_it_failed(case: Case, error: ApiError) -> str:
    if error.fault is Fault.COMMAND:
        return f"The last time, {error.text.rstrip('.')}."
    return errors.what_it_said(case, error)


def _off(case: Case, since: float, summary: str, evidence: Evidence | None = None) -> Verdict:
    failures = _failures(case)
    detail = ""
    if failures:
        rounds = "round" if failures.count == 1 else f"{failures.count:,} rounds"
        detail = f"Its last {rounds} failed. {_why_it_failed(case, failures.error)}"
    advice = "Dismiss it with end, to take it off the list."
    return make_verdict(
        State.OFF, None, since, evidence, summary=summary, detail=detail, advice=advice, remedy=Action.END
    )


def ran_out_in_trouble(case: Case) -> Verdict | None:
    """A run does not get well by using up its rounds or its time."""
    run = _run_of(case)
    end = run.progress.end
    if end is None or end.how is not Leaving.RAN_OUT or run.end_asked:
        return None
    trouble = needs_a_person(case) or failing_rounds(case)
    if trouble is None:
        return None
    advice = "Mend the cause and start the run again, or end it."
    return replace(trouble, summary=f"{end.why} {trouble.summary}", advice=advice, remedy=Action.END)


def over(case: Case) -> Verdict | None:
    """An end that was asked for stands, even if the wrapper did not live to obey it."""
    run = _run_of(case)
    end = run.progress.end
    if end and end.is_over:
        return _off(case, end.at, end.why, case.loop.at(end.offset, "the wrapper's last record"))
    if run.end_asked and case.loop.client is None:
        return _off(case, run.end_asked, "The operator ended it.")
    if case.memory.stopped_at:  # as a past end is told
        return _off(case, case.memory.stopped_at, "It was over.")
    return None


def starting(case: Case) -> Verdict | None:
    """A wrapper records its start, and a moment later its first round or wait."""
    loop = case.loop
    has_begun = loop.wake or loop.last_turn_at > loop.started
    if loop.client is None or has_begun or not loop.just_now(loop.started, SLOW_WRITE):
        return None
    return make_verdict(State.WORKING, None, loop.started, summary="Its wrapper is starting.")


def unreadable(case: Case) -> Verdict | None:
    run = _run_of(case)
    session = case.seen.session
    if run.plan and session and session.status is Status.PRESENT:
        return None
    path = session.path if session else run.path
    why = next((problem.why for problem in case.seen.problems if problem.path == path), "it is not there")
    return make_verdict(
        State.UNKNOWN,
        Cause.UNREADABLE,
        None,
        Evidence(path, why),
        summary=f"Its wrapper's {path.rpartition('/')[2]} cannot be used: {why}.",
        advice="End it, and start the run again by hand.",
        remedy=Action.END,
    )


def out_of_sight(case: Case) -> Verdict | None:
    is_foreign = any(client.life is Life.FOREIGN for client in case.seen.clients)
    if not is_foreign or _run_of(case).progress.end:
        return None
    summary = "Its wrapper was started in a container or on another host, so its process cannot be seen from here."
    advice = "Watch it from where it runs. If it has gone for good, end it."
    return make_verdict(State.UNKNOWN, Cause.NO_EVIDENCE, None, summary=summary, advice=advice, remedy=Action.END)


def wrapper_gone(case: Case) -> Verdict | None:
    end = _run_of(case).progress.end
    if not (case.loop.gone or end):
        return None
    since = max(case.loop.last_record_at, case.memory.client_gone or 0)
    evidence = [Evidence(client.path, f"pid {client.pid} is no longer its wrapper") for client in case.seen.clients]
    return make_verdict(
        State.DEAD,
        Cause.PROCESS_GONE,
        end.at if end else since,
        *evidence,
        summary="Its wrapper is gone, so no round will begin.",
        detail=end.why if end else "It crashed or was killed, or its host went down.",
        advice="Revive it, which starts the wrapper again; or end it.",
    )


def wrapper_stopped(case: Case) -> Verdict | None:
    verdict = process.client_stopped(case)
    if verdict is None:
        return None
    return replace(verdict, summary="Its wrapper is stopped, as by Ctrl+Z, so it begins no round.")


def spinning(case: Case) -> Verdict | None:
    """Rounds that come at the pace which the operator chose are no spin, however little they do."""
    plan = _run_of(case).plan
    verdict = nowhere.spinning(case) if plan and plan.every <= NO_PACE else None
    if verdict is None:
        return None
    return replace(verdict, advice="End it, or run it anew with --every.", remedy=Action.END)


def compacting_in_circles(case: Case) -> Verdict | None:
    verdict = nowhere.compacting_in_circles(case)
    if verdict is None:
        return None
    return replace(verdict, advice="Interrupt the round, and give its client less to read at once.")


def _hung(case: Case, turn: Turn, since: float, summary: str) -> Verdict:
    evidence = case.loop.at(turn.offset, "the round's last record")
    advice = "Interrupt it, which stops this round alone. If its rounds may take so long, give the run a --timeout."
    return make_verdict(State.STUCK, Cause.HUNG_TURN, since, evidence, summary=summary, advice=advice)


def hung_round(case: Case) -> Verdict | None:
    """A timeout is the operator's word for how long a round may take, however quiet it is."""
    turn = case.loop.open_turn
    plan = _run_of(case).plan
    if turn is None or plan is None:
        return None
    if plan.timeout:
        deadline = turn.started + plan.timeout + _STOPPING_TAKES
        summary = f"{_round(case)} is past its timeout of {span(plan.timeout)}, and has not been stopped."
    else:
        deadline = turn.last_at + case.limits.quiet_turn
        summary = f"{_round(case)} has printed and recorded nothing for over {span(case.limits.quiet_turn)}."
    return _hung(case, turn, deadline, summary) if case.lapsed(deadline) else None


def ending(case: Case) -> Verdict | None:
    asked = _run_of(case).end_asked
    if not asked or not (case.loop.open_turn or case.loop.just_now(max(asked, case.loop.last_turn_at), SLOW_WRITE)):
        return None
    return make_verdict(State.STOPPING, None, asked, summary="It was ended, and stops after the present round.")


def round_missed(case: Case) -> Verdict | None:
    """The wrapper runs, and neither records a round nor says why it waits."""
    loop = case.loop
    due = loop.wake.due if loop.wake else max(loop.last_record_at, loop.started)
    if loop.open_turn or not case.lapsed(due + case.limits.grace):
        return None
    summary = "Its wrapper runs, but has recorded no round since one was due."
    advice = "Attach: its terminal may take no more output, as after Ctrl+S, or its disk may be full."
    evidence = loop.at(loop.session.last_offset, "the last record") if loop.session else None
    return make_verdict(
        State.DEAD, Cause.WAKE_MISSED, due, evidence, summary=summary, advice=advice, remedy=Action.ATTACH
    )


def _standing_failures(case: Case) -> Failures | None:
    """An API's error is over once it answers again. A command's is over only when a round has succeeded."""
    failures = _failures(case)
    turn = case.loop.open_turn
    if failures and turn and turn.replied and failures.error.fault is not Fault.COMMAND:
        return None
    return failures


def needs_a_person(case: Case) -> Verdict | None:
    """No number of rounds can mend these, so the first failure is enough."""
    failures = _standing_failures(case)
    cause = errors.cause_for_a_person(case, failures.error) if failures else None
    if failures is None or cause is None:
        return None
    evidence = case.loop.at(failures.offset, failures.error.text)
    said = errors.what_it_said(case, failures.error)
    advice = _MENDS[cause]
    return make_verdict(
        State.BLOCKED, cause, failures.since, evidence, detail=said, advice=advice, remedy=Action.REVIVE
    )


def _cause_of(error: ApiError) -> Cause:
    if error.fault is Fault.COMMAND:
        return Cause.ROUND_FAILED
    return Cause.USAGE_LIMIT if error.fault is Fault.QUOTA else Cause.API_ERROR


def failing_rounds(case: Case) -> Verdict | None:
    failures = _standing_failures(case)
    if failures is None or failures.count < FAILURES_TO_BE_TROUBLE:
        return None
    error = failures.error
    return make_verdict(
        State.STUCK,
        _cause_of(error),
        failures.since,
        case.loop.at(failures.offset, error.text),
        summary=f"Its last {failures.count:,} rounds failed.",
        detail=_why_it_failed(case, error),
        advice="Peek at its output. Once the cause is mended, revive it for a round at once.",
        remedy=Action.PEEK,
    )


def working(case: Case) -> Verdict | None:
    turn = case.loop.open_turn
    if turn is None:
        return None
    detail = ""
    if turn.retry:
        detail = f"The API failed, and this is {retrying(turn)}."
    elif turn.tool:
        detail = f"It is running {safe_line(open_call(turn), 120).rstrip('.')}."
    evidence = case.loop.at(turn.offset, "the round's newest record")
    return make_verdict(State.WORKING, None, turn.started, evidence, summary=f"{_round(case)} runs.", detail=detail)


def failed_round(case: Case) -> Verdict | None:
    failures = _failures(case)
    wake = case.loop.wake
    if failures is None or wake is None:
        return None
    error = failures.error
    return make_verdict(
        State.LATE,
        _cause_of(error),
        failures.since,
        case.loop.at(failures.offset, error.text),
        summary=f"{_round(case)} failed, and it tries again at {clock(wake.due, case.now)}.",
        detail=_why_it_failed(case, error),
        advice="Wait for that round, or revive it for one at once.",
    )


def waiting(case: Case) -> Verdict:
    loop = case.loop
    if loop.wake is None:
        return make_verdict(State.WORKING, None, loop.last_turn_at, summary="It is between two rounds.")
    evidence = loop.at(loop.wake.offset, "the wait began here")
    since = max(loop.last_turn_at, loop.started)
    if case.deferring:
        summary = "A person is present, so its next round waits."
        return make_verdict(State.SUSPENDED, None, since, evidence, summary=summary)
    return make_verdict(State.SLEEPING, None, since, evidence, summary="Its wrapper waits for the next round.")


def as_it_was(seen: Observation, _: float) -> Observation:
    """How the run stands now says nothing of a past moment, which the events tell."""
    run = seen.run or Run("")
    return replace(seen, run=replace(run, progress=RunProgress(), end_asked=None))


def left_to_a_person(status: AgentStatus) -> str:
    end = status.seen.run.progress.end if status.seen.run else None
    if end and not went_with_its_host(status.seen, status.memory, end.at):
        return "its wrapper was told to leave, by a signal or the closing of its terminal"
    before = status.before_its_client_went
    if before and before.state is State.BLOCKED and before.cause is not Cause.USAGE_LIMIT:
        return f"it was blocked ({before.cause}) when its wrapper went, and a restart cannot mend that"
    return ""


def _events(seen: Observation) -> Iterator[StoryLine]:
    end = seen.run.progress.end if seen.run else None
    if end and seen.session:
        yield StoryLine(end.at, LineKind.STOP, end.why, seen.session.path, end.offset)


def _handoff(seen: Observation) -> Iterator[str]:
    run = seen.run
    if run and run.plan:
        yield f"In {run.plan.folder}, it repeats: {run.plan.command_line}"
        yield from run.output.splitlines()[-10:]


def _sight(seen: Observation) -> Sight:
    return Sight(seen=("its wrapper's log",) if seen.session and seen.session.status is Status.PRESENT else ())


RULES = RuleSet(
    rules=(
        blindness.blind,
        ran_out_in_trouble,
        over,
        starting,
        unreadable,
        out_of_sight,
        wrapper_gone,
        wrapper_stopped,
        compacting_in_circles,
        hung_round,
        ending,
        spinning,
        runaway.over_budget,
        round_missed,
        needs_a_person,
        failing_rounds,
        working,
        failed_round,
        waiting,
    ),
    checks=(checks.presence, stagnation.findings, checks.sight),
    wake=lambda case: None if _run_of(case).progress.end else case.loop.wake,
    as_it_was=as_it_was,
    events=_events,
    handoff=_handoff,
    sight=_sight,
)
