"""The finished loops: one line under the table, which stands for their rows until it is unfolded."""

from collections.abc import Collection

from console.fleet.finished import is_finished
from console.model.status import AgentStatus
from console.model.text import count
from console.views.tones import Line, muted, text
from widgets.parts.group import Group

_LEAST_GROUP = 2  # the group's line would save no room for one


class FinishedGroup(Group):
    members = 0  # 0 if there is no group

    def rows_among(self, everyone: list[AgentStatus], in_hand: Collection[str]) -> list[AgentStatus]:
        """Those that get a row, the finished ones last and newest first.

        `in_hand` are the keys of the selected and the marked agents, whose rows must not vanish under a key.
        """
        finished = sorted(filter(is_finished, everyone), key=_newest_first)
        if len(finished) < _LEAST_GROUP:
            self.members = 0
            return everyone
        self.members = len(finished)
        others = [each for each in everyone if not is_finished(each)]
        if self.unfolded:
            return others + finished
        rows = others + [each for each in finished if each.key in in_hand]
        return rows or finished[:1]

    def repaint(self, key: Line) -> None:
        heading = text(muted(count(self.members, "finished loop")))
        self.show([self.heading(heading, key)] if self.members else [])


def _newest_first(status: AgentStatus) -> float:
    return -(status.verdict.since or 0)
