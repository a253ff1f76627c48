"""A Claude Code session that the Ralph plugin keeps at one task."""

from console.actions.context import Handlers
from console.judge.alerting.unattended_goals import left_to_a_person
from console.judge.kinds.goal import RULES
from console.kinds.kind import HAS_IT, NO_GATE, NO_STEWARD, LoopKind, Support
from console.model.goal import GoalKind
from console.sources.claude.plain import PlainSource
from console.sources.past import CLAUDE_CODE_PAST
from console.sources.records import CLAUDE_CODE_RECORDS
from console.views.panels import fairies, goal, monitors, plain


def _load_handlers() -> Handlers:
    from console.actions import handlers

    return handlers.READING | handlers.TALKING_TO_CLAUDE_CODE | handlers.REVIVING_CLAUDE_CODE | handlers.RALPH


KIND = LoopKind(
    name=GoalKind.RALPH.value,
    source=PlainSource,
    rules=RULES,
    records=lambda _: CLAUDE_CODE_RECORDS,
    past=CLAUDE_CODE_PAST,
    support=Support(
        attach=HAS_IT,
        answer=HAS_IT,
        say=HAS_IT,
        interrupt=HAS_IT,
        revive=HAS_IT,
        presence=NO_GATE,
        undo=HAS_IT,
        steward=NO_STEWARD,
    ),
    load_handlers=_load_handlers,
    left_to_a_person=left_to_a_person,
    comes_and_goes=True,
    panels=(goal.TASK, goal.ROUND, goal.FINISH, monitors.PANEL, fairies.PANEL, plain.BUDGET),
)
