"""Whether a client went down with its host.

A shutdown and a closed terminal leave the same records. So each sign that the host may be going down is remembered
while the client still runs, or has only just gone. A new boot then confirms it.
"""

from msgspec.structs import replace

from console.model.memory import Memory, Shutdown
from console.model.observation import Observation
from console.model.session import Session

_SIGN_MAY_COME_AFTER = 10  # a shutdown ends clients and watchers in no fixed order
_CLIENT_MAY_LEAVE_AFTER = 30
_LONGEST_SHUTDOWN = 300
_EXIT_TAKES = 2


def with_sign_of_shutdown(memory: Memory, seen: Observation, now: float) -> Memory:
    """`seen` is the last look before the sign. A client that was long gone by then did not go with its host."""
    is_running = any(client.alive for client in seen.clients)
    has_just_gone = now - (memory.client_gone or 0) <= _SIGN_MAY_COME_AFTER
    if not (seen.boot and (is_running or has_just_gone)):
        return memory
    return replace(memory, shutdown=Shutdown(now, seen.boot))


def remember_shutdown(memory: Memory, seen: Observation, before: Observation | None, now: float) -> Memory:
    """A probe that is cut off is such a sign, and so is the system's own word."""
    if seen.blind:
        return with_sign_of_shutdown(memory, before, now) if before and seen.blind.unreachable else memory
    if seen.host_is_going_down:
        return with_sign_of_shutdown(memory, seen, now)
    shutdown = memory.shutdown
    if shutdown is None or shutdown.boot != seen.boot:
        return memory
    is_back_in_sight = before is not None and before.blind is not None
    has_stayed_up = is_back_in_sight or now > shutdown.at + _LONGEST_SHUTDOWN
    return replace(memory, shutdown=None) if has_stayed_up else memory


def went_with_its_host(seen: Observation, memory: Memory, left_at: float) -> bool:
    """For a client that a signal ended at `left_at`."""
    shutdown = memory.shutdown
    if shutdown is None or seen.boot in ("", shutdown.boot):
        return False
    return left_at <= shutdown.at + _CLIENT_MAY_LEAVE_AFTER


def was_exited(session: Session) -> bool:
    """At /exit, Claude Code records that it drops its wake or its jobs. On a signal it does not."""
    if session.left_at is None or not session.dropped_at:
        return False
    return session.left_at - session.dropped_at < _EXIT_TAKES


def was_ended_by_a_shutdown(seen: Observation, memory: Memory) -> bool:
    """For a client of Claude Code."""
    session = seen.session
    if session is None or session.left_at is None or was_exited(session) or session.switched_away:
        return False
    return went_with_its_host(seen, memory, session.left_at)
