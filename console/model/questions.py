"""The question in an agent's words. It can only hold the watcher back, so one that is missed does no harm."""

import re

_QUESTION_MARK = re.compile(r"\?(?![\w=&.\[(])|[？؟¿]")  # not the one in an address or in `a?.b`
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|\n\s*\n")


def last_question(words: str) -> str:
    """The last sentence that has a question mark. Empty if none does."""
    if not _QUESTION_MARK.search(words):
        return ""
    sentences = _BETWEEN_SENTENCES.split(words)
    return next((sentence for sentence in reversed(sentences) if _QUESTION_MARK.search(sentence)), "")
