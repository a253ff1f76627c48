"""An agent may not speak for its person, so some requests are refused when they come from its own processes."""

import os

from console.host.processes import Processes
from console.model.base import Refusal
from console.model.observation import Observation

# Each client names its session in the environment of all that it starts.
_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")


def sessions_above_us() -> tuple[str, ...]:
    """A request carries these to a probe, whose own ancestry and environment may not show them."""
    return tuple(filter(None, map(os.environ.get, _SESSION_VARIABLES)))


def check_not_its_own(seen: Observation, processes: Processes, callers_sessions: tuple[str, ...]) -> None:
    sessions = {client.session for client in seen.clients}
    if seen.session:
        sessions.add(seen.session.id)
    pids = {client.pid for client in seen.clients if client.alive}
    if seen.codex_thread and seen.codex_thread.pid:
        pids.add(seen.codex_thread.pid)
    marks = {f"{variable}={session}" for variable in _SESSION_VARIABLES for session in sessions}
    marks |= {f"CLAUDE_PID={pid}" for pid in pids}
    if sessions.intersection(callers_sessions) or processes.started_us(pids, marks):
        raise Refusal(
            "nothing was sent: an agent's own processes may not answer for its person, and its client started this one;"
            " use a terminal of your own"
        )
