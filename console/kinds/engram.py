"""An ENGRAM loop on Claude Code, or any loop that `loop start` declared."""

from console.actions.context import Handlers
from console.judge.alerting.unattended import left_to_a_person
from console.judge.kinds.engram import RULES
from console.kinds.kind import HAS_IT, LoopKind, Support
from console.sources.engram.source import ON_CLAUDE_CODE, EngramSource
from console.sources.past import CLAUDE_CODE_PAST
from console.sources.records import CLAUDE_CODE_RECORDS
from console.views.panels import fairies, marker, monitors, presence, steward, wake


def _load_handlers() -> Handlers:
    from console.actions import handlers

    return (
        handlers.READING
        | handlers.TALKING_TO_CLAUDE_CODE
        | handlers.REVIVING_CLAUDE_CODE
        | handlers.STEWARDING
        | handlers.ENGRAM_ON_CLAUDE_CODE
    )


KIND = LoopKind(
    name=ON_CLAUDE_CODE,
    comes_and_goes=False,
    source=EngramSource,
    rules=RULES,
    records=lambda _: CLAUDE_CODE_RECORDS,
    past=CLAUDE_CODE_PAST,
    support=Support(
        attach=HAS_IT,
        answer=HAS_IT,
        say=HAS_IT,
        interrupt=HAS_IT,
        revive=HAS_IT,
        presence=HAS_IT,
        undo=HAS_IT,
        steward=HAS_IT,
    ),
    load_handlers=_load_handlers,
    left_to_a_person=left_to_a_person,
    panels=(marker.PANEL, wake.PANEL, presence.PANEL, monitors.PANEL, fairies.PANEL, steward.PANEL),
)
