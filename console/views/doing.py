"""The DOING and CONTEXT cells, and the rows of sessions that are no loop."""

from console.judge.doing import asks, open_call, retrying, times_since
from console.model.activity import OtherSession
from console.model.session import Activity, TaskKind, Turn
from console.model.status import AgentStatus, TurnState
from console.model.text import count, safe_line
from console.model.times import clock, start_of_day
from console.model.verdict import Cause, State
from console.views.tones import LOOKS, Line, Span, Tone, dotted, muted, text

_TROUBLES = {
    Cause.TWIN: "two clients run it",
    Cause.ZOMBIE: "ended, and still waking",
    Cause.WAKE_STORM: "waking far too often",
    Cause.OVER_BUDGET: "over its budget",
    Cause.SPINNING: "spinning, and doing no work",
    Cause.PROCESS_GONE: "its client has gone",
    Cause.NO_REARM: "forgot to re-arm",
    Cause.WAKE_LOST: "lost its wake in a restart",
    Cause.WAKE_CANCELLED: "its wake was cancelled",
    Cause.WAKE_MISSED: "its wake never came",
    Cause.API_ERROR: "API error",
    Cause.USAGE_LIMIT: "hit its usage limit",
    Cause.MONITOR_DOWN: "no monitor is left to wake it",
    Cause.BRIDGE_DOWN: "its bridge is down",
    Cause.RECOVERED: "stopped by crash recovery",
    Cause.SILENT: "gone silent",
    Cause.NO_LOOP: "its loop is not running",
    Cause.PERMISSION: "asks for permission",
    Cause.QUESTION: "waits for an answer",
    Cause.AUTH: "its login is refused",
    Cause.BILLING: "out of credit",
    Cause.CONTEXT_FULL: "its context is full",
    Cause.HUNG_TURN: "hung",
    Cause.CLIENT_STOPPED: "its client is stopped",
    Cause.HUNG_COMPACTION: "hung in a compaction",
    Cause.NO_PROGRESS: "making no progress",
    Cause.ROUND_FAILED: "its command fails",
    Cause.BRIDGE_TROUBLE: "its bridge cannot deliver",
    Cause.UNREADABLE: "its files cannot be read",
    Cause.UNREACHABLE: "its probe does not answer",
    Cause.NO_EVIDENCE: "no sign of it either way",
    Cause.WAKE_OVERDUE: "its wake is overdue",
    Cause.NO_REENTRY: "did not re-enter its loop",
}
_TROUBLES_OF_A_GOAL = {
    Cause.NO_REARM: "stopped short of its goal",
    Cause.WAKE_LOST: "resumed, and not working",
    Cause.WAKE_CANCELLED: "interrupted",
    Cause.WAKE_MISSED: "its retry never came",
}
_ORDINALS = {2: "second", 3: "third", 4: "fourth", 5: "fifth"}
_LONGEST = 200
_NEARLY_FULL = 0.85


def last_words(status: AgentStatus) -> str:
    session = status.seen.session
    return session.last_words if session else ""


def _quoted(words: str) -> Line:
    return text(muted(f"“{safe_line(words, _LONGEST)}”")) if words else ()


def _last_turn(status: AgentStatus) -> Turn | None:
    session = status.seen.session
    return session.turn if session else None


def _trouble(status: AgentStatus, cause: Cause, now: float) -> Line:
    _, tone = LOOKS[status.verdict.state]
    if cause in (Cause.PERMISSION, Cause.QUESTION):
        asked = asks(status)
        if asked:
            return text(("asks: ", tone), asked)
    words = _TROUBLES.get(cause, cause.replace("-", " "))
    if status.seen.run:
        words = words.replace("its client", "its wrapper")
    if status.goal:
        words = _TROUBLES_OF_A_GOAL.get(cause, words)
    words += _detail(status, cause, now) + _repetition(status, now)
    return text((words, Tone.STRONG if tone is Tone.BAD else tone))


