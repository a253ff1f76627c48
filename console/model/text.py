"""Agents' text is untrusted: this makes it plain text."""

import re
from functools import lru_cache

WAKE_TAG = "<loop-wake>"
MASK = "[masked]"

_ESCAPE = re.compile(r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]{0,500}(?:\x07|\x1b\\)")
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff\ufff9-\ufffb]"
)
_AROUND_A_CUT = 300  # how far from a cut a secret is looked for; a longer one is still known by what is left of it
_LONGEST_SECRET = 4000  # a private key
_LONGEST_CACHED = 4000


def printable(text: str) -> str:
    """The text without its escape sequences, control characters (but for line breaks) and bidi marks."""
    if text.isprintable():
        return text
    return _CONTROL.sub("", _ESCAPE.sub("", text).replace("\u2028", "\n")).replace("\t", "  ")


def spelled_out(text: str) -> str:
    """For what a person must approve: nothing is left out, so each character that `printable` drops is named."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text).replace("\t", "  ")


def paragraphs(text: object, limit: int = 4000) -> str:
    """A foreign value as printable text of a bounded length. Anything but a string is empty.

    It is never cut inside a secret, since what was left might no longer be known for one.
    """
    if not isinstance(text, str):
        return ""
    kept = printable(text[: limit * 2 + _AROUND_A_CUT]).strip()
    if len(kept) <= limit:
        return kept
    end = limit - 1
    offset = max(end - _AROUND_A_CUT, 0)
    for start, stop in reversed(_secrets_in(kept[offset : end + _AROUND_A_CUT])):
        if offset + start < end and (start, stop) not in _secrets_in(kept[offset:end]):
            end = offset + start
    return kept[:end] + "…"


def last_paragraphs(text: str, limit: int) -> str:
    """As `paragraphs`, but it keeps the end."""
    kept = printable(text[-limit - _LONGEST_SECRET :]).strip()
    if len(kept) <= limit:
        return kept
    begin = len(kept) - limit + 1
    end = begin + _AROUND_A_CUT
    for start, stop in _secrets_in(kept[:end]):
        if stop > begin and (start - begin, stop - begin) not in _secrets_in(kept[begin:end]):
            begin = stop
    return "…" + kept[begin:]


def safe_line(text: object, limit: int = 300) -> str:
    """The same, on one line."""
    return " ".join(paragraphs(text, limit).split())


def storable(text: str) -> str:
    """A name from the file system, with any byte that is not UTF-8 spelled out, so that JSON and SQLite take it."""
    return text.encode(errors="backslashreplace").decode()


def _secrets_in(text: str) -> list[tuple[int, int]]:
    from console.model.secrets import find_secrets  # a hook seldom needs it, and must start quickly

    return find_secrets(text)


def masked(text: str) -> str:
    """The text with `[masked]` in place of each secret. `masking.py` does this to all that comes from an agent."""
    if len(text) < 8:
        return text
    return _masked_lately(text) if len(text) <= _LONGEST_CACHED else _masked(text)


def _masked(text: str) -> str:
    parts = []
    position = 0
    for start, end in _secrets_in(text):
        parts += [text[position:start], MASK]
        position = end
    return "".join([*parts, text[position:]]) if parts else text


_masked_lately = lru_cache(2048)(_masked)


def excerpt(text: str, limit: int = 200) -> str:
    """The start of an agent's text, on one line."""
    return safe_line(text, limit)


def unescaped(text: str) -> str:
    if "&" not in text:  # nearly always, and the table of entities is slow to load
        return text
    import html

    return html.unescape(text)


def leads_with_tag(prompt: str) -> bool:
    """Whether ENGRAM takes this prompt for a wake, and not for a person."""
    return unescaped(prompt.lstrip()[:200]).lstrip().startswith(WAKE_TAG)


def is_loop_command(prompt: str) -> bool:
    return prompt.split(None, 1)[:1] == ["/loop"]


def has_tag(prompt: str) -> bool:
    return "loop-wake" in prompt and WAKE_TAG in unescaped(prompt)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
