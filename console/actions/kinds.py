"""What each kind of loop can be asked to do. An action left out fails mypy, and a request left out fails the import."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, assert_never, get_args

from console.actions import (
    aspirations,
    attach,
    codex,
    end,
    plain,
    presence,
    prompt,
    recall,
    resume,
    revive,
    steward,
    stop_hook,
    talk,
)
from console.actions.context import ActionContext, try_writing
from console.actions.viewer import with_viewer
from console.model import action as requests
from console.model.action import BaseRequest, Outcome, Request
from console.model.base import Refusal
from console.model.keys import Action
from console.model.observation import Kind

R = TypeVar("R", bound=BaseRequest)
Handler = Callable[[ActionContext, Any], Outcome]
Handlers = dict[tuple[Kind, type[BaseRequest]], Handler]

_IN_A_TERMINAL = (Kind.ENGRAM, Kind.ASPIRATIONS, Kind.CLAUDE)
_NO_TERMINAL = "does not record which terminal it runs in"


class Support(NamedTuple):
    handlers: Handlers
    why_not: str = "cannot do that"  # completes "a loop of kind …", for a kind that has no handler


def _on(request: type[R], handler: Callable[[ActionContext, R], Outcome], *kinds: Kind) -> Handlers:
    return {(kind, request): handler for kind in kinds}


def _support(action: Action) -> Support | None:
    """None for what the console does by itself, without the agent's side."""
    match action:
        case Action.TRIAGE:
            return Support(
                _on(requests.Recall, recall.recall, *Kind) | _on(requests.ReadRecord, recall.read_record, *Kind)
            )
        case Action.REPORT:
            return Support(_on(requests.Recount, recall.recount, *Kind))
        case Action.DOCTOR:
            return Support(
                _on(requests.TryWriting, try_writing, *Kind)
                | _on(requests.TryWriting, aspirations.try_writing, Kind.ASPIRATIONS)
                | _on(requests.FindStopHook, stop_hook.find_stop_hook, Kind.ENGRAM)
            )
        case Action.ATTACH:
            return Support(_on(requests.FindPane, attach.find_pane, *_IN_A_TERMINAL), _NO_TERMINAL)
        case Action.REVIVE:
            return Support(
                _on(requests.PlanRevive, revive.plan_revive, Kind.ENGRAM, Kind.CLAUDE)
                | _on(requests.Revive, with_viewer(revive.revive), Kind.ENGRAM, Kind.CLAUDE)
                | _on(requests.TryTyping, revive.try_typing, Kind.ENGRAM, Kind.CLAUDE)
                | _on(requests.TryResuming, resume.try_resuming, Kind.ENGRAM, Kind.CLAUDE),
                "is not woken by a typed <loop-wake> line; triage gives its next step",
            )
        case Action.PEEK:
            return Support(_on(requests.Peek, prompt.peek, *Kind))
        case Action.ANSWER:
            return Support(
                _on(requests.PeekWhole, with_viewer(prompt.peek_whole), *_IN_A_TERMINAL)
                | _on(requests.Answer, with_viewer(prompt.answer), *_IN_A_TERMINAL),
                _NO_TERMINAL,
            )
        case Action.SAY:
            return Support(
                _on(requests.PlanSay, talk.plan_say, *_IN_A_TERMINAL)
                | _on(requests.Say, with_viewer(talk.say), *_IN_A_TERMINAL),
                _NO_TERMINAL,
            )
        case Action.INTERRUPT:
            return Support(
                _on(requests.PlanInterrupt, talk.plan_interrupt, *_IN_A_TERMINAL)
                | _on(requests.Interrupt, with_viewer(talk.interrupt), *_IN_A_TERMINAL),
                _NO_TERMINAL,
            )
        case Action.MODE | Action.USER | Action.AUTO | Action.CLEAR:
            return Support(
                _on(requests.SetMode, presence.set_mode, Kind.ENGRAM),
                "has no presence gate, so an override would mean nothing to it",
            )
        case Action.END:
            return Support(
                _on(requests.PlanEnd, end.plan_end, Kind.ENGRAM)
                | _on(requests.EndLoop, end.end_loop, Kind.ENGRAM)
                | _on(requests.PlanEnd, codex.plan_end, Kind.CODEX)
                | _on(requests.EndLoop, codex.end_loop, Kind.CODEX)
                | _on(requests.PlanEnd, aspirations.plan_stop, Kind.ASPIRATIONS)
                | _on(requests.EndLoop, aspirations.stop, Kind.ASPIRATIONS)
                | _on(requests.PlanEnd, plain.plan_end, Kind.CLAUDE)
                | _on(requests.StopLoop, with_viewer(plain.stop_loop), Kind.CLAUDE)
                | _on(requests.EndLoop, plain.dismiss, Kind.CLAUDE)
            )
        case Action.UNDO:
            return Support(
                _on(requests.UndoEnd, end.undo_end, Kind.ENGRAM) | _on(requests.UndoEnd, codex.undo_end, Kind.CODEX),
                "cannot be brought back once ended; start it again",
            )
        case Action.STEWARD:
            return Support(
                _on(requests.StewardPass, steward.run_pass, Kind.ENGRAM, Kind.CODEX)
                | _on(requests.StewardApply, steward.apply, Kind.ENGRAM, Kind.CODEX)
                | _on(requests.StewardClear, steward.clear, Kind.ENGRAM, Kind.CODEX),
                "has no ENGRAM home, so it has no steward",
            )
        case Action.MUTE | Action.DETAILS | Action.EVENTS | Action.SESSIONS | Action.FILTER | Action.HELP | Action.QUIT:
            return None
        case Action.MARK | Action.ALIKE:
            return None
        case _:
            assert_never(action)


_SUPPORT = {action: support for action in Action if (support := _support(action))}


def lacks(kind: Kind, action: Action) -> str:
    """Why this kind of loop has no such action. Empty if it has."""
    support = _SUPPORT.get(action)
    if support is None or any(handled is kind for handled, _ in support.handlers):
        return ""
    return f"a loop of kind {kind} {support.why_not}"


def handler_for(kind: Kind, request: Request) -> Handler:
    """Raises Refusal if this kind of loop has none."""
    support = _SUPPORT[request.action]
    if handler := support.handlers.get((kind, type(request))):
        return handler
    raise Refusal(f"a loop of kind {kind} {support.why_not}")


def _check_requests() -> None:
    """Every request that can be sent has a handler under its own action, and every handler's request can be sent."""
    handled = {
        request for action, support in _SUPPORT.items() for _, request in support.handlers if request.action is action
    }
    handled.add(requests.ReadTurns)  # by the home's reader, which keeps its place in the transcript
    if half_added := handled.symmetric_difference(get_args(Request)):
        raise TypeError(f"these must be both in Request and under their action's handlers: {half_added}")


_check_requests()