def _detail(status: AgentStatus, cause: Cause, now: float) -> str:
    turn = _last_turn(status)
    if turn:
        if turn.retry:
            return f"; {retrying(turn)}"
        if cause is Cause.HUNG_TURN and turn.tool:
            return f" in {open_call(turn)}"
        if cause is Cause.USAGE_LIMIT and turn.error and turn.error.resets_at:
            return f"; resets {clock(turn.error.resets_at, now)}"
    if cause is Cause.API_ERROR and status.verdict.state is State.LATE and status.wake:
        return f"; tries again at {clock(status.wake.due, now)}"
    return ""


def _repetition(status: AgentStatus, now: float) -> str:
    times = times_since(status, start_of_day(now))
    if times <= 1:
        return ""
    if times in _ORDINALS:
        return f"; {_ORDINALS[times]} time today"
    return f"; {times} times today"


def _running_turn(turn: Turn) -> Line:
    if turn.retry:
        return text((f"the API failed; {retrying(turn)}", Tone.WARN))
    if turn.tool:
        return text((turn.tool, Tone.BUSY), f" {turn.argument}" if turn.argument else None)
    return _quoted(turn.words) or text(muted("waiting on the model"))


def doing(status: AgentStatus, now: float) -> Line:
    """Empty if nothing is known."""
    verdict = status.verdict
    if verdict.cause and verdict.state.rank <= State.LATE.rank:
        return _trouble(status, verdict.cause, now)
    turn = _last_turn(status)
    if status.turn is TurnState.WORKING and turn and turn.ending is None:
        run = status.seen.run
        if run and not run.progress.client_session:
            return dotted(f"round {run.progress.round:,}", muted(run.last_line))
        return _running_turn(turn)
    fairies = [task for task in status.tasks if task.kind is TaskKind.FAIRY]
    if verdict.state is State.ON_CALL and fairies:
        return text(muted(f"waiting for {fairies[-1].description}"))
    aspirations = status.seen.aspirations
    if verdict.state is State.WORKING and aspirations and aspirations.goal:
        return text(muted(f"goal {aspirations.goal}"))
    return _quoted(last_words(status))


def thousands(tokens: int) -> str:
    """`950`, `41k`, `1.2M`."""
    if tokens < 1000:
        return str(tokens)
    return f"{tokens / 1000:.0f}k" if tokens < 999_500 else f"{tokens / 1e6:.1f}M"


def context(status: AgentStatus) -> Line:
    """In tokens, as many clients state no window. It is a warning where one is known, and is nearly full."""
    session = status.seen.session
    if session is None or not session.context_tokens:
        return ()
    tokens = session.context_tokens
    is_nearly_full = status.drowsiness is not None and status.drowsiness.top
    if session.context_window:
        is_nearly_full = tokens >= _NEARLY_FULL * session.context_window
    return text((thousands(tokens), Tone.WARN if is_nearly_full else Tone.MUTED))


def session_state(session: OtherSession) -> str:
    if session.waits:
        return "waiting"
    return "working" if session.activity is Activity.BUSY else "idle"


def session_doing(session: OtherSession) -> str:
    if not session.waits:
        return ""
    return f"asks: {session.asks}" if session.asks else session.waiting_for


def session_cells(session: OtherSession) -> tuple[Span, Span, Span]:
    """Its name, its state, and what it asks or else where it runs."""
    if session.waits:
        return (session.name, Tone.STRONG), ("◇ waiting", Tone.WARN), (session_doing(session), Tone.PLAIN)
    return muted(session.name), muted(f"· {session_state(session)}"), muted(session.cwd)


def sessions_heading(sessions: list[OtherSession]) -> Line:
    waiting = sum(session.waits for session in sessions)
    heading = muted(count(len(sessions), "other session"))
    return text(heading, (f", {waiting} waiting for you", Tone.WARN) if waiting else None)


def no_loop_among(sessions: list[OtherSession]) -> str:
    if len(sessions) == 1:
        return "1 Claude Code session is running, and it is not a loop"
    return f"{len(sessions):,} Claude Code sessions are running, and none is a loop"
