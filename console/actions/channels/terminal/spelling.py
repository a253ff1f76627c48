"""Text in a form that is safe to type at Claude Code's prompt."""

import re
import unicodedata

from console.model.text import printable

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
