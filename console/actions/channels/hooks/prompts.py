"""Answering a prompt that our PermissionRequest hook holds."""

from console.actions.answering import answered, check_answer
from console.actions.channels.channel import check_not_suspended
from console.actions.context import ActionContext
from console.actions.waiting import wait_for
from console.host import sockets
from console.host.files import Document, reason
from console.host.small_files import read_object
from console.model.action import Answer, Outcome, Result
from console.model.base import Refusal
from console.model.prompt import View
from console.model.session import Client
from console.sources.claude.permission.calls import message_for, prompt_of
from console.sources.claude.permission.held import Held
from console.sources.claude.permission.request import Dialog

_ANSWER_WAIT = 10
_CLOSED = "nothing was sent: the prompt has closed since it was shown; read it again"


def answer(context: ActionContext, client: Client, held: Held, request: Answer) -> Outcome:
    check_not_suspended(client)
    greeting = held.greeting
    prompt = prompt_of(greeting)
    if unconfirmed := check_answer(prompt, request):
        return unconfirmed
    dialog = Dialog(greeting.request, client.path, read_object(client.path), greeting.since)
    message = message_for(greeting, request)
    said = answered(prompt, request)
    if not _is_taken(held, message):
        return Outcome(f"we {said}, but its hook did not reply; peek at it", Result.UNKNOWN)
    if "decision" not in message:
        next_part = context.look_again().seen.prompt
        return Outcome(f"{said} (kept until its last part is answered)", view=View("", prompt=next_part))
    if not wait_for(context, dialog.has_closed, _ANSWER_WAIT):
        return Outcome(f"we {said}, but its client still waits; look at its terminal", Result.UNKNOWN)
    return Outcome(f"{said} (through its hook)")


def _is_taken(held: Held, message: Document) -> bool:
    """False if that is not known. Raises Refusal if it was not."""
    is_sent = False
    try:
        with sockets.connected(held.socket) as line:
            if sockets.receive(line).get("id") != held.greeting.id:
                raise Refusal(_CLOSED)
            sockets.send(line, message)
            is_sent = True
            reply = sockets.receive(line)
    except OSError as error:
        if is_sent:
            return False
        if isinstance(error, FileNotFoundError | ConnectionError):
            raise Refusal(_CLOSED) from None
        raise Refusal(f"nothing was sent: its hook cannot be reached: {reason(error)}") from None
    if why := reply.get("refused"):
        raise Refusal(f"nothing was sent: {why}")
    return bool(reply)
