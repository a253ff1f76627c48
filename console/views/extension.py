"""What whoever starts the screen may add to it: a banner, and keys of its own."""

from collections.abc import Callable
from typing import NamedTuple

from console.model.keys import Shortcut
from console.model.status import AgentStatus
from console.views.tones import Line


class Menu(NamedTuple):
    title: str
    choices: dict[str, Callable[[], str]]  # each returns what to tell the user


class Extension(NamedTuple):
    banner: Callable[[], list[Line]] = list
    commands: tuple[tuple[Shortcut, Callable[[AgentStatus | None], Menu | None]], ...] = ()
    spotlight: Callable[[], str] = str  # the name of an agent to select, whenever that changes
