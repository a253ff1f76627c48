"""The handler of each request that a run takes."""

from console.actions.context import on
from console.actions.handlers import READING
from console.actions.run import revive, wrapper
from console.model import action as requests

HANDLERS = (
    READING
    | on(requests.Peek, wrapper.peek)
    | on(requests.FindPane, wrapper.find_pane)
    | on(requests.TryWriting, wrapper.try_writing)
    | on(requests.SetMode, wrapper.set_mode)
    | on(requests.PlanEnd, wrapper.plan_end)
    | on(requests.EndLoop, wrapper.end)
    | on(requests.PlanInterrupt, wrapper.plan_interrupt)
    | on(requests.Interrupt, wrapper.interrupt)
    | on(requests.PlanRevive, revive.plan_revive)
    | on(requests.Revive, revive.revive)
    | on(requests.TryTyping, revive.try_typing)
    | on(requests.TryResuming, revive.try_resuming)
)
