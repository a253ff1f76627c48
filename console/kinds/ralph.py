"""A Claude Code session that the Ralph plugin keeps at one task. It is read and judged as a goal is."""

from msgspec.structs import replace

from console.actions.context import Handlers
from console.kinds.goal import KIND as GOAL
from console.kinds.kind import HAS_IT
from console.model.goal import GoalKind
from console.views.panels import fairies, goal, monitors, plain


def _load_handlers() -> Handlers:
    from console.actions import handlers

    return handlers.READING | handlers.TALKING_TO_CLAUDE_CODE | handlers.REVIVING_CLAUDE_CODE | handlers.RALPH


KIND = replace(
    GOAL,
    name=GoalKind.RALPH.value,
    support=replace(GOAL.support, undo=HAS_IT),
    load_handlers=_load_handlers,
    panels=(goal.TASK, goal.ROUND, goal.FINISH, monitors.PANEL, fairies.PANEL, plain.BUDGET),
)
