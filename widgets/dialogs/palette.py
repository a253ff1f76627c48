"""Textual's command palette, with the keys that would crash it made safe."""

from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.command import CommandPalette


class Palette(CommandPalette):
    BINDINGS = [  # paging reads the lines of a list that may not have been laid out yet
        Binding("pagedown", "command_list('last')", show=False),
        Binding("pageup", "command_list('first')", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(placeholder="Search for an action…", id="--command-palette")

    def dismiss(self, result: None = None) -> AwaitComplete:
        """A second key of a burst must not close the screen beneath."""
        return super().dismiss(result) if self.app.screen is self else AwaitComplete()
