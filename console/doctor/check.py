"""One line of what doctor says."""

from typing import NamedTuple


class Check(NamedTuple):
    ok: bool | None  # None: worth knowing, and nothing to mend
    words: str
    fix: str = ""


def failures(checks: list[Check]) -> list[Check]:
    return [check for check in checks if check.ok is False]
