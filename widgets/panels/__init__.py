"""The six panels of each kind of loop. Each file says what its panels hold; `column.py` draws them."""

from typing import assert_never

from console.model.observation import Kind
from widgets.panels import aspirations, codex, fairies, marker, monitors, plain, presence, steward, wake
from widgets.panels.panel import Panel


def panels_of(kind: Kind) -> tuple[Panel, Panel, Panel, Panel, Panel, Panel]:
    match kind:
        case Kind.ENGRAM:
            return marker.PANEL, wake.PANEL, presence.PANEL, monitors.PANEL, fairies.PANEL, steward.PANEL
        case Kind.CODEX:
            return marker.PANEL, wake.PANEL, codex.BRIDGE, monitors.OPTIONAL, codex.FAIRIES, steward.PANEL
        case Kind.ASPIRATIONS:
            return (
                aspirations.GOAL,
                aspirations.WAKE,
                aspirations.RUNNER,
                monitors.OPTIONAL,
                aspirations.FAIRIES,
                aspirations.QUESTIONS,
            )
        case Kind.CLAUDE:
            return plain.LOOP, wake.PANEL, plain.JOBS, monitors.PANEL, fairies.PANEL, plain.BUDGET
        case _:
            assert_never(kind)
