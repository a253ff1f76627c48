"""The prompt at which a client waits for a person, and what its terminal shows."""

import re
from typing import Any

from console.model.base import Frozen


class Option(Frozen, frozen=True):
    number: int
    label: str
    lasting: bool = False  # it grants rights beyond this one call
    needs_typing: bool = False  # it opens a text field, so it can only be chosen in the terminal

    @property
    def declines(self) -> bool:
        return bool(re.match(r"No\b", self.label))


class Prompt(Frozen, frozen=True):
    """A request for permission, or a question. A question with several parts is one prompt after another."""

    text: str  # all that a person must read before they answer
    options: tuple[Option, ...] = ()  # none if they have no numbers
    cut: bool = False  # its top does not fit in the pane
    identity: str = ""  # differs for a later prompt, even one with the same words
    summary: str = ""  # what it asks, in a line: `Bash git push origin main`
    # The rest is known only where the client gives the prompt as data, and not on its screen.
    tool: str = ""
    input: dict[str, Any] = {}  # the call's, whole
    subject: str = ""  # the whole command, path or address, which `answer --showing` must give
    other_names: tuple[str, ...] = ()  # what `--showing` may give instead. A command has none
    is_question: bool = False  # an answer runs nothing
    takes_several: bool = False  # more than one option may be chosen
    takes_text: bool = False  # a person's own words may answer it, or refuse it

    def chosen(self, numbers: tuple[int, ...]) -> list[Option]:
        return [option for option in self.options if option.number in numbers]


class View(Frozen, frozen=True):
    """What `peek` saw, with credentials masked."""

    text: str
    pane: str = ""  # empty when the text is the last turns
    why_no_pane: str = ""
    prompt: Prompt | None = None
    last_words: str = ""
