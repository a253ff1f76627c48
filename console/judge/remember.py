"""How an observation changes what we remember."""

from msgspec.structs import replace

from console.model.base import Status
from console.model.memory import End, Memory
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
        memory = replace(memory, declared=True, end=end if ours else None, bare=seen.bare)
    elif marker and marker.status is Status.ABSENT and memory.declared:
        memory = replace(memory, declared=False, end=end or End(now))
    elif seen.unclaimed and seen.session:
        memory = _of_plain_loop(memory, seen.session)
    if launches := [client.launch for client in seen.clients if client.launch]:
        memory = replace(memory, launch=launches[0])
    alive = any(client.alive for client in seen.clients)
    if before and not alive and any(client.alive for client in before.clients) and now - (memory.client_gone or 0) > 10:
        memory = replace(memory, client_gone=now)
    return memory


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
