"""The two kinds of dialog: a question with choices, and a page to read."""

from typing import Generic, NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList

from console.model.text import safe_line
from console.views.tones import Line
from widgets.footer import buttons
from widgets.lines import Lines, Page, button

T = TypeVar("T")

_CHOICE_KEYS = "123456789abcdefghilmnoprstuvwxyz"  # j, k and q move and cancel


class Choice(NamedTuple, Generic[T]):
    key: str
    label: str
    value: T


def numbered(options: dict[str, T]) -> list[Choice[T]]:
    return [Choice(str(n) if n < 10 else "", label, value) for n, (label, value) in enumerate(options.items(), 1)]


class Dialog(ModalScreen[T | None]):
    """Its bindings have priority, so each key of a burst is dealt with before the next is read."""

    BINDINGS = [Binding("escape,q", "close", priority=True)]

    def __init__(self, title: str, body: list[Line]) -> None:
        super().__init__()
        self._heading = title
        self._page = Page()
        self._page.lines = body

    def _box(self, keys: Line, *children: Widget) -> Vertical:
        footnote = Lines(classes="footnote")
        footnote.lines = [keys]
        box = Vertical(*children, footnote, classes="dialog")
        box.border_title = Content(safe_line(self._heading))
        return box

    def _answer(self, value: T | None) -> None:
        """Only while it is on top: a dialog is answered once, and never before it can be seen."""
        if self.is_mounted and self.app.screen is self:
            self.dismiss(value)

    def action_close(self) -> None:
        self._answer(None)


class Question(Dialog[T]):
    """Dismisses with the chosen value, or None. With `wary`, Enter alone changes nothing."""

    AUTO_FOCUS = "OptionList"
    BINDINGS = [
        Binding("enter", "choose", priority=True),
        Binding("down,j", "step(1)", priority=True),
        Binding("up,k", "step(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        *(Binding(key, f"pick({key!r})", priority=True) for key in _CHOICE_KEYS),
    ]

    def __init__(self, title: str, body: list[Line], choices: list[Choice[T]], *, wary: bool = False) -> None:
        super().__init__(title, [*body, ()] if body else [])
        self._choices: list[Choice[T] | Choice[None]] = [*choices, Choice("n", "Cancel", None)]
        labels = (
            Content.assemble((f" {choice.key or ' '}  ", "bold"), safe_line(choice.label)) for choice in self._choices
        )
        self._list = OptionList(*labels, compact=True)
        self._list.highlighted = len(choices) if wary else 0

    def compose(self) -> ComposeResult:
        self._page.display = bool(self._page.lines)
        yield self._box(buttons(button("enter", "choose"), button("escape", "cancel")), self._page, self._list)

    def action_pick(self, key: str) -> None:
        if choice := next((choice for choice in self._choices if choice.key == key), None):
            self._answer(choice.value)

    def action_choose(self) -> None:
        if self._list.highlighted is not None:
            self._answer(self._choices[self._list.highlighted].value)

    def action_step(self, rows: int) -> None:
        self._list.highlighted = (self._list.highlighted or 0) + rows

    def action_page(self, pages: int) -> None:
        """Through the text if that is too long to show, and otherwise through the choices."""
        if self._page.max_scroll_y:
            self._page.scroll_relative(y=pages * self._page.size.height, animate=False)
        else:
            self.action_step(pages * self._list.size.height)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._answer(self._choices[event.option_index].value)


class TextQuestion(Dialog[str]):
    """Dismisses with what was typed, or None."""

    AUTO_FOCUS = "Input"

    def compose(self) -> ComposeResult:
        yield self._box(buttons(button("enter", "go on"), button("escape", "cancel")), Input())

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self._answer(event.value)


class Reader(Dialog[None]):
    AUTO_FOCUS = "Page"
    BINDINGS = [Binding("enter,question_mark", "close", priority=True)]

    def compose(self) -> ComposeResult:
        yield self._box(button("escape", "close"), self._page)
