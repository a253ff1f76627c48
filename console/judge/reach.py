"""Whether any channel could carry an action to an agent's client."""

from msgspec.structs import replace

from console.model.keys import Action
from console.model.status import AgentStatus


def mailbox_can_wake(status: AgentStatus) -> bool:
    """After Esc in mid-turn, the client tells the model not to take up its work until a prompt is typed."""
    reach = status.seen.reach
    session = status.seen.session
    if reach is None or not reach.mailbox:
        return False
    return not (session and session.was_interrupted)


def out_of_reach(status: AgentStatus) -> tuple[Action, ...]:
    """The actions that need a channel which its client lacks."""
    reach = status.seen.reach
    if reach is None or reach.pane:
        return ()
    client = status.client
    can_be_carried = {
        Action.REVIVE: mailbox_can_wake(status),
        Action.SAY: reach.mailbox,
        Action.ANSWER: status.seen.prompt is not None,
        Action.INTERRUPT: False,
        Action.ATTACH: client is not None and client.background,
    }
    return tuple(action for action, can in can_be_carried.items() if not can)


def with_advice_for(status: AgentStatus) -> AgentStatus:
    """Advice must not send a person to a key that will refuse."""
    verdict = status.verdict
    if verdict.remedy not in status.out_of_reach:
        return status
    advice = f"{verdict.advice} That cannot be done from here, so use its own terminal."
    return replace(status, verdict=replace(verdict, advice=advice))
