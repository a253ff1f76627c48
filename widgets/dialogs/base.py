"""The two kinds of dialog: a question with choices, and a page to read."""

import time
from typing import Generic, NamedTuple, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import OptionList

from console.model.text import safe_line
from console.views.tones import Line
from widgets.drawing.lines import Lines, Page, button
from widgets.parts.footer import buttons

T = TypeVar("T")

_CHOICE_KEYS = "123456789abcdefghilmnoprstuvwxyz"  # j, k and q move and cancel
_AFTER_A_STRAY_KEY = 0.7  # seconds in which no key chooses
_FRAME_ROWS = 5


class Choice(NamedTuple, Generic[T]):
    key: str
    label: str
    value: T
    warning: str = ""
    declines: bool = False  # so it may be chosen unread


def numbered(options: dict[str, T]) -> list[Choice[T]]:
    return [Choice(str(n) if n < 10 else "", label, value) for n, (label, value) in enumerate(options.items(), 1)]


def _label(key: str, words: str, warning: str) -> Content:
    """The warning comes first, so that no length of label can push it out of sight."""
    mark = (f"[{warning}] " if warning else "", "bold $text-warning")
    return Content.assemble((f" {key or ' '}  ", "bold"), mark, safe_line(words, 1000))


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

    def on_mount(self) -> None:
        self.watch(self._page, "scroll_y", self._say_what_is_hidden)
        self.watch(self._page, "virtual_size", self._once_laid_out)

    def _once_laid_out(self) -> None:
        self.call_after_refresh(self._say_what_is_hidden)

    def _say_what_is_hidden(self) -> None:
        above = self._page.scroll_offset.y
        below = self._page.max_scroll_y - above
        hints = [f"↑ {above} more: pgup"] if above else []
        hints += [f"↓ {below} more: pgdn"] if below > 0 else []
        for box in self.query(".dialog"):
            box.border_subtitle = "  ".join(hints)

    def _answer(self, value: T | None) -> None:
        """Only while it is on top: a dialog is answered once, and never before it can be seen."""
        if self.is_mounted and self.app.screen is self:
            self.dismiss(value)

    def action_close(self) -> None:
        self._answer(None)


class Question(Dialog[T]):
    """Dismisses with the chosen value, or None.

    With `wary`, Enter alone changes nothing. With `must_read`, a choice that does not decline turns the page until the
    last one has shown.
    """

    AUTO_FOCUS = "OptionList"
    BINDINGS = [
        Binding("enter", "choose", priority=True),
        Binding("down,j", "step(1)", priority=True),
        Binding("up,k", "step(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        *(Binding(key, f"pick({key!r})", priority=True) for key in _CHOICE_KEYS),
    ]

    def __init__(
        self,
        title: str,
        body: list[Line],
        choices: list[Choice[T]],
        *,
        wary: bool = False,
        wide: bool = False,
        must_read: bool = False,
    ) -> None:
        super().__init__(title, body)
        self._choices: list[Choice[T] | Choice[None]] = [*choices, Choice("n", "Cancel", None, declines=True)]
        self._list = OptionList(*(_label(choice.key, choice.label, choice.warning) for choice in self._choices))
        self._list.compact = True
        self._list.highlighted = len(choices) if wary else 0
        self._must_read = must_read
        self._deaf_until = 0.0
        self.set_class(wide, "wide")

    def compose(self) -> ComposeResult:
        self._page.display = bool(self._page.lines)
        yield self._box(buttons(button("enter", "choose"), button("escape", "cancel")), self._page, self._list)

    def on_resize(self) -> None:
        self.call_after_refresh(self._give_the_text_all_spare_rows)

    def _give_the_text_all_spare_rows(self) -> None:
        self._page.styles.max_height = max(self.size.height - self._list.outer_size.height - _FRAME_ROWS - 1, 1)
        self._once_laid_out()

    def relabel(self, place: int, choice: Choice[T]) -> None:
        self._list.replace_option_prompt_at_index(place, _label(choice.key, choice.label, choice.warning))

    def note_stray_key(self) -> None:
        """Whoever presses keys that mean nothing here is typing at something else, and so chooses nothing."""
        self._deaf_until = time.monotonic() + _AFTER_A_STRAY_KEY

    def on_key(self, event: events.Key) -> None:
        if event.is_printable:
            self.note_stray_key()

    def _choose(self, choice: Choice[T] | Choice[None]) -> None:
        if time.monotonic() < self._deaf_until:
            self.note_stray_key()
        elif not choice.declines and self._must_read and self._page.scroll_offset.y < self._page.max_scroll_y:
            self.action_page(1)
            self.note_stray_key()
        else:
            self._answer(choice.value)

    def action_pick(self, key: str) -> None:
        if choice := next((choice for choice in self._choices if choice.key == key), None):
            self._choose(choice)
        else:
            self.note_stray_key()

    def action_choose(self) -> None:
        if self._list.highlighted is not None:
            self._choose(self._choices[self._list.highlighted])

    def action_step(self, rows: int) -> None:
        self._list.highlighted = (self._list.highlighted or 0) + rows

    def action_page(self, pages: int) -> None:
        """Through the text if that is too long to show, and otherwise through the choices."""
        if self._page.max_scroll_y:
            self._page.scroll_relative(y=pages * self._page.size.height, animate=False, immediate=True)
        else:
            self.action_step(pages * self._list.size.height)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._choose(self._choices[event.option_index])


class Reader(Dialog[None]):
    AUTO_FOCUS = "Page"
    BINDINGS = [Binding("enter,question_mark", "close", priority=True)]

    def __init__(self, title: str, body: list[Line], *, from_the_end: bool = False) -> None:
        super().__init__(title, body)
        self._from_the_end = from_the_end

    def compose(self) -> ComposeResult:
        yield self._box(button("escape", "close"), self._page)

    def on_mount(self) -> None:
        if self._from_the_end:
            self.call_after_refresh(self._page.scroll_end, animate=False)

    def on_resize(self) -> None:
        self._page.styles.max_height = max(self.size.height - _FRAME_ROWS, 1)

    def show(self, title: str, body: list[Line]) -> None:
        if self in self.app.screen_stack:
            self.query_one(".dialog").border_title = Content(safe_line(title))
            self._page.show(body)
            self._page.refresh(layout=True)
