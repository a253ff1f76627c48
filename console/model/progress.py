"""Signs that a loop is alive, and getting nowhere."""

from typing import TypeGuard

from console.model.base import Frozen, Time

SEVERAL_WAKES = 5


class Streak(Frozen, frozen=True):
    """The same thing, several times in a row."""

    since: Time
    count: int
    last_at: Time

    @property
    def usual_gap(self) -> float:
        return (self.last_at - self.since) / max(self.count - 1, 1)


def longer(streak: Streak | None, at: float) -> Streak:
    if streak is None:
        return Streak(at, 1, at)
    return Streak(streak.since, streak.count + 1, at)


def is_several(streak: Streak | None) -> TypeGuard[Streak]:
    return streak is not None and streak.count >= SEVERAL_WAKES


class Stagnation(Frozen, frozen=True):
    """Each streak reaches up to the present, and is None once it is broken."""

    empty_turns: Streak | None = None  # close together, not scheduled, and with no work in them
    compactions: Streak | None = None  # in this turn, with no new call between them
    failing_wakes: Streak | None = None  # in which every call failed
    repeating_wakes: Streak | None = None  # that did nothing, and ended on the same words
