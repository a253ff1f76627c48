"""The area to the right of the panels, which takes whatever room is spare."""

from textual.geometry import Size

from console.model.history import Entry
from console.model.times import HOUR
from console.views.tones import Line, muted, plain, text
from widgets import chrome
from widgets.context import ScreenContext
from widgets.fitting import packed
from widgets.lines import Lines


class Activity(Lines):
    """Shows the fleet's newest notable events."""

    BORDER_TITLE = "Activity"

    def __init__(self, context: ScreenContext) -> None:
        super().__init__()
        self._feed = context.feed
        self._built_from: tuple[list[Entry], Size, float] | None = None

    def repaint(self, now: float) -> None:
        source = (self._feed.recent, self.size, now // (HOUR / 4))  # at midnight, in any zone, times gain their date
        if source != self._built_from and self.size.area:
            self.show(_event_rows(self._feed.recent, now, self.size))
            self._built_from = source


def _event_rows(entries: list[Entry], now: float, size: Size) -> list[Line]:
    if not entries:
        return packed([text(muted("Deaths, recoveries and your actions will be listed here."))], *size)
    lines = chrome.entry_lines(entries[: size.height], now, align=size.width >= 60)
    return [row for line in lines for row in packed([line], size.width, 3) if plain(row).strip()][: size.height]
