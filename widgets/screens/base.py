"""What the app asks of each full screen."""

from textual.screen import Screen

from console.model.keys import Action, Shortcut
from console.model.status import AgentStatus
from console.views.tones import Line
from widgets.context import ScreenContext
from widgets.keymap import key_name

BACK = Shortcut("back", "escape", "back", "Back to the fleet")


class ConsoleScreen(Screen[None]):
    OWN_KEYS: tuple[Shortcut, ...] = ()  # each is named for a Textual action of the screen's
    LEFT_OUT: tuple[Action, ...] = ()  # actions that mean nothing here

    def __init__(self, context: ScreenContext) -> None:
        super().__init__()
        self.context = context

    @property
    def subject(self) -> AgentStatus | None:
        """The agent that a key would act on."""
        raise NotImplementedError

    @property
    def typing(self) -> bool:
        """Keys are text just now, and none of them acts."""
        return False

    def own_keys(self) -> list[Shortcut]:
        return self.context.keys.around_settings(self.OWN_KEYS)

    def shortcuts(self) -> list[Shortcut]:
        """Everything that can be asked for here. Of two with one key, the first has it."""
        keys = self.context.keys
        actions = (shortcut for action, shortcut in keys.actions.items() if action not in self.LEFT_OUT)
        found: list[Shortcut] = []
        for shortcut in (*self.own_keys(), *keys.extras, *actions):
            taken = any(other.key == shortcut.key for other in found)
            found.append(shortcut._replace(key="") if taken else shortcut)
        return found

    def shortcut_for(self, key: str) -> Shortcut | None:
        for shortcut in self.shortcuts():
            if shortcut.key and key_name(shortcut.key) == key_name(key):
                return shortcut
        return None

    def repaint(self) -> None:
        raise NotImplementedError

    def help_lines(self) -> list[Line]:
        raise NotImplementedError
