"""A client in the background has no pane. For one action, `claude attach` gives it one, in a tmux server of our own.

That shows the session's own input box, with any draft in it, so every check on a pane holds there too.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import TypeVar

from console.actions.attach import job_command
from console.actions.context import ActionContext
from console.actions.waiting import wait_for
from console.host.panes import Pane
from console.model.action import Outcome
from console.model.base import Refusal
from console.sources.claude.screen.pane import Screen

R = TypeVar("R")

_ATTACH_WAIT = 30
_REDRAW = 0.5  # it first replays what it drew for its last viewer


def _open(context: ActionContext, opened: ExitStack) -> Pane:
    client = context.look_again().client
    panes = context.host.panes
    if client is None or not client.background:  # attaching to a job that has stopped would start it again
        raise Refusal("its client has just changed")
    pane = opened.enter_context(panes.borrowed(job_command(context, client)))

    def is_drawn() -> bool:
        screen = Screen(panes.screen(pane))
        return bool("──" in screen.text or screen.prompt.options)

    try:
        drawn = wait_for(context, is_drawn, _ATTACH_WAIT)
    except Refusal:
        drawn = False
    if not drawn:
        raise Refusal(f"claude attach {client.job_id} did not show its session; attach to see why")
    time.sleep(_REDRAW)
    return pane


def with_viewer(handler: Callable[[ActionContext, R], Outcome]) -> Callable[[ActionContext, R], Outcome]:
    """Only for a request that writes: attaching runs a program, and resizes the session's screen."""

    def handle(context: ActionContext, request: R) -> Outcome:
        with ExitStack() as opened:
            return handler(context._replace(viewer=cache(lambda: _open(context, opened))), request)

    return handle
