"""The two kinds of dialog: a question with choices, and a page to read."""

from typing import Generic, NamedTuple, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen

from console.model.text import safe_line
from console.views.tones import Line, Tone, text
from widgets.lines import Page, Rows

T = TypeVar("T")


class Choice(NamedTuple, Generic[T]):
    key: str
    label: str
    value: T


class Choices(Rows):
    def __init__(self, labels: list[Line], cursor: int) -> None:
        super().__init__()
        self._labels, self.cursor = labels, cursor

    def on_mount(self) -> None:
        self.styles.height = len(self._labels)
        self.redraw(len(self._labels))

    def row(self, index: int) -> Line:
        return self._labels[index]


def _box(title: str, footnote: str, *children: Page | Choices) -> Vertical:
    box = Vertical(*children, classes="dialog")
    box.border_title, box.border_subtitle = Content(safe_line(title)), footnote
    return box


def _page(lines: list[Line]) -> Page:
    page = Page()
    page.lines = lines
    return page


class Question(ModalScreen[T | None]):
    """Dismisses with the chosen value, or None. With `wary`, Enter alone changes nothing."""

    AUTO_FOCUS = "Choices"
    BINDINGS = [Binding("escape,q", "dismiss(None)", show=False), Binding("enter", "choose", show=False)]

    def __init__(self, title: str, body: list[Line], choices: list[Choice[T]], *, wary: bool = False) -> None:
        super().__init__()
        self._heading, self._body = title, body
        self._choices: list[Choice[T] | Choice[None]] = [*choices, Choice("n", "Cancel", None)]
        labels = [text((f" {choice.key or ' '}  ", Tone.KEY), choice.label) for choice in self._choices]
        self._list = Choices(labels, len(choices) if wary else 0)

    def compose(self) -> ComposeResult:
        yield _box(
            self._heading, "⏎ choose  esc cancel", *([_page([*self._body, ()])] if self._body else []), self._list
        )

    def on_key(self, event: events.Key) -> None:
        if choice := next((choice for choice in self._choices if choice.key == event.character), None):
            event.stop()
            self.dismiss(choice.value)

    def action_choose(self) -> None:
        self.dismiss(self._choices[self._list.cursor].value)

    def on_rows_opened(self) -> None:
        self.action_choose()


class Reader(ModalScreen[None]):
    AUTO_FOCUS = "Page"
    BINDINGS = [Binding("escape,enter,q,question_mark", "dismiss", show=False)]

    def __init__(self, title: str, lines: list[Line]) -> None:
        super().__init__()
        self._heading, self._lines = title, lines

    def compose(self) -> ComposeResult:
        yield _box(self._heading, "esc close", _page(self._lines))


def numbered(options: dict[str, T]) -> list[Choice[T]]:
    return [Choice(str(n) if n < 10 else "", label, value) for n, (label, value) in enumerate(options.items(), 1)]
