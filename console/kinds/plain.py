"""A Claude Code loop with no marker, such as /loop."""

from console.actions.context import Handlers
from console.judge.alerting.unattended import left_to_a_person
from console.judge.kinds.goal import PLAIN_RULES
from console.kinds.kind import HAS_IT, NO_GATE, NO_STEWARD, NO_UNDO, LoopKind, Support
from console.sources.claude.plain import PLAIN_LOOP, PlainSource
from console.sources.past import CLAUDE_CODE_PAST
from console.sources.records import CLAUDE_CODE_RECORDS
from console.views.panels import fairies, monitors, plain, wake


def _load_handlers() -> Handlers:
    from console.actions import handlers

    return (
        handlers.READING
        | handlers.TALKING_TO_CLAUDE_CODE
        | handlers.REVIVING_CLAUDE_CODE
        | handlers.GUARDING
        | handlers.ENDING_A_PLAIN_LOOP
    )


KIND = LoopKind(
    name=PLAIN_LOOP,
    comes_and_goes=True,
    source=PlainSource,
    rules=PLAIN_RULES,
    records=lambda _: CLAUDE_CODE_RECORDS,
    past=CLAUDE_CODE_PAST,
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
    panels=(plain.LOOP, wake.PANEL, plain.JOBS, monitors.PANEL, fairies.PANEL, plain.BUDGET),
)
