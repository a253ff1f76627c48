"""Which keys the main screen's footer offers, and in what order."""

from console.model.keys import Action, Shortcut
from console.model.status import AgentStatus
from widgets.context import ScreenContext
from widgets.parts.marks import FOR_MANY, felled_with

KEEP_FILTER = Shortcut("keep", "enter", "keep", "")
SHOW_ALL = Shortcut("show all", "escape", "show all", "")
UNMARK = Shortcut("unmark", "escape", "unmark", "")

# The footer drops keys from the end when it runs out of room. An action that is not named here comes last.
_FIRST = (Action.TRIAGE, Action.USER, Action.AUTO, Action.CLEAR, Action.END, Action.UNDO, Action.STEWARD)
_SHOWN_ELSEWHERE = (Action.REPORT, Action.HELP, Action.QUIT, Action.SESSIONS)


def keys_for_marked(context: ScreenContext, marked: list[AgentStatus]) -> list[Shortcut]:
    offered = [action for action in FOR_MANY if any(context.offers(action, status) for status in marked)]
    return [context.keys.actions[action] for action in offered]


def keys_for_selected(
    context: ScreenContext, status: AgentStatus | None, everyone: list[AgentStatus]
) -> list[Shortcut]:
    """The key that mends the agent comes first."""
    leading = list(_FIRST)
    if status and status.verdict.remedy:
        leading = list(dict.fromkeys((status.verdict.remedy, *_FIRST)))
    trailing = [action for action in context.keys.actions if action not in leading]
    first = _offered(context, leading, status)
    if status and not context.obstacle(Action.ALIKE, status):
        alike = felled_with(status, everyone)
        if len(alike) > 1:
            first.insert(1, context.keys.actions[Action.ALIKE]._replace(label=f"mark all {len(alike)}"))
    return [*first, *context.keys.extras, *_offered(context, trailing, status)]


def _offered(context: ScreenContext, actions: list[Action], status: AgentStatus | None) -> list[Shortcut]:
    shortcuts = context.keys.actions
    listed = [action for action in actions if action in shortcuts and action not in _SHOWN_ELSEWHERE]
    return [shortcuts[action] for action in listed if context.offers(action, status)]
