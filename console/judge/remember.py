"""How an observation changes what we remember."""

from msgspec.structs import replace

from console.model.base import Status
from console.model.memory import End, Memory
from console.model.observation import Observation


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
    elif seen.unclaimed and (session := seen.session):  # a dismissed loop is back once it arms again
        arms = [job.created for job in session.jobs] + ([session.wake.armed_at] if session.wake else [])
        arms.append(session.loop_asked or 0)
        looping = end is None or max(arms, default=0) > end.at
        memory = replace(memory, declared=looping, end=None if looping else end)
    if launches := [client.launch for client in seen.clients if client.launch]:
        memory = replace(memory, launch=launches[0])
    alive = any(client.alive for client in seen.clients)
    if before and not alive and any(client.alive for client in before.clients) and now - (memory.client_gone or 0) > 10:
        memory = replace(memory, client_gone=now)
    return memory


def _last_start(end: End, seen: Observation) -> float:
    """A marker that began no later than this is the one that was ended."""
    return end.activated - seen.skew if end.activated else end.at
