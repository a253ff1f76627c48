"""An ENGRAM loop on Codex, which a systemd timer wakes."""

from console.actions.context import Handlers
from console.judge.kinds.codex import RULES
from console.kinds.kind import HAS_IT, NO_GATE, LoopKind, Support
from console.sources.engram.source import ON_CODEX, EngramSource
from console.sources.past import CODEX_PAST
from console.sources.records import CODEX_RECORDS
from console.views.panels import codex, marker, monitors, steward, wake

_NO_TERMINAL = "does not record which terminal it runs in"


def _load_handlers() -> Handlers:
    from console.actions import handlers

    return handlers.READING | handlers.STEWARDING | handlers.ENGRAM_ON_CODEX


KIND = LoopKind(
    name=ON_CODEX,
    comes_and_goes=False,
    source=EngramSource,
    rules=RULES,
    records=lambda _: CODEX_RECORDS,
    past=CODEX_PAST,
    support=Support(
        attach=_NO_TERMINAL,
        answer=_NO_TERMINAL,
        say=_NO_TERMINAL,
        interrupt=_NO_TERMINAL,
        revive="is not woken by a typed <loop-wake> line; triage gives its next step",
        presence=NO_GATE,
        undo=HAS_IT,
        steward=HAS_IT,
    ),
    load_handlers=_load_handlers,
    left_to_a_person=None,
    panels=(marker.PANEL, wake.PANEL, codex.BRIDGE, monitors.OPTIONAL, codex.FAIRIES, steward.PANEL),
)
