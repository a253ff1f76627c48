"""What adds up over the turns: fires, tokens and failures."""

from console.judge.timeline.state import LoopState, Tally
from console.model import events
from console.model.session import SCHEDULED, STORM_FIRES, STORM_WINDOW, Failures, Turn


def count_wake(tally: Tally, at: float) -> None:
    """For the budget, a goal's round is one too."""
    if tally.tokens and at >= tally.tokens.since:
        tally.wakes += 1


def count_fire(tally: Tally, at: float) -> None:
    tally.fires.append(at)
    count_wake(tally, at)
    is_storm = len(tally.fires) > STORM_FIRES and at - tally.fires[-STORM_FIRES - 1] < STORM_WINDOW
    if not is_storm:
        tally.storm_began = None
    elif tally.storm_began is None:
        tally.storm_began = at


def tokens_used(state: LoopState, event: events.TokensUsed) -> None:
    if event.tokens is None:
        return
    tally = state.tally
    tally.context = event.tokens.context or tally.context
    if tally.tokens:
        tally.tokens.add(event)


def count_ending(tally: Tally, turn: Turn) -> None:
    """Failures are counted from a scheduled turn on, until a turn does not fail."""
    if turn.error is None:
        tally.failures = None
        return
    is_scheduled = turn.origin in SCHEDULED
    before = tally.failures
    if before:
        tally.failures = Failures(before.since, before.count + is_scheduled, turn.error, turn.last_at, turn.offset)
    elif is_scheduled:
        tally.failures = Failures(turn.last_at, 1, turn.error, turn.last_at, turn.offset)


def forget_untagged_wakes(tally: Tally) -> None:
    tally.untagged_delays.clear()
    tally.untagged_since = None
