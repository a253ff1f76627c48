"""Which channel carries what, to a client of Claude Code."""

from console.actions.channels.channel import Interrupter, Message, Messenger, Sent, StillWanted, reachable_client
from console.actions.channels.hooks.mailbox import Mailbox, NotTaken
from console.actions.channels.terminal.terminal import Terminal
from console.actions.context import ActionContext
from console.judge.reach import mailbox_can_wake
from console.model.base import Refusal
from console.model.observation import Reach
from console.sources.claude.reach import runs_our_hooks


class NoChannel(Refusal):
    def __init__(self, why: str, fix: str) -> None:
        super().__init__(f"{why}; {fix}")
        self.why = why
        self.fix = fix


def _reach(context: ActionContext) -> Reach:
    reachable_client(context.status)
    return context.seen.reach or Reach(pane=True)


def _no_mailbox(context: ActionContext) -> NoChannel:
    fix = "as the agent, run `engram-console loop hook --install`, then type /compact in its terminal"
    if runs_our_hooks(reachable_client(context.status), "FileChanged", "CwdChanged"):
        fix = "type /compact in its terminal, so that it takes up the hooks that were installed after it started"
    return NoChannel("its client is not in a tmux pane, and our hooks are not known to run in it", fix)


def messenger_for(context: ActionContext, message: Message) -> Messenger:
    """A wake needs no keystroke. A person's words are typed where they can be, as only then do they count as theirs."""
    reach = _reach(context)
    if message.is_wake and mailbox_can_wake(context.status):
        needs_erasing = reach.pane and Terminal(context).holds_leftover(message)
        return Terminal(context) if needs_erasing else Mailbox(context)
    if reach.pane:
        return Terminal(context)
    if message.command:
        raise Refusal(f"{message.command} must be typed, and its client is not in a tmux pane")
    if not reach.mailbox:
        raise _no_mailbox(context)
    if message.is_wake:
        raise NoChannel(
            "its turn was interrupted, so only a typed prompt can set it going, and its client is not in a tmux pane",
            "in its terminal, tell it to carry on",
        )
    return Mailbox(context)


def send(context: ActionContext, message: Message, still_wanted: StillWanted = lambda _: None) -> Sent:
    try:
        return messenger_for(context, message).send(message, still_wanted)
    except NotTaken:
        if not _reach(context).pane:
            raise
    return Terminal(context).send(message, still_wanted)


def can_interrupt(context: ActionContext) -> bool:
    return _reach(context).pane


def interrupter_for(context: ActionContext) -> Interrupter:
    if not can_interrupt(context):
        raise Refusal("only a key can interrupt it, and its client is not in a tmux pane; press Esc in its terminal")
    return Terminal(context)
