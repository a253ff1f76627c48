"""The box in which a filter is typed. It is loaded when first asked for, to keep the first frame early."""

import asyncio

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Label

from console.views.tones import muted, text
from widgets.drawing.lines import Lines, button
from widgets.parts.footer import buttons


class FilterBar(Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self.box = Input(
            placeholder="a name, state, cause or topic",
            restrict=r"[^\x00-\x1f\x7f-\x9f]*",
            max_length=80,
            select_on_focus=False,
            compact=True,
        )
        self.box.cursor_blink = False
        self._tally = Lines()

    def compose(self) -> ComposeResult:
        yield from (Label("Filter: "), self.box, self._tally)

    def show_tally(self, shown: int, total: int, *, typing: bool) -> None:
        show_all = () if typing else button("escape", "show all")
        self._tally.show([buttons(text(muted(f"{shown} of {total} agents")), show_all)])

    async def caught_up(self) -> None:
        """Returns once the box has taken every key that was typed before now."""
        done = asyncio.Event()
        if self.box.call_later(done.set):
            await done.wait()
