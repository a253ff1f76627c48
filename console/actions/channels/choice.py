"""Which channel carries what, to a client of Claude Code."""

from console.actions.channels.channel import Interrupter, Message, Messenger
from console.actions.channels.terminal.terminal import Terminal
from console.actions.context import ActionContext


def messenger_for(context: ActionContext, message: Message) -> Messenger:
    return Terminal(context)


def interrupter_for(context: ActionContext) -> Interrupter:
    """Only a key can interrupt."""
    return Terminal(context)
