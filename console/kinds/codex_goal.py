"""A goal that Codex's /goal set."""

from console.actions.context import Handlers
from console.judge.kinds.codex_goal import RULES, left_to_a_person
from console.kinds.kind import HAS_IT, NO_GATE, NO_STEWARD, NO_UNDO, LoopKind, Support
from console.model.observation import Observation
from console.sources.codex.source import CODEX_GOAL, CodexGoalSource
from console.sources.past import CODEX_GOAL_PAST
from console.sources.records import CODEX_GOAL_RECORDS, FINISHED_CODEX_GOAL_RECORDS, ClientRecords
from console.views.panels import codex_goal, plain


def _load_handlers() -> Handlers:
    from console.actions import handlers

    return handlers.READING | handlers.TALKING_TO_CODEX | handlers.CODEX_GOAL


def _records(seen: Observation) -> ClientRecords:
    is_over = seen.codex_goal is not None and seen.codex_goal.status.is_over
    return FINISHED_CODEX_GOAL_RECORDS if is_over else CODEX_GOAL_RECORDS


KIND = LoopKind(
    name=CODEX_GOAL,
    source=CodexGoalSource,
    comes_and_goes=True,
    rules=RULES,
    records=_records,
    past=CODEX_GOAL_PAST,
    support=Support(
        attach=HAS_IT,
        answer=HAS_IT,
        say=HAS_IT,
        interrupt=HAS_IT,
        revive=HAS_IT,
        presence=NO_GATE,
        undo=NO_UNDO,
        steward=NO_STEWARD,
    ),
    load_handlers=_load_handlers,
    left_to_a_person=left_to_a_person,
    panels=(
        codex_goal.GOAL,
        codex_goal.TURN,
        codex_goal.DAEMON,
        codex_goal.LAST_WORDS,
        codex_goal.TOKENS,
        plain.BUDGET,
    ),
)
