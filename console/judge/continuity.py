"""What a status takes over from the one before it, and when an agent that is no longer found may be let go."""

import math

from msgspec.structs import replace

from console.judge.case import make_verdict
from console.model.base import Status
from console.model.memory import Memory
from console.model.observation import Blindness, Observation
from console.model.status import AgentStatus, TurnState
from console.model.verdict import Cause, State

_OUR_FAULT = "Restart engram-console if this lasts; errors.log, beside the journal, has the details."
_VANISHED = Blindness("It is no longer found in its home. If it has gone for good, end it here", vanished=True)
_EMPTIED = Blindness("Its home was emptied while its loop ran. If it has gone for good, end it here", vanished=True)
_MISSED = Blindness("Its home went while its loop ran. If it has gone for good, end it here", vanished=True)


def same_state_and_cause(one: AgentStatus, other: AgentStatus) -> bool:
    return (one.verdict.state, one.verdict.cause) == (other.verdict.state, other.verdict.cause)


def continued(status: AgentStatus, before: AgentStatus | None, now: float) -> AgentStatus:
    """Dates a trouble that the files do not date, and keeps the recent past until that is read again."""
    goes_on = before is not None and same_state_and_cause(status, before)
    verdict = status.verdict
    undated = verdict.since is None and verdict.state.troubled
    if undated:
        verdict = replace(verdict, since=before.verdict.since if before and goes_on else now)
    return replace(status, verdict=verdict, undated=undated, past=before.past if before else None)


def runs_as(status: AgentStatus) -> str:
    """What `Memory.running_as` should now be. A plain loop's source keeps track of its loops by itself."""
    if status.seen.blind:
        return status.memory.running_as
    if status.seen.found_by_sweep or status.verdict.state is State.OFF:
        return ""
    return status.seen.kind


def vanished(seen: Observation, memory: Memory) -> Observation | None:
    """What stands in for an agent that its home no longer lists. None if it may be forgotten."""
    return Observation(seen.name, seen.kind, seen.home, seen.member, _VANISHED) if memory.running_as else None


def unless_lost(seen: Observation, memory: Memory, *, missed: bool) -> Observation:
    """A loop whose marker went with all the rest, as on a disk that is not mounted, has not ended by itself.

    `missed` says that its home is watched only because we remember a loop in it.
    """
    if missed and seen.blind and seen.blind.misplaced:
        return replace(seen, blind=_MISSED)
    had_more = memory.declared and memory.running_as and not memory.lacks_lasting_files
    if had_more and seen.lacks_lasting_files and seen.marker and seen.marker.status is Status.ABSENT:
        return Observation(seen.name, seen.kind, seen.home, blind=_EMPTIED)
    return seen


def unknown_status(seen: Observation, memory: Memory, why: str, since: float | None) -> AgentStatus:
    """For when the rules themselves, or what runs them, have failed. So it runs none of them."""
    return AgentStatus(
        seen=seen,
        memory=memory,
        verdict=make_verdict(State.UNKNOWN, Cause.UNREADABLE, since, summary=f"{why}.", advice=_OUR_FAULT),
        findings=(),
        turn=TurnState.UNKNOWN,
        client=None,
        wake=None,
        gate=None,
        tasks=(),
        monitors=(),
        steward=None,
        drowsiness=None,
        holds_until=math.inf,
    )
