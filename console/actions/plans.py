"""What the actions that type have in common: safe text, and a plan that a person can hold them to."""

import re
import unicodedata

from msgspec.structs import replace

from console.model.base import Refusal
from console.model.masking import masked_throughout
from console.model.session import Turn
from console.model.status import AgentStatus
from console.model.terminal import Plan
from console.model.text import printable, safe_line

_MOST_WORDS = 600
_DISARMING = "Message: "
_RUN_BY_THE_CLIENT = re.compile(r"[!/#&]|(?:exit|quit|:w?q!?)\Z", re.IGNORECASE)
_CATCHES_ENTER = re.compile(r"(?:\\|(?:^|\s)[@/:#]\S*)\Z")  # a backslash makes it a line break, and a menu takes it
# After a space or CJK punctuation, `@` attaches a file, an agent or a resource. `ultracode` turns workflows on.
# A backslash before either makes it text. An email address has a letter before its `@`, and stays as it is.
_ATTACHES = re.compile(r"(?<![\w!-~])(?=@\S)|(?<![A-Za-z0-9_\\/-])(?=ultracode(?![A-Za-z0-9_]))", re.IGNORECASE)
_JOINERS = "\u200c\u200d"  # emoji and some scripts need them
_FILLERS = "\u115f\u1160\u3164\uffa0"  # blank, though Unicode counts them as letters


def _is_invisible(letter: str) -> bool:
    return letter in _FILLERS or (unicodedata.category(letter) == "Cf" and letter not in _JOINERS)


def as_message(text: str) -> str:
    """The text in a form that the client takes for a message, and never for a command or an attachment."""
    visible = "".join(letter for letter in printable(text) if not _is_invisible(letter))
    message = unicodedata.normalize("NFC", visible).strip()
    message = _ATTACHES.sub(r"\\", message)
    if _RUN_BY_THE_CLIENT.match(message):
        message = _DISARMING + message
    return f"{message} " if _CATCHES_ENTER.search(message) else message


def last_turn(status: AgentStatus) -> Turn | None:
    return status.seen.session.turn if status.seen.session else None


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
