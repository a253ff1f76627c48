"""Which key does what. A key from the settings wins over a screen's own, and a screen's own over a default."""

from collections.abc import Iterable
from functools import lru_cache

from textual.binding import Binding

from console.model.keys import KEYED_ACTIONS, Action, Shortcut, as_sent, chosen_keys
from console.model.status import AgentStatus, TurnState
from console.model.verdict import State
from console.views.tones import Line
from widgets.drawing.lines import button


@lru_cache(512)
def key_name(key: str) -> str:
    """One spelling for each key: `?` and `question_mark` are the same."""
    if len(key) == 1 and key not in ", ":
        return next(iter(Binding.make_bindings([(key, "")]))).key
    return as_sent(key)


class Keymap:
    """A shortcut whose key has been taken has none. The palette still finds it."""

    def __init__(self, setting: dict[str, str], extras: Iterable[Shortcut]) -> None:
        chosen = {action: key for action, key in chosen_keys(setting).items() if key != action.key}
        self._taken = set(chosen.values())
        self.extras = self.around_settings(extras)
        self.actions = {
            action: Shortcut(action, chosen.get(action) or self._if_free(action.key), action, action.help)
            for action in KEYED_ACTIONS
        }

    def _if_free(self, key: str) -> str:
        return "" if key in self._taken else key

    def around_settings(self, shortcuts: Iterable[Shortcut]) -> list[Shortcut]:
        return [shortcut._replace(key=self._if_free(shortcut.key)) for shortcut in shortcuts]

    def button(self, action: Action, label: str = "") -> Line:
        return button(self.actions[action].key, label or action)


def applies(action: Action, status: AgentStatus) -> bool:
    """Whether it is worth offering just now. Its key works regardless, and says what stands in the way."""
    verdict = status.verdict
    if action in status.out_of_reach:
        return False
    if action is verdict.remedy:
        return True
    match action:
        case Action.REVIVE:
            return verdict.state is State.DEAD
        case Action.ANSWER:
            return status.turn is TurnState.WAITING
        case Action.INTERRUPT:
            return status.turn is TurnState.WORKING
        case Action.ATTACH | Action.SAY:
            return status.client is not None
        case Action.ALIKE:
            return False  # the footer offers it only where it would mark more than one
        case Action.CLEAR:
            return bool(status.gate and status.gate.override)
        case Action.END:
            return not _ended_from_here(status)
        case Action.UNDO:
            return _ended_from_here(status)
        case _:
            return True


def _ended_from_here(status: AgentStatus) -> bool:
    end = status.memory.end
    return bool(end and end.ours) and status.verdict.state in (State.STOPPING, State.OFF)
