"""How full an agent's context is, in ENGRAM's levels."""

from itertools import zip_longest

from console.model.engram import LARGE_WINDOW, Config
from console.model.status import Drowsiness

_LEVELS = ("refreshed", "energetic", "a little drowsy")
_TOP = "needs a nap"


def drowsiness(tokens: int, config: Config) -> Drowsiness:
    share = tokens / config.ceiling
    defaults = (0.5, 0.8, 0.9) if config.ceiling > LARGE_WINDOW else (0.5, 0.7, 0.85)
    bounds = [given or default for given, default in zip_longest(config.drowsiness_bounds, defaults)]
    level = next((name for name, bound in zip(_LEVELS, bounds, strict=False) if share < bound), _TOP)
    return Drowsiness(share, level, top=level == _TOP)
