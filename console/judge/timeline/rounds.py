"""The steps that follow the wrapper of a `run`. Each of its rounds is one turn."""

from console.judge.timeline.state import LoopState
from console.model import events
from console.model.session import Wake, WakeSource


def wrapper_started(state: LoopState, _: events.WrapperStarted) -> None:
    """A new wrapper takes over neither the wait nor the failures of the last one."""
    state.schedule.wake = None
    state.tally.failures = None
    state.left_at = None


def round_planned(state: LoopState, event: events.RoundPlanned) -> None:
    state.schedule.wake = Wake(WakeSource.SLEEP, event.due, event.at, event.offset, reason=event.reason)
