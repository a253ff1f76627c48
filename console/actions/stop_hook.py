"""Asking whether a Stop hook guards a loop."""

import re

from console.actions.context import ActionContext
from console.model.action import FindStopHook, Outcome, refused
from console.sources.claude.configuration import hook_commands
from console.sources.claude.folders import root_of_transcript

_OURS = re.compile(r"\bloop hook\b")
_OURS_OR_ENGRAMS = re.compile(r"\bloop hook\b|loop[-_]arm")


def find_stop_hook(context: ActionContext, _: FindStopHook) -> Outcome:
    session = context.seen.session
    home = context.seen.engram
    if session is None:
        return refused("we cannot find its session, so we cannot tell whether it has a Stop hook")
    if home and home.turn_ended and session.turn and home.turn_ended >= session.turn.started:
        return Outcome("a Stop hook ran in its last turn")
    client = context.status.client
    project = client.cwd if client else session.cwd
    commands = hook_commands(root_of_transcript(session.path), project, client.launch if client else None)
    guards = _OURS_OR_ENGRAMS if context.seen.marker else _OURS  # ENGRAM's guards only a loop with a marker
    if guards.search(commands.get("Stop", "")):
        return Outcome("the Stop hook is in its client's settings")
    return refused("no Stop hook catches a forgotten re-arm")
