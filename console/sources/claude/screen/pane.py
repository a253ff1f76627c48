"""What Claude Code draws in its pane. The look may change: it decides whether we type, and never judges a loop."""

import re
import textwrap
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace
from rich.cells import cell_len
from rich.text import Text

from console.model.prompt import Option, Prompt
from console.model.text import printable
from console.sources.claude.screen.dialog import QUESTION_TITLE

_RULE = re.compile("─.*─")  # a session's name, or how far the box has scrolled, may stand in it
_MORE = re.compile(r"[↑↓] \d+ more")
_CARET = "❯\u00a0"  # an earlier prompt and a dialog's choice have a plain space
_MARGINS = 5  # the most columns that the client leaves unused when it wraps
_OTHER_BOXES = re.compile(r"describe a task|Message @")  # the placeholders of the agent view, and of a subagent's box
_FOCUS_BELOW = re.compile(r"❯|\s+❯ \d+\. |\s+◯ main\s*$")
_CHOSEN = re.compile(r" +❯ \d+\. ")
_BODY_RULE = re.compile("╌{3}")
_DIALOG_TOP = re.compile("[─▔]{3}")
_HIDDEN_LINES = re.compile(r" {1,2}[↑↓] \d+ more line")
_LASTING = re.compile(r"\b(?:always|don.t ask|switch to|session|allow all|auto|bypass|trust|remember)\b|^Yes, ", re.I)
_NEEDS_TYPING = re.compile(r"(?:\[.\] )?Type something")


class Box(NamedTuple):
    """The session's own input box."""

    text: str  # without any placeholder or suggestion
    scrolled: bool = False  # only the end of its text shows

    @property
    def empty(self) -> bool:
        return not self.text and not self.scrolled


def squeezed(text: str) -> str:
    """Text as it can be compared after the client has wrapped it."""
    return "".join(text.split())


def _cells(row: Text, attribute: str) -> set[int]:
    spans = (span for span in row.spans if getattr(span.style, attribute, False))
    return {cell for span in spans for cell in range(span.start, span.end)}


def _typed(row: Text) -> str:
    """A hint is dim, except for its first letter, which is under the cursor."""
    dim = _cells(row, "dim")
    hint = dim | {cell for cell in _cells(row, "reverse") if cell + 1 in dim}
    return "".join(" " if cell in hint else letter for cell, letter in enumerate(row.plain))


class Screen:
    def __init__(self, captured: str) -> None:
        self._styled = Text.from_ansi(captured).split("\n", allow_blank=True)
        self._rows = [row.plain.rstrip(" ") for row in self._styled]

    @property
    def text(self) -> str:
        return printable("\n".join(self._rows)).replace("\u00a0", " ").strip("\n")

    @property
    def in_vim_insert_mode(self) -> bool:
        return self._says_below_the_box("-- INSERT --")

    @property
    def is_running_something(self) -> bool:
        """Whether Esc would stop a turn or a person's shell command. A narrow pane may leave the hint out."""
        return self._says_below_the_box("esc to interrupt")

    def _says_below_the_box(self, words: str) -> bool:
        return any(words in row for row in self._rows[self._last(_RULE) or 0 :])

    @property
    def has_text_cursor(self) -> bool:
        """Whether a dialog's chosen option is a text field, where a digit would be typed and not chosen."""
        chosen = self._chosen_row()
        return chosen is not None and len(_cells(self._styled[chosen], "reverse")) == 1

    @property
    def box(self) -> Box | None:
        """None if a dialog, another view or another program has the keys, or if we do not know this screen."""
        rows = self._rows
        bottom = self._last(_RULE)
        if bottom is None or any(_FOCUS_BELOW.match(row) for row in rows[bottom:]):
            return None
        top = self._last(_RULE, bottom)
        if top is None:
            return None
        first = rows[top + 1]
        scrolled = bool(_MORE.search(rows[top]) or _MORE.search(rows[bottom]))
        if not (scrolled or first.startswith(_CARET)):
            return None
        text = "\n".join(_typed(row)[len(_CARET) :].rstrip() for row in self._styled[top + 1 : bottom]).strip()
        # With no colour a placeholder passes for a draft, and nothing is typed over that either.
        if not text and _OTHER_BOXES.match(first, len(_CARET)):
            return None
        return Box(text, scrolled)

    @property
    def rows_below_box(self) -> int:
        return len(self.text.rpartition("─")[2].split("\n")) - 1

    @property
    def _text_width(self) -> int:
        return max(cell_len(self._rows[self._last(_RULE) or 0]) - _MARGINS, 1)

    def rows_for(self, text: str) -> int:
        """How many rows of the box this text would take."""
        width = self._text_width
        by_cell = "".join(letter * max(cell_len(letter), 1) for letter in text)
        return sum(len(textwrap.wrap(line, width, break_on_hyphens=False)) or 1 for line in by_cell.split("\n"))

    @property
    def prompt(self) -> Prompt:
        """The dialog on the screen. Only the registry can say that one is open."""
        drawn, first = self._options()
        top = self._last(_DIALOG_TOP, first)
        rows = self._rows[0 if top is None else top + 1 :]
        cut = top is None or any(_HIDDEN_LINES.match(row) for row in self._rows[first:])
        text = printable("\n".join(rows)).strip("\n")
        read = self._answer if top is not None and QUESTION_TITLE.match(text) else _option
        options = tuple(read(number, its_rows) for number, its_rows in enumerate(drawn, 1))
        return Prompt(text, options, cut and bool(options))

    def _answer(self, number: int, rows: list[str]) -> Option:
        """An answer grants nothing. Its description begins after a row that had room for another word."""
        parted = rows[:1]
        for above, row in pairwise(rows):
            had_room = cell_len(f"{above} {row.split()[0]}") <= self._text_width
            parted += ["·", row] if had_room else [row]
        return replace(_option(number, parted), lasting=False)

    def _last(self, pattern: re.Pattern[str], before: int | None = None) -> int | None:
        """Only the client draws in the first column, so an agent's words cannot pass for its rules."""
        matching = [at for at, row in enumerate(self._rows[:before]) if pattern.match(row)]
        return max(matching, default=None)

    def _chosen_row(self) -> int | None:
        """An agent's own words in a dialog come before the options, or are indented further."""
        if self.box is not None:
            return None
        body_ends = self._last(_BODY_RULE) or 0
        marked = [at for at, row in enumerate(self._rows) if at > body_ends and _CHOSEN.match(row)]
        return min(reversed(marked), key=lambda at: self._rows[at].index("❯"), default=None)

    def _options(self) -> tuple[list[list[str]], int | None]:
        """The rows of each numbered option, and where the first is."""
        if (chosen := self._chosen_row()) is None:
            return [], None
        column = self._rows[chosen].index("❯") + 2
        numbered = re.compile(rf"[ ❯]{{{column}}}(\d+)\. ")
        first = self._last(re.compile(rf"[ ❯]{{{column}}}1\. "), chosen + 1)
        if first is None:
            return [], None
        options: list[list[str]] = []
        for row in self._rows[first:]:
            if (match := numbered.match(row)) and int(match[1]) == len(options) + 1:
                options.append([row])
            elif row.startswith(" " * (column + 1)) and row.strip():
                options[-1].append(row)
        return options, first


def _option(number: int, rows: list[str]) -> Option:
    label = printable(" ".join(" ".join(rows).partition(". ")[2].split()))
    option = Option(number, label, needs_typing=bool(_NEEDS_TYPING.match(label)))
    return replace(option, lasting=bool(_LASTING.search(label)) and not option.declines)
