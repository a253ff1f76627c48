"""What the actions that reach a client have in common: a plan that a person can hold them to."""

from msgspec.structs import replace

from console.model.base import Refusal
from console.model.masking import masked_throughout
from console.model.session import Turn
from console.model.status import AgentStatus
from console.model.terminal import Plan
from console.model.text import safe_line

_MOST_WORDS = 600


def last_turn(status: AgentStatus) -> Turn | None:
    return status.seen.session.turn if status.seen.session else None


def turn_began(status: AgentStatus) -> float | None:
    turn = last_turn(status)
    return turn.started if turn else None


def last_words(status: AgentStatus) -> str:
    """Led by a question that came before them, since whatever is typed next may be taken for its answer."""
    turn = last_turn(status)
    if turn is None:
        return ""
    is_shown = turn.question in safe_line(turn.words, _MOST_WORDS)
    return turn.words if is_shown else f"{turn.question} … {turn.words}"


def plan_for(status: AgentStatus, text: str = "", *, escape: bool = False) -> Plan:
    return Plan(text, escape, last_words=last_words(status))


def said_last(plan: Plan) -> tuple[str, ...]:
    return (f"Its last words: “{safe_line(plan.last_words, _MOST_WORDS)}”",) if plan.last_words else ()


def hold_to(agreed: Plan | None, plan: Plan) -> None:
    """What a person agreed to was shown to them masked."""
    if agreed and replace(agreed, last_words="") != masked_throughout(replace(plan, last_words="")):
        raise Refusal("nothing was done: it would now take something other than what was shown; look again")
