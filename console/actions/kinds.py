"""The handler of each request, for each kind of loop. A request left out fails the import."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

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
from console.actions.support import lacks
from console.actions.viewer import with_viewer
from console.model import action as requests
from console.model.action import BaseRequest, Outcome, Request
from console.model.base import Refusal
from console.model.observation import Kind

R = TypeVar("R", bound=BaseRequest)
Handler = Callable[[ActionContext, Any], Outcome]
Handlers = dict[tuple[Kind, type[BaseRequest]], Handler]


def _on(request: type[R], handler: Callable[[ActionContext, R], Outcome], *kinds: Kind) -> Handlers:
    """With no kind named, for every kind that has the request's action."""
    kinds = kinds or tuple(kind for kind in Kind if not lacks(kind, request.action))
    return {(kind, request): handler for kind in kinds}


_HANDLERS = (
    _on(requests.Recall, recall.recall)
    | _on(requests.ReadRecord, recall.read_record)
    | _on(requests.Recount, recall.recount)
    | _on(requests.TryWriting, try_writing)
    | _on(requests.TryWriting, aspirations.try_writing, Kind.ASPIRATIONS)
    | _on(requests.FindStopHook, stop_hook.find_stop_hook, Kind.ENGRAM)
    | _on(requests.FindPane, attach.find_pane)
    | _on(requests.PlanRevive, revive.plan_revive)
    | _on(requests.Revive, with_viewer(revive.revive))
    | _on(requests.TryTyping, revive.try_typing)
    | _on(requests.TryResuming, resume.try_resuming)
    | _on(requests.Peek, prompt.peek)
    | _on(requests.PeekWhole, with_viewer(prompt.peek_whole))
    | _on(requests.Answer, with_viewer(prompt.answer))
    | _on(requests.PlanSay, talk.plan_say)
    | _on(requests.Say, with_viewer(talk.say))
    | _on(requests.PlanInterrupt, talk.plan_interrupt)
    | _on(requests.Interrupt, with_viewer(talk.interrupt))
    | _on(requests.SetMode, presence.set_mode)
    | _on(requests.PlanEnd, end.plan_end, Kind.ENGRAM)
    | _on(requests.EndLoop, end.end_loop, Kind.ENGRAM)
    | _on(requests.UndoEnd, end.undo_end, Kind.ENGRAM)
    | _on(requests.PlanEnd, codex.plan_end, Kind.CODEX)
    | _on(requests.EndLoop, codex.end_loop, Kind.CODEX)
    | _on(requests.UndoEnd, codex.undo_end, Kind.CODEX)
    | _on(requests.PlanEnd, aspirations.plan_stop, Kind.ASPIRATIONS)
    | _on(requests.EndLoop, aspirations.stop, Kind.ASPIRATIONS)
    | _on(requests.PlanEnd, plain.plan_end, Kind.CLAUDE)
    | _on(requests.StopLoop, with_viewer(plain.stop_loop), Kind.CLAUDE)
    | _on(requests.EndLoop, plain.dismiss, Kind.CLAUDE)
    | _on(requests.StewardPass, steward.run_pass)
    | _on(requests.StewardApply, steward.apply)
    | _on(requests.StewardClear, steward.clear)
)


def handler_for(kind: Kind, request: Request) -> Handler:
    """Raises Refusal if this kind of loop has none."""
    if handler := _HANDLERS.get((kind, type(request))):
        return handler
    raise Refusal(lacks(kind, request.action) or f"a loop of kind {kind} cannot do that")


def _check_handlers() -> None:
    handled = {request for _, request in _HANDLERS}
    handled.add(requests.ReadTurns)  # by the home's reader, which keeps its place in the transcript
    if half_added := handled.symmetric_difference(get_args(Request)):
        raise TypeError(f"these must be both in Request and among the handlers: {half_added}")
    served = {(kind, request.action) for kind, request in _HANDLERS}
    offered = {(kind, action) for _, action in served for kind in Kind if not lacks(kind, action)}
    if served != offered:
        raise TypeError(f"these must both have a handler and be in support.py: {served ^ offered}")


_check_handlers()
