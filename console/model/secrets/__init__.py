"""Where the secrets are in a text. They are known by their place, such as after `--token`, or by their shape.

Every pattern is compiled only when a text has one of its cues, and takes time in proportion to the text.
"""

import re
from collections.abc import Iterator

from console.model.secrets.named import named_secrets
from console.model.secrets.shapes import shaped_secrets
from console.model.secrets.values import Span

_RULE = "[─╌]{40,}"
_MARGINS = 8  # the most columns that a client leaves empty beside a full row


def find_secrets(text: str) -> list[Span]:
    """In order, with no two that overlap."""
    plain = text.replace("\\n", " \n").replace("\\t", "  ")  # as JSON spells them; every place stays the same
    found = [*_secrets_in(plain), *_secrets_over_rows(plain)]
    merged: list[Span] = []
    for start, end in sorted(found):
        if merged and start <= merged[-1][1]:
            start, earlier_end = merged.pop()
            end = max(end, earlier_end)
        merged.append((start, end))
    return merged


def _secrets_in(text: str) -> list[Span]:
    lowered = text.lower()
    return [*named_secrets(text, lowered), *shaped_secrets(text, lowered)]


def _secrets_over_rows(text: str) -> Iterator[Span]:
    """A client's screen breaks a word that is longer than a row. Its ruled lines tell how long a row is."""
    rules = [] if text.isascii() else re.findall(_RULE, text)
    if not rules:
        return
    full_row = max(map(len, rules)) - _MARGINS
    places: list[int] = []  # of the letters that are left when the broken words are joined
    row_start = 0
    last_word = ""
    for row in text.split("\n"):
        words = re.findall(r"[^\s│─╌]+", row) or [""]
        first = row_start
        if last_word and words[0] and len(last_word + words[0]) >= full_row:
            while text[places[-1]] != last_word[-1]:
                places.pop()
            first += row.index(words[0])
        row_start += len(row) + 1
        places += range(first, min(row_start, len(text)))
        last_word = words[-1] if len(row.rstrip(" │")) >= full_row else ""
    if len(places) < len(text):
        for start, end in _secrets_in("".join(text[place] for place in places)):
            yield places[start], places[end - 1] + 1
