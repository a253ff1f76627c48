"""How an observation changes what we remember."""

from msgspec.structs import replace

from console.judge.shutdown import remember_shutdown
from console.model.base import Status
from console.model.codex import CodexGoal, GoalStatus
from console.model.engram import Marker
from console.model.memory import End, Memory, ReadUpTo
from console.model.observation import Observation
from console.model.session import Session


def remember(memory: Memory, seen: Observation, before: Observation | None, now: float) -> Memory:
    """`before` is this process's previous observation of the agent, if it has watched without a break."""
    if seen.blind:
        return remember_shutdown(memory, seen, before, now)
    if seen.marker:
        memory = _of_marker_loop(memory, seen, seen.marker, now)
    elif seen.codex_goal:
        memory = _of_codex_goal(memory, seen.codex_goal, now)
    elif seen.found_by_sweep and seen.session:
        memory = _of_plain_loop(memory, seen.session)
    memory = _with_launch(memory, seen)
    memory = _with_reading(memory, seen.session)
    has_just_gone = before is not None and _has_a_client(before) and not _has_a_client(seen)
    if has_just_gone and now - (memory.client_gone or 0) > 10:
        memory = replace(memory, client_gone=now)
    return remember_shutdown(memory, seen, before, now)


def _has_a_client(seen: Observation) -> bool:
    if seen.codex_thread:
        return seen.codex_thread.pid is not None
    return any(client.alive for client in seen.clients)


def _of_marker_loop(memory: Memory, seen: Observation, marker: Marker, now: float) -> Memory:
    if marker.declared:
        end = memory.end if _is_the_marker_we_removed(memory.end, seen, marker) else None
        return replace(memory, declared=True, end=end, lacks_lasting_files=seen.lacks_lasting_files)
    if marker.status is Status.ABSENT and memory.declared:
        return replace(memory, declared=False, end=memory.end or End(now))
    return memory


def _is_the_marker_we_removed(end: End | None, seen: Observation, marker: Marker) -> bool:
    """Our own end outlives a look that was taken just before it, and the same marker coming back."""
    if end is None or not end.ours:
        return False
    last_start = end.activated - seen.skew if end.activated else end.at
    return (marker.activated or marker.written or 0) <= last_start


def _with_launch(memory: Memory, seen: Observation) -> Memory:
    launches = [client.launch for client in seen.clients if client.launch]
    if not launches:
        return memory
    newest = max(launches, key=lambda launch: launch.since)
    earlier = memory.launch
    if earlier and seen.session and earlier.session in (seen.session.id, *seen.session.predecessors):
        newest = newest.following(earlier)
    return replace(memory, launch=newest)


def _with_reading(memory: Memory, session: Session | None) -> Memory:
    if not (session and session.turn and session.turn.ending):
        return memory
    known = memory.read_up_to
    if known and known.session == session.id and session.turn.last_at <= known.at + 1:
        return memory
    return replace(memory, read_up_to=ReadUpTo(session.id, session.turn.offset, session.turn.last_at))


def _of_plain_loop(memory: Memory, session: Session) -> Memory:
    """One that had ended is dismissed when its transcript is deleted. A dismissed loop is back once it arms again."""
    end = memory.end
    over_at = memory.over_at
    if session.status is Status.PRESENT:
        is_over = session.is_over or memory.stopped_at > session.last_arm
        over_at = (over_at or session.last_at or 0) if is_over else 0
    elif session.status is Status.ABSENT and over_at:
        end = end or End(over_at)
    looping = end is None or session.last_arm > end.at
    return replace(memory, declared=looping, end=None if looping else end, over_at=over_at)


def _of_codex_goal(memory: Memory, goal: CodexGoal, now: float) -> Memory:
    """A dismissed goal is back once it is taken up again, or its thread is given another."""
    if goal.status is GoalStatus.MISSING:
        return memory
    if goal.status.is_over:
        return replace(memory, declared=memory.end is None, over_at=memory.over_at or now)
    end = memory.end if memory.end and goal.updated <= memory.end.at else None
    return replace(memory, declared=end is None, end=end, over_at=0)
