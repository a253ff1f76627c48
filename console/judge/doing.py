"""What an agent is doing, in a few words, and how often its present trouble has come before."""

from msgspec.structs import replace

from console.model.memory import Memory, Trouble
from console.model.report import Report, TurnState
from console.model.session import Origin, Turn
from console.model.text import safe_line
from console.model.times import DAY
from console.model.verdict import Cause, State

_TROUBLES_KEPT = 50
_DATING_ERROR = 5
_OPENED = {
    Origin.HUMAN: "A person began this turn",
    Origin.WAKE: "Its wake began this turn",
    Origin.CRON: "A cron job began this turn",
    Origin.NOTICE: "A task's notice began this turn",
    Origin.SCRIPT: "A script began this turn",
    Origin.REVIVE: "A typed wake began this turn",
}


def open_call(turn: Turn) -> str:
    return f"{turn.tool} {turn.argument}".strip()


def retrying(turn: Turn) -> str:
    return f"retry {turn.retry}" + (f" of {turn.most_retries}" if turn.most_retries else "")


def at_work(turn: Turn) -> str:
    """The summary of a working agent's verdict."""
    if turn.retry:
        now = f"The API failed, and this is {retrying(turn)}."
    elif turn.tool:
        now = f"It is running {safe_line(open_call(turn), 120).rstrip('.')}."
    else:
        now = "It is waiting on the model."
    return f"{now} {_OPENED[turn.origin]}." if turn.origin in _OPENED else now


def asks(report: Report) -> str:
    """What its open prompt asks. Where the pane does not tell, a call with no result may."""
    if report.client and report.client.asks:
        return report.client.asks
    turn = report.seen.session and report.seen.session.turn
    is_asking = report.verdict.cause in (Cause.PERMISSION, Cause.QUESTION) and report.turn is not TurnState.GONE
    if bridge := report.seen.bridge:
        approval = bridge.thread_state.approval
        return approval.command if approval and is_asking else ""
    return open_call(turn) if turn and turn.ending is None and is_asking else ""


def _episode_began(report: Report, since: float) -> float:
    """A trouble's date can move as more is learned, so all that follows one turn's opening is one trouble."""
    turn = report.seen.session and report.seen.session.turn
    return min(since - _DATING_ERROR, turn.started if turn else since)


def with_trouble(memory: Memory, report: Report) -> Memory:
    """Remembers a trouble that the agent's files date. Any number of consoles may do so for the same one."""
    verdict = report.verdict
    if not (verdict.state.needs_person and verdict.cause and verdict.since):
        return memory
    began = _episode_began(report, verdict.since)
    if any(each.cause == verdict.cause and each.since >= began for each in memory.troubles):
        return memory
    recent = [each for each in memory.troubles if each.since > verdict.since - DAY]
    return replace(memory, troubles=(*recent, Trouble(verdict.cause.value, verdict.since))[-_TROUBLES_KEPT:])


def times_since(report: Report, start: float) -> int:
    """How often its present trouble has come since then, this time included. It counts only what we know of."""
    verdict, session = report.verdict, report.seen.session
    if not (verdict.state.needs_person and verdict.since):
        return 0
    began = _episode_began(report, verdict.since)
    remembered = [each.since for each in report.memory.troubles if each.cause == verdict.cause]
    is_forgetful = (verdict.state, verdict.cause) == (State.DEAD, Cause.NO_REARM)
    recorded = session.forgot if session and is_forgetful else ()
    return 1 + max(sum(start <= at < began for at in times) for times in (remembered, recorded))
