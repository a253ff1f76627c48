"""What an agent is doing, in a few words, and how often its present trouble has come before."""

from console.model.session import Origin, Turn
from console.model.status import AgentStatus, TurnState
from console.model.text import safe_line
from console.model.verdict import Cause

_SAME_MOMENT = 2
_OPENED = {
    Origin.HUMAN: "A person began this turn",
    Origin.OPERATOR: "The operator's message began this turn",
    Origin.WAKE: "Its wake began this turn",
    Origin.CRON: "A cron job began this turn",
    Origin.NOTICE: "A task's notice began this turn",
    Origin.SCRIPT: "A script began this turn",
    Origin.REVIVE: "A revive began this turn",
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


def asks(status: AgentStatus) -> str:
    """What its open prompt asks. Where the pane does not tell, a call with no result may."""
    if status.client and status.client.asks:
        return status.client.asks
    turn = status.seen.session and status.seen.session.turn
    is_asking = status.verdict.cause in (Cause.PERMISSION, Cause.QUESTION) and status.turn is not TurnState.GONE
    if thread := status.seen.codex_thread:
        if status.seen.prompt:
            return status.seen.prompt.summary
        approval = thread.approval
        return approval.command if approval and is_asking else ""
    return open_call(turn) if turn and turn.ending is None and is_asking else ""


def times_since(status: AgentStatus, start: float) -> int:
    """How often its present trouble has come since then, this time included."""
    verdict = status.verdict
    if not (verdict.state.needs_person and verdict.since and status.past):
        return 0
    earlier = [each for each in status.past.troubles if not each.lasting and each.ended <= verdict.since + _SAME_MOMENT]
    # An outage that it waited out, until that became this death, has the same cause and another state.
    alike = [each for each in earlier if each.state is verdict.state and each.cause is verdict.cause]
    return 1 + sum(each.began >= start for each in alike)
