"""A line under the table that stands for several rows, and that a key or a click unfolds."""

from textual import events
from textual.message import Message

from console.views.tones import Line, muted, text
from widgets.drawing.lines import Lines


class Group(Lines):
    class Toggled(Message):
        pass

    unfolded = False

    def heading(self, words: Line, key: Line) -> Line:
        return text(muted("− " if self.unfolded else "+ "), *words, "  ", *key)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # or its button would fold it back
        self.post_message(self.Toggled())
