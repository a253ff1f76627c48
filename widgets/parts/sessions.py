"""The sessions that are no loop: one folded line, which shows any that wait for a person."""

from rich.cells import cell_len

from console.model.activity import OtherSession
from console.model.times import span
from console.views.doing import session_cells, sessions_heading
from console.views.tones import Line, muted, text
from widgets.drawing.fitting import fitted
from widgets.parts.group import Group

_LONGEST_NAME = 32
_MOST_WHILE_FOLDED = 3


class SessionGroup(Group):
    def listed(self, sessions: list[OtherSession]) -> list[OtherSession]:
        return sessions if self.unfolded else [each for each in sessions if each.waits][:_MOST_WHILE_FOLDED]

    def rows_wanted(self, sessions: list[OtherSession]) -> int:
        return 1 + len(self.listed(sessions)) if sessions else 0

    def repaint(self, sessions: list[OtherSession], key: Line, now: float, rows: int) -> None:
        heading = self.heading(sessions_heading(sessions), key)
        listed = self.listed(sessions)
        shown = listed if len(listed) < rows else listed[: max(rows - 2, 1)]
        name_width = min(max((cell_len(each.name) for each in shown), default=0), _LONGEST_NAME)
        lines = [heading, *(_row(each, now, name_width) for each in shown)]
        if len(shown) < len(listed):
            lines.append(text(muted(f"  and {len(listed) - len(shown):,} more; status --json lists them all")))
        self.show(lines[:rows])


def _row(session: OtherSession, now: float, name_width: int) -> Line:
    name, state, doing = session_cells(session)
    age = muted(f"{span(now - session.since) if session.since else '':<7}")
    return text("  ", *fitted(text(name), name_width), "  ", *fitted(text(state), 11), age, doing)
