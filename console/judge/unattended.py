"""When a watcher may mend a death by itself, and when that is left to a person."""

from typing import NamedTuple

from console.model.keys import Action
from console.model.memory import Memory
from console.model.questions import asks_something
from console.model.report import Report, TurnState
from console.model.session import Fate
from console.model.settings import AgentSettings
from console.model.times import DAY, MINUTE
from console.model.verdict import Cause, State

LONGEST_BACK_OFF = 30 * MINUTE
_MENDABLE = (
    Cause.NO_REARM,
    Cause.WAKE_LOST,
    Cause.WAKE_MISSED,
    Cause.API_ERROR,
    Cause.USAGE_LIMIT,
    Cause.MONITOR_DOWN,
    Cause.PROCESS_GONE,
    Cause.WAKE_CANCELLED,
)
_SETTLED = (State.SLEEPING, State.ON_CALL, State.SUSPENDED, State.OFF)


class NextTry(NamedTuple):
    """Either a time, or why there will be none."""

    at: float | None
    why_not: str = ""


def is_mended(report: Report) -> bool:
    """A turn that merely runs proves nothing: in an outage each try begins one."""
    return report.verdict.state in _SETTLED


def needs_resume(report: Report) -> bool:
    return report.turn is TurnState.GONE


def _left_to_a_person(report: Report, agent: AgentSettings) -> str:
    session = report.seen.session
    if session is None:
        return "its transcript cannot be read"
    cancelled = session.wake and session.wake.fate is Fate.CANCELLED and not session.clean_exit
    if report.verdict.cause is Cause.WAKE_CANCELLED or (cancelled and needs_resume(report)):
        return "its wake was cancelled, perhaps on purpose"
    for turn in filter(None, (session.turn, session.fatal_turn)):
        if asks_something(turn.words):
            return "its last words ask something"
        if turn.question:
            return f"it asked “{turn.question}”"
    if needs_resume(report) and session.clean_exit:
        return "its client was exited, and did not crash"
    if needs_resume(report) and not agent.launch:
        return "its client is gone, and it has no launch setting"
    return ""


def _after_back_off(memory: Memory) -> float:
    if not memory.tries:
        return 0
    return memory.tries[-1].at + min(MINUTE * 2.0 ** (len(memory.tries) - 1), LONGEST_BACK_OFF)


def next_try(report: Report, agent: AgentSettings, now: float) -> NextTry | None:
    """None if `auto_revive` has nothing to do with this agent as it is.

    One that waits for a quota's reset is not dead until that has passed, so the reset is waited for.
    """
    verdict = report.verdict
    mendable = verdict.state is State.DEAD and verdict.cause in _MENDABLE and verdict.remedy == Action.REVIVE
    if not (agent.auto_revive and mendable):
        return None
    if why := _left_to_a_person(report, agent):
        return NextTry(None, why)
    if sum(now - at < DAY for at in report.memory.revives) >= agent.auto_revive:
        return NextTry(None, "its tries for the day are used up")
    return NextTry(_after_back_off(report.memory))
