"""A client's terminal: what it shows, what we mean to type in it, and how its client is started again."""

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


class Plan(Frozen, frozen=True):
    """What an action will do, with credentials masked. Sent back with the request, it holds the action to that."""

    text: str = ""  # typed, and then sent with Enter
    escape: bool = False  # Esc is pressed first
    command: tuple[str, ...] = ()  # run first, to resume the session
    folder: str = ""  # where the command runs
    last_words: str = ""


class Launch(Frozen, frozen=True):
    """How a client was seen to run. Kept in the journal, so it holds no environment and no secret."""

    program: str = ""
    options: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # the names of options whose values we would not store
    socket: str = ""  # of its tmux server
    tmux_session: str = ""


class Resume(Frozen, frozen=True):
    """Leave to start a client that is gone, and what the console knows of how."""

    command: tuple[str, ...] = ()  # the `launch` setting
    seen: Launch | None = None
