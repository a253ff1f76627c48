"""Presence overrides, written as `engram-mode` writes them."""

import json

from console.actions.context import ActionContext
from console.host import writing
from console.model.action import Outcome, SetMode
from console.model.engram import OVERRIDE_FILE, Mode
from console.model.times import iso_offset, span


def set_mode(context: ActionContext, request: SetMode) -> Outcome:
    path = f"{context.home}/{OVERRIDE_FILE}"
    now = context.host.now()
    if request.mode is None:
        return Outcome("override cleared" if writing.remove(path) else "there was no override to clear")
    expires = None if request.ttl is None else iso_offset(now + request.ttl)
    writing.write(
        path, json.dumps({"mode": request.mode, "since": iso_offset(now), "expires_at": expires}).encode(), now
    )
    if request.ttl is not None and request.ttl <= 0:
        return Outcome(f"{request.mode} override written, and already expired")
    length = "until it is cleared" if request.ttl is None else f"for {span(request.ttl)}"
    effect = "its wakes will defer" if request.mode is Mode.USER else "its wakes will proceed"
    return Outcome(f"{request.mode} override set {length}; {effect}")
