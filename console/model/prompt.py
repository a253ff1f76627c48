"""What a client's terminal shows, and the prompt that it waits at."""

import re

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
    """A dialog that waits for a person."""

    text: str
    options: tuple[Option, ...] = ()  # none if they have no numbers
    cut: bool = False  # its top does not fit in the pane
    identity: str = ""  # differs for a later prompt, even one with the same words


class View(Frozen, frozen=True):
    """What `peek` saw, with credentials masked."""

    text: str
    pane: str = ""  # empty when the text is the last turns
    why_no_pane: str = ""
    prompt: Prompt | None = None
    last_words: str = ""
