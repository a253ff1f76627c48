"""An agent of the aspirations loop."""

from console.actions.context import Handlers
from console.judge.kinds.aspirations import RULES
from console.kinds.kind import HAS_IT, NO_GATE, NO_STEWARD, NO_UNDO, LoopKind, Support
from console.sources.aspirations.source import ASPIRATIONS, AspirationsSource
from console.sources.past import ASPIRATIONS_PAST
from console.sources.records import CLAUDE_CODE_RECORDS
from console.views.panels import aspirations, monitors


def _load_handlers() -> Handlers:
    from console.actions import handlers

    return handlers.READING | handlers.TALKING_TO_CLAUDE_CODE | handlers.ASPIRATIONS


KIND = LoopKind(
    name=ASPIRATIONS,
    comes_and_goes=False,
    source=AspirationsSource,
    rules=RULES,
    records=lambda _: CLAUDE_CODE_RECORDS,
    past=ASPIRATIONS_PAST,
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
    left_to_a_person=None,
    panels=(
        aspirations.GOAL,
        aspirations.WAKE,
        aspirations.RUNNER,
        monitors.OPTIONAL,
        aspirations.FAIRIES,
        aspirations.QUESTIONS,
    ),
)
