"""How long the wrapper waits after a round."""

from console.model.session import ApiError
from console.model.text import count
from console.model.times import HOUR
from console.sources.run.records import Planned

DEFERRING = "a person is present"  # why a round that is due waits on
AFTER_A_RESET = 5  # seconds, since the API's clock is not ours
_MOST_DOUBLINGS = 20


def next_round(every: float, failures: int, error: ApiError | None, now: float) -> Planned:
    """`failures` is how many rounds in a row have failed, and `error` is why the last one did."""
    if error and error.resets_at and error.resets_at > now:
        return Planned(now, error.resets_at + AFTER_A_RESET, "it waits for its quota to reset")
    if not failures:
        return Planned(now, now + every)
    longest = max(HOUR, 4 * every)
    wait = min(every * 2 ** min(failures, _MOST_DOUBLINGS), longest)
    return Planned(now, now + wait, f"it waits longer after {count(failures, 'failed round')}")
