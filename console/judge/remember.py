"""How an observation changes what we remember."""

from msgspec.structs import replace

from console.model.base import Status
from console.model.memory import End, Memory, ReadUpTo
from console.model.observation import Observation
from console.model.session import Session


def remember(memory: Memory, seen: Observation, before: Observation | None, now: float) -> Memory:
    """`before` is this process's previous observation of the agent, if it has watched without a break."""
    if seen.blind:
        return memory
    marker, end = seen.marker, memory.end
    if marker and marker.declared:
        # Our own end outlives a look that was taken just before it, and the same marker coming back.
        ours = end and end.ours and (marker.activated or marker.written or 0) <= _last_start(end, seen)
        memory = replace(memory, declared=True, end=end if ours else None, lacks_lasting_files=seen.lacks_lasting_files)
    elif marker and marker.status is Status.ABSENT and memory.declared:
        memory = replace(memory, declared=False, end=end or End(now))
    elif seen.found_by_sweep and seen.session:
        memory = _of_plain_loop(memory, seen.session)
    memory = _with_launch(memory, seen)
    memory = _with_reading(memory, seen.session)
    alive = any(client.alive for client in seen.clients)
    if before and not alive and any(client.alive for client in before.clients) and now - (memory.client_gone or 0) > 10:
        memory = replace(memory, client_gone=now)
    return memory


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
    end, over_at = memory.end, memory.over_at
    if session.status is Status.PRESENT:
        is_over = session.has_ended or memory.stopped_at > session.last_arm
        over_at = (over_at or session.last_at or 0) if is_over else 0
    elif session.status is Status.ABSENT and over_at:
        end = end or End(over_at)
    looping = end is None or session.last_arm > end.at
    return replace(memory, declared=looping, end=None if looping else end, over_at=over_at)


def _last_start(end: End, seen: Observation) -> float:
    """A marker that began no later than this is the one that was ended."""
    return end.activated - seen.skew if end.activated else end.at
