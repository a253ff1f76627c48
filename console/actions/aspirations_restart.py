"""Reviving an aspirations agent with that system's own commands, which only a person may give."""

import re

from msgspec.structs import replace

from console.actions import revive
from console.actions.channels.channel import Message
from console.actions.channels.choice import send
from console.actions.context import ActionContext
from console.judge.kinds.aspirations_activity import restart_commands
from console.model.action import Outcome, PlanRevive, Result, Revive, TryTyping
from console.model.base import Refusal
from console.model.session import Life

_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def _commands(context: ActionContext, *, unattended: bool = False) -> list[Message]:
    seen = context.seen
    if unattended:
        raise Refusal("an aspirations agent is restarted only by a person")
    if seen.aspirations and seen.aspirations.runner.life is Life.FOREIGN:
        raise Refusal("its runner is on another machine; restart it there")
    if not _PLAIN_NAME.fullmatch(seen.member):
        raise Refusal("its folder's name is not one plain word, so it cannot be put in a command")
    parts = (line.partition(" ") for line in restart_commands(seen))
    return [Message(argument, command=command) for command, _, argument in parts]


def plan_restart(context: ActionContext, request: PlanRevive) -> Outcome:
    first, *later = _commands(context, unattended=request.unattended)
    planned = revive.plan_with(context, request, first)
    then = tuple(f"Once that has begun, type: {command.line}" for command in later)
    return replace(planned, details=(*planned.details, *then))


def restart(context: ActionContext, request: Revive) -> Outcome:
    """A stop can take an hour. The client keeps a command in its queue until the running turn has ended."""
    first, *later = _commands(context, unattended=request.unattended)
    outcome = revive.revive_with(context, request, first)
    if not outcome.done:
        return replace(outcome, details=(*outcome.details, *(f"After that, type: {each.line}" for each in later)))
    for command in later:
        try:
            send(context._replace(status=context.look_again()), command)
        except Refusal as error:
            message = f"{first.line} has begun, but {command.line} is left for you to type when it has ended: {error}"
            return Outcome(message, Result.UNKNOWN, outcome.details)
    typed = " and then ".join(command.line for command in (first, *later))
    return replace(outcome, details=(*outcome.details, f"It was given {typed}. If it declines, peek shows why."))


def try_typing(context: ActionContext, _: TryTyping) -> Outcome:
    return revive.try_sending(context, _commands(context)[0])
