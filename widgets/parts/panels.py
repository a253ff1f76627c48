"""The six panels in one frame, each as tall as what it holds."""

from textual import events
from textual.message import Message

from console.kinds.registry import USUAL_KIND, kind_named
from console.model.status import AgentStatus
from console.views.panels.panel import Panel, SixPanels
from console.views.tones import Line, Tone, muted, text
from widgets.drawing.fitting import fitted, hanging, packed, shared_out, width_of
from widgets.drawing.lines import UNDRAWABLE, Lines
from widgets.screens.layout import FRAMED_PANELS, TITLE_WIDTH
from widgets.tasks import contained

_PANELS = 6
_LEFT = ("│ ", Tone.FAINT)
_RIGHT = (" │", Tone.FAINT)


def panels_of(status: AgentStatus | None) -> SixPanels:
    return kind_named(status.seen.kind if status else USUAL_KIND).panels


def panel_lines(panel: Panel, status: AgentStatus, now: float) -> list[Line]:
    """A panel that fails costs only itself."""
    with contained(f"drawing the {panel.title} panel"):
        return panel.lines(status, now)
    return [UNDRAWABLE]


class PanelColumn(Lines):
    class Opened(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.chosen: int | None = None
        self._panel_at_row: list[int] = []
        self._built_from: object = None

    def step(self, by: int) -> None:
        """Through the six, and then to none."""
        place = _PANELS if self.chosen is None else self.chosen
        place = (place + by) % (_PANELS + 1)
        self.chosen = None if place == _PANELS else place

    def chosen_panel(self, status: AgentStatus) -> Panel | None:
        return None if self.chosen is None else panels_of(status)[self.chosen]

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self._panel_at_row):
            self.chosen = self._panel_at_row[event.y]
            self.post_message(self.Opened())

    def repaint(self, status: AgentStatus | None, now: float, width: int, height: int, hint: Line) -> None:
        """The hint stands in the bottom of the frame."""
        if not height:
            return
        panels = panels_of(status)
        contents: list[list[Line]] = [panel_lines(panel, status, now) if status else [()] for panel in panels]
        inputs = (panels, contents, width, height, self.chosen, hint)
        if inputs != self._built_from:
            self._built_from = inputs
            self.show([*self._rows(panels, contents, width, height), _bottom_rule(width, hint)])

    def _rows(self, panels: SixPanels, contents: list[list[Line]], width: int, height: int) -> list[Line]:
        framed = height >= FRAMED_PANELS
        inner = width - 4 if framed else width - 4 - TITLE_WIDTH
        if not framed:  # one long line says more than a short one
            contents = [_run_together(lines, 1) for lines in contents]
        wanted = [sum(min(len(hanging(line, inner)), 3) for line in lines) for lines in contents]
        shares = shared_out(wanted, height - (_PANELS + 1 if framed else 2))
        rows: list[Line] = [] if framed else [_rule("╭", "╮", width)]
        self._panel_at_row = [0] * len(rows)
        draw_panel = self._under_title if framed else self._beside_title
        for place, (panel, lines, share) in enumerate(zip(panels, contents, shares, strict=True)):
            body = packed(_run_together(lines, share), inner, share)
            block = draw_panel(place, panel, body, width)
            rows += block
            self._panel_at_row += [place] * len(block)
        return rows

    def _title(self, place: int, panel: Panel) -> Line:
        return text((f"▸ {panel.title}", Tone.KEY) if place == self.chosen else (panel.title, Tone.STRONG))

    def _under_title(self, place: int, panel: Panel, body: list[Line], width: int) -> list[Line]:
        heading = text(" ", *self._title(place, panel), muted(f" {panel.gloss}".rstrip()), " ")
        left, right = "├┤" if place else "╭╮"
        return [_rule(left, right, width, heading), *((_LEFT, *fitted(row, width - 4), _RIGHT) for row in body)]

    def _beside_title(self, place: int, panel: Panel, body: list[Line], width: int) -> list[Line]:
        inner = width - 4 - TITLE_WIDTH
        titles = [self._title(place, panel), *[()] * (len(body) - 1)]
        return [
            (_LEFT, *fitted(title, TITLE_WIDTH), *fitted(row, inner), _RIGHT)
            for title, row in zip(titles, body, strict=True)
        ]


def _run_together(lines: list[Line], most: int) -> list[Line]:
    """At most that many lines: the last takes in those that would be left out."""
    rest = tuple(span for line in lines[most - 1 :] for span in (muted(" · "), *line))
    return [*lines[: most - 1], rest[1:]] if len(lines) > most else lines


def _bottom_rule(width: int, hint: Line) -> Line:
    return _rule("╰", "╯", width, text(" ", *hint, " ") if hint else ())


def _rule(left: str, right: str, width: int, heading: Line = ()) -> Line:
    length = max(width - 4 - width_of(heading), 0)
    return text((f"{left}─", Tone.FAINT), *heading, ("─" * length, Tone.FAINT), (f"─{right}", Tone.FAINT))
