"""Agents' text is untrusted: this makes it plain text."""

import re

WAKE_TAG = "<loop-wake>"

_ESCAPE = re.compile(r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]{0,500}(?:\x07|\x1b\\)")
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff\ufff9-\ufffb]"
)
_CREDENTIALS = (
    r"()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
    r"(://)[^/\s@]+(?=@)",
    r"(?i:(\b(?:bearer|basic)\s+))[\w.~+/=-]{8,}",
    r"""(?i:((?:key|token|secret|passw(?:or)?d|pwd|credentials?)\\?["']?\s*[=:]\s*\\?["']?))[^\s"'\\,;&]{4,}""",
    r"()\b(?:sk|pk|rk|gh[opsur]|github_pat|glpat|xox[a-z]|hf|npm|pypi)[-_][\w-]{12,}",
    r"()\b(?:AKIA|ASIA|AIza)[\w-]{12,}",
    r"()\beyJ[\w-]{6,}\.[\w-]{6,}(?:\.[\w-]*)?",
    r"()(?<![\w/.+-])(?=[\w+]*\d)(?=[\w+]*[A-Za-z])[A-Za-z0-9+]{32,}={0,2}",
)


def printable(text: str) -> str:
    """The text without its escape sequences, control characters (but for line breaks) and bidi marks."""
    if text.isprintable():
        return text
    return _CONTROL.sub("", _ESCAPE.sub("", text).replace("\u2028", "\n")).replace("\t", "  ")


def paragraphs(text: object, limit: int = 4000) -> str:
    """A foreign value as printable text of a bounded length. Anything but a string is empty."""
    if not isinstance(text, str):
        return ""
    kept = printable(text[: limit * 2]).strip()
    return kept if len(kept) <= limit else kept[: limit - 1] + "…"


def safe_line(text: object, limit: int = 300) -> str:
    """The same, on one line."""
    return " ".join(paragraphs(text, limit).split())


def storable(text: str) -> str:
    """A name from the file system, with any byte that is not UTF-8 spelled out, so that JSON and SQLite take it."""
    return text.encode(errors="backslashreplace").decode()


def masked(text: str) -> str:
    """Text with anything shaped like a credential taken out."""
    for pattern in _CREDENTIALS:
        text = re.sub(pattern, r"\1[masked]", text, flags=re.DOTALL)
    return text


def excerpt(text: str, limit: int = 200) -> str:
    """The start of an agent's text, on one line. It is masked before it is cut, so no part of a credential stays."""
    return safe_line(masked(printable(text[: 10 * limit])), limit)


def unescaped(text: str) -> str:
    if "&" not in text:  # nearly always, and the table of entities is slow to load
        return text
    import html

    return html.unescape(text)


def leads_with_tag(prompt: str) -> bool:
    """Whether ENGRAM takes this prompt for a wake, and not for a person."""
    return unescaped(prompt.lstrip()[:200]).lstrip().startswith(WAKE_TAG)


def has_tag(prompt: str) -> bool:
    return "loop-wake" in prompt and WAKE_TAG in unescaped(prompt)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
