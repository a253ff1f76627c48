"""Rules for a turn that runs, or is about to."""

from console.judge.case import Case, make_verdict
from console.judge.doing import at_work
from console.judge.rules.process import process_doubt
from console.judge.situation import SETTLE
from console.model.session import (
    TaskKind,
)
from console.model.times import span
from console.model.verdict import Cause, State, Verdict


def hung_turn(case: Case) -> Verdict | None:
    turn = case.loop.open_turn
    if turn is None or case.loop.session is None:
        return None
    heard = [task.active_at or 0 for task in case.loop.running(TaskKind.FAIRY)]
    quiet_since = max(turn.last_at, case.loop.session.subagent_at or 0, *heard)
    deadline = quiet_since + case.limits.quiet_turn
    if not case.lapsed(deadline):
        return None
    summary = f"A turn is open and has written nothing for over {span(case.limits.quiet_turn)}."
    detail = f"It is waiting on a {turn.tool} call." if turn.tool else "It is waiting on the model."
    evidence = case.loop.at(turn.offset, "the turn's last record")
    return make_verdict(
        State.STUCK, Cause.HUNG_TURN, deadline, evidence, summary=summary, detail=detail, doubt=process_doubt(case)
    )


def working(case: Case) -> Verdict | None:
    turn = case.loop.open_turn
    if turn is None:
        return None
    evidence = case.loop.at(turn.offset, "the turn's newest record")
    return make_verdict(State.WORKING, None, turn.started, evidence, summary=at_work(turn), doubt=process_doubt(case))


def between_turns(case: Case) -> Verdict | None:
    """No death is called in the instant before a queued turn starts, or a closing client is gone."""
    loop = case.loop
    turn = loop.last_turn
    if loop.session is None or turn is None:
        return None
    if loop.just_now(turn.last_at, SETTLE) or loop.turn_is_coming or loop.just_now(loop.session.dropped_at):
        return make_verdict(State.WORKING, None, turn.started)
    if loop.task_is_ending and not loop.tasks:
        return make_verdict(State.ON_CALL, None, turn.last_at)
    return None
