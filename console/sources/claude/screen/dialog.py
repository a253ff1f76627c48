"""The parts of a dialog in which Claude Code asks a person."""

import re
from typing import NamedTuple

from console.model.prompt import Prompt

QUESTION_TITLE = re.compile(r" *Ask(?: ·|  )")  # of the agent's own question, with a tab for each if it has several
_RULE = "╌╌╌"  # in the first column, where only the client draws
_FIRST_OPTION = re.compile(r"\s*(?:❯ )?1\. ")
_FILE_LINE = re.compile(r"\s*\d+ ")
_MARGIN = re.compile(r"^ (?:│ ?)?")


class Dialog(NamedTuple):
    """A request for permission has a title, perhaps a subtitle, a body between two rules, and a question."""

    title: str
    whose: str  # such as "from the general-purpose agent"
    subtitle: list[str]  # a file's path, or the agent's description of a command
    body: list[str]  # a command, a call's arguments, or what is to be written in a file
    question: list[str]

    @property
    def is_command(self) -> bool:
        return "command" in self.title or self.title == "Monitor"

    @property
    def is_file_change(self) -> bool:
        if self.is_command or not self.subtitle:
            return False
        return " file" in self.title or bool(self.body and _FILE_LINE.match(self.body[0]))

    @property
    def only_argument(self) -> str:
        """`/etc/hosts`, if the body is `Read(/etc/hosts)`."""
        call = re.fullmatch(r"\w+\((.*)\)", joined(self.body))
        return call[1] if call else ""


def dialog_of(prompt: Prompt) -> Dialog:
    """A dialog that has no rules has no body, and all below its title is its question."""
    rows = [row for row in prompt.text.split("\n") if row.strip()] or [""]
    title, _, whose = rows[0].strip().partition(" · ")
    rules = [at for at, row in enumerate(rows) if row.startswith(_RULE)]
    if not rules:
        return Dialog(title, whose, [], [], _before_the_options(rows[1:]))
    body = [_MARGIN.sub("", row) for row in rows[rules[0] + 1 : rules[-1]]]
    return Dialog(title, whose, rows[1 : rules[0]], body, _before_the_options(rows[rules[-1] + 1 :]))


def _before_the_options(rows: list[str]) -> list[str]:
    first = next((at for at, row in enumerate(rows) if _FIRST_OPTION.match(row)), len(rows))
    return rows[:first]


def joined(rows: list[str]) -> str:
    return " ".join(row.strip(" │") for row in rows)
