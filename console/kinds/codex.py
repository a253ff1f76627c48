"""An ENGRAM loop on Codex, which a systemd timer wakes."""

from console.actions.context import Handlers
from console.judge.kinds.codex import RULES, left_to_a_person
from console.kinds.kind import HAS_IT, NO_GATE, LoopKind, Support
from console.sources.engram.source import ON_CODEX, EngramSource
from console.sources.past import CODEX_PAST
from console.sources.records import CODEX_RECORDS
from console.views.panels import codex, marker, monitors, steward, wake


def _load_handlers() -> Handlers:
    from console.actions import handlers

    return handlers.READING | handlers.TALKING_TO_CODEX | handlers.STEWARDING | handlers.ENGRAM_ON_CODEX


KIND = LoopKind(
    name=ON_CODEX,
    comes_and_goes=False,
    source=EngramSource,
    rules=RULES,
    records=lambda _: CODEX_RECORDS,
    past=CODEX_PAST,
    support=Support(
        attach=HAS_IT,
        answer=HAS_IT,
        say=HAS_IT,
        interrupt=HAS_IT,
        revive=HAS_IT,
        presence=NO_GATE,
        undo=HAS_IT,
        steward=HAS_IT,
    ),
    load_handlers=_load_handlers,
    left_to_a_person=left_to_a_person,
    panels=(marker.PANEL, wake.PANEL, codex.BRIDGE, monitors.OPTIONAL, codex.FAIRIES, steward.PANEL),
)
