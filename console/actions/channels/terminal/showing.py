"""Whether the text of `answer --showing` names what a prompt would approve."""

import re

from console.model.prompt import Prompt
from console.sources.claude.screen.dialog import QUESTION_TITLE, Dialog, dialog_of, joined
from console.sources.claude.screen.pane import squeezed
from console.sources.claude.transcript.commands import open_commands

_CLIENT_WRITES_THE_SUBTITLE = ("Fetch", "Tool use")  # in any other dialog it may be the agent's description
_ELSEWHERE = ("../", "/", "~")
_WORD_BEGINS = r"""(?<![^\s("'])"""
_WORD_ENDS = r"""(?=[)"',.:?]*(?:\s|\Z))"""


def _pattern(text: str) -> str:
    """The client may have broken a row anywhere, but a space that is missing or added makes another text."""
    words = (r"(?:\n[ │]*)?".join(map(re.escape, word)) for word in text.split())
    return r"(?:\s*\n[ │]*|\s+)".join(words)


def shows(screen_text: str, text: str) -> bool:
    return bool(re.search(_pattern(text), screen_text))


def why_not_enough(prompt: Prompt, text: str, transcript: str) -> str:
    """Why this text, which the prompt shows, is not enough to approve it unread. Empty if it is enough."""
    if QUESTION_TITLE.match(prompt.text):  # all of it is the agent's words, and an answer runs nothing
        return ""
    dialog = dialog_of(prompt)
    if dialog.is_command:
        return _why_not_the_command(dialog.body, text.strip(), transcript)
    if _names_the_call(dialog, text):
        return ""
    return "that text is only a part of a name, or of what the agent wrote in the call"


def _why_not_the_command(rows: list[str], text: str, transcript: str) -> str:
    not_whole = "that text is not the whole command"
    shown = squeezed("".join(rows))
    if shown != squeezed(text):
        return not_whole
    recorded = {_as_given(command) for command in open_commands(transcript) if squeezed(command) == shown}
    if recorded:
        return "" if recorded == {text} else not_whole
    if "\n".join(rows).strip() == text:
        return ""
    return "its transcript does not hold the command, and its pane does not show where the lines end"


def _as_given(command: str) -> str:
    """A tab reaches us as two spaces."""
    return command.replace("\t", "  ").strip()


def _names_the_call(dialog: Dialog, text: str) -> bool:
    """Whole words of the client's own rows count. The agent writes the body, so that counts only as a whole."""
    if re.search(_WORD_BEGINS + _pattern(text) + _WORD_ENDS, "\n".join(_telling_rows(dialog))):
        return True
    if dialog.is_file_change:
        return False
    wholes = (joined(dialog.body), dialog.only_argument, _fetched_address(dialog))
    return squeezed(text) in map(squeezed, wholes)


def _telling_rows(dialog: Dialog) -> list[str]:
    heading = [dialog.title, dialog.whose]
    if dialog.is_file_change and joined(dialog.subtitle).startswith(_ELSEWHERE):
        return [*heading, *dialog.subtitle]  # the question has only the file's name, as if it were the agent's own
    if dialog.is_file_change or dialog.title in _CLIENT_WRITES_THE_SUBTITLE:
        return [*heading, *dialog.subtitle, *dialog.question]
    return [*heading, *dialog.question]


def _fetched_address(dialog: Dialog) -> str:
    fetch = re.match(r"url: (.*?)\nprompt: ", "\n".join(dialog.body), re.DOTALL)
    return fetch[1] if fetch and dialog.title == "Fetch" else ""
