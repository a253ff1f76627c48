"""The steps that see whether a loop gets anywhere. They go by what its turns do, and never by what the words mean."""

from msgspec import Struct, field
from msgspec.structs import replace

from console.model.events import CallBegan, Effort
from console.model.progress import Stagnation, longer
from console.model.session import BY_A_PERSON, SCHEDULED, Ending, Origin, Turn
from console.model.times import MINUTE

_LONGEST_GAP_IN_A_SPIN = 1.5 * MINUTE
_LONGEST_GAP_IN_A_SPIRAL = 20 * MINUTE
_MOST_CALLS_REMEMBERED = 5000
_NOTHING = Stagnation()


class Progress(Struct):
    stagnation: Stagnation = _NOTHING
    last_wakes_words: str = ""
    # The rest is of the present turn.
    calls: set[int] = field(default_factory=set)  # their checksums
    has_looked: bool = False
    has_worked: bool = False
    work_has_failed: bool = False
    a_call_has_succeeded: bool = False
    is_a_heartbeat: bool = False  # it ended with a task out, or told its client that nothing was due


def turn_began(progress: Progress, last_turn: Turn | None, origin: Origin) -> None:
    """The last turn is counted only now, as a Stop hook can send a turn on after its end."""
    if origin in BY_A_PERSON:
        progress.stagnation = _NOTHING
        progress.last_wakes_words = ""
    elif last_turn:
        progress.stagnation = with_turn(progress, last_turn)
        if last_turn.origin in SCHEDULED:
            progress.last_wakes_words = last_turn.words
    if progress.stagnation.compactions:
        progress.stagnation = replace(progress.stagnation, compactions=None)
    progress.calls.clear()
    progress.has_looked = False
    progress.has_worked = False
    progress.work_has_failed = False
    progress.a_call_has_succeeded = False
    progress.is_a_heartbeat = False


def call_began(progress: Progress, call: CallBegan) -> None:
    if call.effort is Effort.LOOKS:
        progress.has_looked = True
    elif call.effort is not Effort.SCHEDULES:
        progress.has_worked = True
        if progress.stagnation.empty_turns:
            progress.stagnation = replace(progress.stagnation, empty_turns=None)
    if call.checksum and call.checksum in progress.calls:
        return
    if len(progress.calls) < _MOST_CALLS_REMEMBERED:
        progress.calls.add(call.checksum)
    if progress.stagnation.compactions:
        progress.stagnation = replace(progress.stagnation, compactions=None)


def call_ended(progress: Progress, call: CallBegan, *, failed: bool) -> None:
    """A look that fails is an answer, as when `test -f` finds no file."""
    if call.effort is Effort.SCHEDULES:
        return
    if not failed:
        progress.a_call_has_succeeded = True
    elif call.effort is not Effort.LOOKS:
        progress.work_has_failed = True


def compacted(progress: Progress, at: float) -> None:
    streak = progress.stagnation.compactions
    if streak and at - streak.last_at > _LONGEST_GAP_IN_A_SPIRAL:
        streak = None
    progress.stagnation = replace(progress.stagnation, compactions=longer(streak, at))


def with_turn(progress: Progress, turn: Turn) -> Stagnation:
    """The streaks with the present turn counted. A turn that is open, or that the API failed, changes none."""
    stagnation = progress.stagnation
    if turn.ending not in (Ending.ANSWERED, Ending.CLOSED) or turn.origin in BY_A_PERSON:
        return stagnation
    if turn.origin in SCHEDULED:
        stagnation = _with_wake(progress, stagnation, turn)
    elif progress.has_worked and progress.a_call_has_succeeded:
        return replace(stagnation, failing_wakes=None, repeating_wakes=None)
    if turn.origin in (Origin.WAKE, Origin.CRON) or progress.has_worked:  # a wake comes at the loop's own pace
        return stagnation
    streak = stagnation.empty_turns
    if streak and turn.started - streak.last_at > _LONGEST_GAP_IN_A_SPIN:
        streak = None
    return replace(stagnation, empty_turns=longer(streak, turn.started))


def _with_wake(progress: Progress, stagnation: Stagnation, turn: Turn) -> Stagnation:
    failing = None
    if progress.work_has_failed and not progress.a_call_has_succeeded:
        failing = longer(stagnation.failing_wakes, turn.started)
    repeating = None
    is_polling = (progress.has_looked or progress.is_a_heartbeat) and not turn.question
    if turn.words and not progress.has_worked and not is_polling:
        before = stagnation.repeating_wakes if turn.words == progress.last_wakes_words else None
        repeating = longer(before, turn.started)
    if failing is stagnation.failing_wakes and repeating is stagnation.repeating_wakes:
        return stagnation
    return replace(stagnation, failing_wakes=failing, repeating_wakes=repeating)
