"""The keys that apply, as a row of buttons."""

from console.model.keys import Shortcut
from console.views.tones import Line, text
from widgets.drawing.fitting import width_of
from widgets.drawing.lines import Lines, button


def buttons(*each: Line) -> Line:
    return tuple(span for line in each if line for span in (*line, *text("  ")))[:-1]


class Footer(Lines):
    _listed: tuple[list[Shortcut], list[Shortcut], int, Line] | None = None

    def list_keys(self, wanted: list[Shortcut], always: list[Shortcut], width: int, news: Line = ()) -> None:
        """As many of the wanted keys as fit, the first of them first, after any news."""
        if self._listed == (wanted, always, width, news):
            return
        self._listed = (wanted, always, width, news)
        first = [button(shortcut.key, shortcut.label) for shortcut in wanted if shortcut.label]
        last = [button(shortcut.key, shortcut.label) for shortcut in always]
        while first and width_of(buttons(news, *first, *last)) > width:
            first.pop()
        self.show([buttons(news, *first, *last)])
