"""What a watcher may do about a death by itself, and what it leaves to a person."""

from collections.abc import Callable
from typing import NamedTuple

from console.judge.shutdown import was_ended_by_a_shutdown
from console.model.base import Status
from console.model.keys import Action
from console.model.memory import Memory
from console.model.session import Session
from console.model.settings import AgentSettings
from console.model.status import AgentStatus, TurnState
from console.model.times import DAY, MINUTE
from console.model.verdict import Cause, State, Verdict

LONGEST_BACK_OFF = 30 * MINUTE
_WORKS_ON_FOR = 10 * MINUTE
_ARMED_NOTHING = (Cause.NO_REARM, Cause.MONITOR_DOWN)
_MENDABLE = (
    *_ARMED_NOTHING,
    Cause.PROCESS_GONE,
    Cause.WAKE_LOST,
    Cause.WAKE_MISSED,
    Cause.API_ERROR,
    Cause.USAGE_LIMIT,
    Cause.WAKE_CANCELLED,
)
_PASSING = (Cause.PERMISSION, Cause.USAGE_LIMIT)  # a prompt goes with its client, and a quota comes back
_SETTLED = (State.SLEEPING, State.ON_CALL, State.SUSPENDED, State.OFF)

LeftToAPerson = Callable[[AgentStatus], str]  # why a watcher must leave this death alone; empty if it need not


class NextTry(NamedTuple):
    """Its time, if there will be one."""

    at: float | None
    why_not: str = ""  # why not sooner, or not at all


def is_mended(status: AgentStatus) -> bool:
    """A turn that merely runs proves nothing: in an outage each try begins one. A goal never rests, but works on."""
    session = status.seen.session
    tries = status.memory.tries
    if status.verdict.state is State.WORKING and session and session.replied_at and tries:
        return session.replied_at > tries[-1].at + _WORKS_ON_FOR
    return status.verdict.state in _SETTLED


def needs_resume(status: AgentStatus) -> bool:
    return status.turn is TurnState.GONE


def _why_it_stopped(status: AgentStatus) -> Verdict:
    return status.before_its_client_went or status.verdict


def may_only_check_in(status: AgentStatus) -> bool:
    """Whether the stop may have been meant, so that nothing automatic may tell the agent to carry on."""
    session = status.seen.session
    if session is None:
        return True
    since = session.since_last_arm
    return since.person_wrote or since.was_asked or _why_it_stopped(status).cause in _ARMED_NOTHING


def _why_the_stop_stands(status: AgentStatus, session: Session) -> str:
    """Empty if nothing shows that the stop was meant, or that trying again is useless."""
    stop = _why_it_stopped(status)
    was_let_go = session.clean_exit or (session.left_at and not session.handed_at)
    if was_let_go and not was_ended_by_a_shutdown(status.seen, status.memory):
        return "its client was exited, or its terminal was closed"
    if stop.cause is Cause.WAKE_CANCELLED or stop.state is State.OFF:
        return "its wake was cancelled, perhaps on purpose"
    if stop.state is State.BLOCKED and stop.cause not in _PASSING:
        return f"it was blocked ({stop.cause}) when its client went, and a resume cannot mend that"
    if stop.cause not in _ARMED_NOTHING:
        return ""
    if question := session.question:
        return f"it asked “{question}”"
    if session.since_last_arm.declined:
        return "it was asked to arm a wake, and chose not to"
    if session.since_last_arm.person_wrote:
        return "a person has written to it since it last armed a wake"
    return ""


def left_to_a_person(status: AgentStatus) -> str:
    """For a loop that Claude Code paces."""
    session = status.seen.session
    if session is None or session.status is not Status.PRESENT:
        return "its transcript cannot be read"
    if status.seen.ownership and status.seen.ownership.guessed:
        return "nothing shows for certain that this session is the loop"
    return _why_the_stop_stands(status, session)


def _tries_are_used_up(memory: Memory, agent: AgentSettings, now: float) -> bool:
    return sum(now - at < DAY for at in memory.revives) >= (agent.auto_revive or 0)


def _after_back_off(memory: Memory) -> float:
    if not memory.tries:
        return 0
    return memory.tries[-1].at + min(MINUTE * 2.0 ** (len(memory.tries) - 1), LONGEST_BACK_OFF)


def _after_the_reset(status: AgentStatus) -> float:
    session = status.seen.session
    if session is None or session.turn is None or session.turn.error is None:
        return 0
    return session.turn.error.resets_at or 0


def next_try(status: AgentStatus, why_not: LeftToAPerson, agent: AgentSettings, now: float) -> NextTry | None:
    """None if `auto_revive` has nothing to do with this agent as it is."""
    verdict = status.verdict
    if not agent.auto_revive or verdict.state is not State.DEAD or verdict.cause not in _MENDABLE:
        return None
    if verdict.remedy not in (Action.REVIVE, Action.SAY):
        return None
    if why := why_not(status):
        return NextTry(None, why)
    if _tries_are_used_up(status.memory, agent, now):
        return NextTry(None, "its tries for the day are used up")
    return NextTry(max(_after_back_off(status.memory), _after_the_reset(status)))
