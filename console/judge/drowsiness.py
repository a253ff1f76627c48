"""How full an agent's context is, in ENGRAM's levels."""

from console.model.report import Drowsiness

_LEVELS = ("refreshed", "energetic", "a little drowsy", "needs a nap")


def drowsiness(tokens: int, ceiling: int) -> Drowsiness:
    share = tokens / ceiling
    level = sum(share >= bound for bound in ((0.5, 0.8, 0.9) if ceiling > 250_000 else (0.5, 0.7, 0.85)))
    return Drowsiness(share, _LEVELS[level], level == len(_LEVELS) - 1)
