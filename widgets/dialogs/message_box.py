"""The box in which a person writes a message to an agent."""

from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import TextArea

from console.views.tones import Line, muted, text
from widgets.dialogs.base import Dialog
from widgets.drawing.lines import button
from widgets.parts.footer import buttons


class Draft(NamedTuple):
    text: str
    finished: bool


class MessageBox(Dialog[Draft], inherit_bindings=False):
    """Enter is a line break, so that nothing typed or pasted can send. What was written comes back even on Esc."""

    AUTO_FOCUS = "TextArea"
    # Without priority, these come only after the box has taken the keys that were typed before them.
    BINDINGS = [Binding("ctrl+s", "finish"), Binding("escape", "close")]

    def __init__(self, title: str, body: list[Line], draft: str) -> None:
        super().__init__(title, body)
        self._area = TextArea(draft, highlight_cursor_line=False, placeholder="Your message")
        self._area.cursor_blink = False

    def compose(self) -> ComposeResult:
        self._page.display = bool(self._page.lines)
        keys = buttons(button("ctrl+s", "review and send"), button("escape", "close"), text(muted("⏎ is a new line")))
        yield self._box(keys, self._page, self._area)

    def on_mount(self) -> None:
        self._area.move_cursor(self._area.document.end)
        self.set_focus(self._area)

    def action_finish(self) -> None:
        if self._area.text.strip():
            self._answer(Draft(self._area.text, finished=True))

    def action_close(self) -> None:
        self._answer(Draft(self._area.text, finished=False))
