"""Whether an agent's words ask something. It errs toward yes: a wrong no has "carry on" taken for an answer."""

import re

_QUESTION_MARK = re.compile(r"\?(?![\w=&.\[(])|[？؟¿]")  # not the one in an address or in `a?.b`
_REQUEST = re.compile(
    r"\b(let me know|tell me|say the word|please (confirm|advise|approve|choose|decide|review|tell|reply)"
    r"|(shall|should|may) i\b|do you want|would you like|if you(’|')d like|want me to"
    r"|(need|await|awaiting|pending|waiting (for|on)|without) (a |an |your |human )+"
    r"(answer|approval|confirmation|decision|go-ahead|input|instructions?|ok|permission|reply|sign-off))",
    re.IGNORECASE,
)
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|\n\s*\n")


def asks_something(words: str) -> bool:
    return bool(_QUESTION_MARK.search(words) or _REQUEST.search(words))


def last_question(words: str) -> str:
    """The last sentence that asks something. Empty if none does."""
    return next(filter(asks_something, reversed(_BETWEEN_SENTENCES.split(words))), "")
