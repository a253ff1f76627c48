"""What the pane of a client that we have just started shows."""

from console.actions.channels.terminal.keyboard import Keyboard
from console.actions.context import ActionContext
from console.host.panes import EXITED, Pane
from console.model.action import Outcome, Result
from console.model.base import Refusal
from console.model.status import AgentStatus
from console.model.text import masked
from console.sources.claude.screen.pane import Screen

_DIALOG_HINTS = ("enter to confirm", "esc to cancel", "esc to exit")
_ROWS_SHOWN = 12


def _text_in(context: ActionContext, pane: Pane) -> str:
    try:
        return Screen(context.host.panes.screen(pane)).text
    except Refusal:
        return EXITED


def is_at_its_prompt(context: ActionContext, status: AgentStatus) -> bool:
    try:
        Keyboard(context, status).box()
    except Refusal:
        return False
    return True


def why_it_will_not_start(context: ActionContext, pane: Pane) -> str:
    """Empty while it still may."""
    last_row = _text_in(context, pane).rpartition("\n")[2].casefold()
    if last_row.startswith(EXITED):
        return "exited at once"
    if any(hint in last_row for hint in _DIALOG_HINTS):
        return "waits at a dialog, which only a person may answer; attach, then revive again"
    return ""


def stalled(context: ActionContext, pane: Pane, what: str) -> Outcome:
    rows = [row for row in masked(_text_in(context, pane)).split("\n") if row.strip(" ─")]
    message = f"its client was started in tmux pane {pane.id}, and {what}"
    return Outcome(message, Result.UNKNOWN, tuple(rows[-_ROWS_SHOWN:]))
