"""A command that `engram-console run` repeats, as one look at its wrapper's files found it."""

import shlex
from enum import StrEnum

from console.model.base import Frozen, Time
from console.model.session import ApiError, Fault

FAILURES_TO_BE_TROUBLE = 3
NO_PACE = 1  # the seconds between rounds, where the operator has given none


class RunPlan(Frozen, frozen=True):
    """What the wrapper was told to do. It is stored, so fields are only ever added."""

    command: tuple[str, ...]
    folder: str
    every: float  # from the end of one round to the start of the next
    timeout: float | None = None
    until: Time | None = None
    rounds: int | None = None

    @property
    def command_line(self) -> str:
        """As it would be typed in a shell."""
        return shlex.join(self.command)


class Leaving(StrEnum):
    """Why a wrapper left. It is stored."""

    RAN_OUT = "ran-out"  # of rounds or of time
    ENDED = "ended"  # by a person
    CUT_SHORT = "cut-short"  # by a signal, so the run is not over


class RunEnd(Frozen, frozen=True):
    """How a wrapper left, where it had the time to say."""

    at: Time
    how: Leaving
    why: str  # a sentence
    offset: int = 0

    @property
    def is_over(self) -> bool:
        return self.how is not Leaving.CUT_SHORT


class RunProgress(Frozen, frozen=True):
    """What the wrapper's log says that a `Session` has no place for."""

    round: int = 0  # the number of the newest
    rounds_done: int = 0
    last_took: float | None = None
    client_session: str = ""  # of the client in the newest round, if it started one
    end: RunEnd | None = None


class Run(Frozen, frozen=True):
    path: str  # of the record of its start
    plan: RunPlan | None = None  # None if that record cannot be used
    progress: RunProgress = RunProgress()
    output: str = ""  # its command's last lines
    end_asked: Time | None = None

    @property
    def last_line(self) -> str:
        return self.output.rpartition("\n")[2].strip()


def command_failure(words: str) -> ApiError:
    """Why a round failed, where no client gives a cause."""
    return ApiError(Fault.COMMAND, words)
