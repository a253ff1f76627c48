"""What each kind of loop can be asked to do."""

from collections.abc import Callable
from typing import Any

from console.actions import aspirations, codex, end, plain, presence, recall, revive, steward
from console.actions.context import ActionContext, try_writing
from console.model import action
from console.model.action import BaseRequest, Outcome
from console.model.observation import Kind

Handlers = dict[type[BaseRequest], Callable[[ActionContext, Any], Outcome]]

_COMMON: Handlers = {
    action.Recall: recall.recall,
    action.ReadRecord: recall.read_record,
    action.TryWriting: try_writing,
}
_ATTACH: Handlers = {action.FindPane: revive.find_pane}
_REVIVE: Handlers = {action.PlanRevive: revive.plan_revive, action.Revive: revive.revive}
_PRESENCE: Handlers = {action.SetMode: presence.set_mode}
_END: Handlers = {action.PlanEnd: end.plan_end, action.EndLoop: end.end_loop, action.UndoEnd: end.undo_end}
_STEWARD: Handlers = {
    action.StewardPass: steward.run_pass,
    action.StewardApply: steward.apply,
    action.StewardClear: steward.clear,
}

HANDLERS: dict[Kind, Handlers] = {
    Kind.ENGRAM: _COMMON | _ATTACH | _REVIVE | _PRESENCE | _END | _STEWARD,
    Kind.CODEX: _COMMON
    | _STEWARD
    | {action.PlanEnd: codex.plan_end, action.EndLoop: codex.end_loop, action.UndoEnd: codex.undo_end},
    Kind.ASPIRATIONS: _COMMON | _ATTACH | {action.PlanEnd: aspirations.plan_stop, action.EndLoop: aspirations.stop},
    Kind.CLAUDE: _COMMON | _ATTACH | _REVIVE | {action.PlanEnd: plain.dismiss, action.EndLoop: plain.dismiss},
}

_WHY_NOT = {
    "mode": "has no presence gate, so an override would mean nothing to it",
    "steward": "has no ENGRAM home, so it has no steward",
    "revive": "is not woken by a typed <loop-wake> line; triage gives its next step",
    "attach": "does not record which terminal it runs in",
    "undo": "cannot be brought back once ended; start it again",
}


def lacks(kind: Kind, name: str) -> str:
    """Why this kind of loop has no such action. Empty if it has."""
    if name not in _WHY_NOT or any(ask.action == name for ask in HANDLERS[kind]):
        return ""
    return f"a loop of kind {kind} {_WHY_NOT[name]}"
