"""The value that follows a name or an option: where it ends, and whether it could be a secret."""

import re
from itertools import pairwise
from typing import NamedTuple

Span = tuple[int, int]

# A quoted value that has both a space and a shell operator may hide a command from the person who approves it.
_QUOTED = r"""(\\{0,3}["'`])(?![\s),;])((?:(?!\1)(?:\\.|[^\s\\])){1,2000}+|(?:(?!\1)[^\n;|&]){1,300}+)\1"""
_ONE_WORD = r"""(?:\\{0,3}["'`])?((?:[^\s"'`\\<>;|&$]++|\$(?!\()|&(?![\w.-]{1,40}=|[&\s]|$)|\\(?=[^\s"'\\]))++)"""
_NO_SECRET = r"""(?x)
    \[masked\] | [\W_]*$ | (?i:x+|true|false|null|none|nil|yes|no|on|off|undefined|str|string|\[?redacted\]?)$
    | \$[A-Z_][A-Z_0-9]*(?![a-z0-9]) | \$[a-z_]+$ | \$\{ | \{\{ | %\(?\w+[%)] | <.*>$ | \{\w*\}?$  # a placeholder
    | [a-z_.]+[(\[](?:[a-z_.]*[)\]]?$) | (?:self|os|process|settings|config|args)\.[a-z_]  # program text
    | (?:~|\.{0,2})/(?:[a-z.]{2}|Users/)[\w./-]*$  # a path
"""


class Value(NamedTuple):
    text: str
    start: int
    quoted: bool

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.text)


def value_at(text: str, start: int) -> Value | None:
    """None for what is plainly no secret, such as a variable, a path or a command whose output is the value."""
    if match := re.compile(_QUOTED).match(text, start):
        value = Value(match[2], match.start(2), quoted=True)
    elif match := re.compile(_ONE_WORD).match(text, start, start + 4000):
        value = Value(_without_punctuation(match[1]), match.start(1), quoted=False)
    else:
        return None
    if "$(" in value.text or "`" in value.text or re.match(_NO_SECRET, value.text):
        return None
    return value


def _without_punctuation(word: str) -> str:
    """The end of a sentence stays, since a question mark tells that an agent asks something."""
    return word.rstrip(".,:?)}…").removesuffix("**")


def is_word(text: str) -> bool:
    """Whether it could be a word of a sentence, in any language."""
    letters = text.replace("-", "").rstrip("!")
    has_one_case = letters.isupper() or letters[1:] == letters[1:].lower()
    return letters.isalpha() and len(letters) < 20 and has_one_case


def looks_made_up(text: str) -> bool:
    """Whether it is unlike a word, a number, a version or a file's name."""
    if len(text) < 8 or not re.search(r"\d", text):
        return is_random(text)
    has_both_cases = text[1:] != text[1:].lower() and text != text.upper()
    return has_both_cases or bool(re.search(r"[A-Za-z0-9]{12}", text) and re.search("[A-Za-z]", text))


def is_random(text: str) -> bool:
    """Whether capitals, small letters and digits are mixed as by chance, and not as in a long name or a path."""
    kinds = ["A" if letter.isupper() else "a" if letter.islower() else "0" for letter in text if letter.isalnum()]
    if len(kinds) < 16 or min(kinds.count("A"), kinds.count("a")) < len(kinds) / 7:
        return False
    changes = sum(first != second and first + second != "Aa" for first, second in pairwise(kinds))
    return changes > len(kinds) / 4
