"""The line in which a filter is typed."""

from collections.abc import Callable

from textual.widgets import Input


class FilterBox(Input):
    def __init__(self, value: str, changed: Callable[[str], None]) -> None:
        super().__init__(value, placeholder="name, state, cause, kind or topic", id="filter", compact=True)
        self.cursor_blink = False
        self._changed = changed

    def on_mount(self) -> None:
        self.focus()

    def on_input_changed(self) -> None:
        self._changed(self.value)

    def on_input_submitted(self) -> None:
        self.screen.query_one("FleetTable").focus()
        self.remove()
