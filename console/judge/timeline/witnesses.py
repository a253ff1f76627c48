"""What a loop's files cannot tell of its past, as events: from the journal, the marker and the registry."""

from collections.abc import Iterator, Sequence

from console.model import events
from console.model.events import Event
from console.model.history import Entry
from console.model.keys import Action
from console.model.status import AgentStatus
from console.model.verdict import Cause, Confidence, State, Verdict

_OVER = (State.OFF, State.STOPPING)
_ROUTINE = (State.WORKING, State.SLEEPING, State.SUSPENDED)
_STATES = {state.value: state for state in State}
_CAUSES = {cause.value: cause for cause in Cause}
_ENDS_DONE = ("loop ended", "loop stopped")  # how an end's row begins, in journals whose rows name no action


def _from_a_verdict(verdict: Verdict, at: float) -> Iterator[Event]:
    if verdict.state in _OVER:
        yield events.LoopEnded(at, 0, is_dated=False)
    elif verdict.state not in (State.UNKNOWN, State.RUNAWAY) and verdict.cause is not Cause.NO_LOOP:
        yield events.LoopDeclared(at, 0)
    if verdict.cause is Cause.PROCESS_GONE:
        yield events.ClientWent(at, 0)
    yield events.Witnessed(at, 0, verdict)


def _is_an_end(entry: Entry) -> bool:
    return not entry.state and (entry.cause == Action.END or entry.text.startswith(_ENDS_DONE))


def _from_the_journal(entries: Sequence[Entry]) -> Iterator[Event]:
    """A verdict holds from its own date, unless another was logged for a time after that."""
    last = 0.0
    for entry in entries:
        if _is_an_end(entry):
            yield events.LoopEnded(entry.at, 0)
        if (state := _STATES.get(entry.state)) is None:
            continue
        last = entry.since if entry.since and last < entry.since < entry.at else entry.at
        verdict = Verdict(state, _CAUSES.get(entry.cause), entry.since, Confidence.PROVEN, entry.text, "")
        yield from _from_a_verdict(verdict, last)


def _from_the_present(status: AgentStatus) -> Iterator[Event]:
    seen = status.seen
    memory = status.memory
    if memory.stopped_at:
        yield events.LoopEnded(memory.stopped_at, 0)
    if memory.end and seen.marker:
        yield events.LoopEnded(memory.end.at, 0, is_dated=memory.end.ours)
    if seen.marker and seen.marker.declared:
        yield events.LoopDeclared(seen.marker.activated or 0, 0, is_new=seen.marker.activated is not None)
    if sum(client.alive for client in seen.clients) < 2:
        for client in seen.clients:
            yield events.ClientCame(client.holding_since, 0)


def outside_events(status: AgentStatus, entries: Sequence[Entry]) -> list[Event]:
    """Oldest first."""
    return sorted((*_from_the_present(status), *_from_the_journal(entries)), key=lambda event: event.at)


def worth_telling(entries: Sequence[Entry]) -> tuple[Entry, ...]:
    """Without the routine verdicts that follow a routine one, which the files tell as well."""
    kept = []
    was_routine = False
    for entry in entries:
        is_routine = entry.state in _ROUTINE
        if not (is_routine and was_routine):
            kept.append(entry)
        if entry.state:
            was_routine = is_routine
    return tuple(kept)
