"""Asking whether a Stop hook guards a loop."""

from console.actions.context import ActionContext
from console.model.action import FindStopHook, Outcome, refused
from console.sources.claude.stop_hook import settings_have_stop_hook


def find_stop_hook(context: ActionContext, _: FindStopHook) -> Outcome:
    session = context.seen.session
    home = context.seen.engram
    if session is None:
        return refused("we cannot find its session, so we cannot tell whether it has a Stop hook")
    if home and home.turn_ended and session.turn and home.turn_ended >= session.turn.started:
        return Outcome("a Stop hook ran in its last turn")
    project = context.status.client.cwd if context.status.client else session.cwd
    if settings_have_stop_hook(
        session.path.rpartition("/projects/")[0], project, has_marker=context.seen.marker is not None
    ):
        return Outcome("the Stop hook is in its client's settings")
    return refused("no Stop hook catches a forgotten re-arm")
