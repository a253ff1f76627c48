"""How the main screen's room is shared out: agents' rows first, then the verdict and the panels, then the activity."""

from typing import NamedTuple

FRAMED_PANELS = 13  # rows for six panels, each under its title
COMPACT_PANELS = 8  # each beside its title
_LEAST_VERDICT = 2
_FULL_VERDICT = 4
_LEAST_TABLE = 3
_LEAST_SESSIONS = 4  # beyond these, the group takes no row from the agents
_TALL = 32  # from here up, a long table scrolls rather than squeeze the panels
TITLE_WIDTH = 12
_LEAST_ACTIVITY = 30


class Layout(NamedTuple):
    table: int = 0  # rows
    verdict: int = 0
    panels: int = 0
    panel_width: int = 0  # the rest of the width is the activity's
    sessions: int = 0  # rows


def arrange(width: int, rows: int, agents: int, sessions: int = 0) -> Layout:
    """`rows` is what the header, the banner and the footer leave. `sessions` is the rows that their group wants."""
    free = rows - _LEAST_VERDICT - COMPACT_PANELS
    sessions = min(sessions, max(free - agents - 1, min(_LEAST_SESSIONS, free - _LEAST_TABLE), 0))
    return _without_sessions(width, rows - sessions, agents)._replace(sessions=sessions)


def _without_sessions(width: int, rows: int, agents: int) -> Layout:
    verdict = _LEAST_VERDICT if rows >= _LEAST_TABLE + _LEAST_VERDICT else 0
    panels = COMPACT_PANELS if rows >= _LEAST_TABLE + verdict + COMPACT_PANELS and width >= 40 else 0
    if rows >= _TALL and panels:
        verdict = _FULL_VERDICT
        panels = FRAMED_PANELS
    table = max(min(agents + 1, rows - verdict - panels), 1)
    spare = rows - table - verdict - panels
    if panels and panels + spare >= FRAMED_PANELS:
        spare -= FRAMED_PANELS - panels
        panels = FRAMED_PANELS
    if verdict:
        verdict += max(min(spare, _FULL_VERDICT - verdict), 0)
    if not panels:
        return Layout(table, verdict)
    panels = rows - table - verdict
    panel_width = min(max(width * 2 // 5, 46), 66)
    if panels < FRAMED_PANELS:
        panel_width += TITLE_WIDTH
    return Layout(table, verdict, panels, panel_width if width - panel_width >= _LEAST_ACTIVITY else width)
