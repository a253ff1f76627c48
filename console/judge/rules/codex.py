"""Rules for any thread of Codex, whether a goal or a timer keeps it going."""

from msgspec.structs import replace

from console.judge.case import Case, make_verdict
from console.judge.rules import errors, nowhere, turns
from console.model.base import Evidence
from console.model.codex import CodexThreadState, Daemon
from console.model.keys import Action
from console.model.observation import Observation
from console.model.session import ApiError, Fault
from console.model.status import AgentStatus
from console.model.text import safe_line
from console.model.times import clock
from console.model.verdict import Cause, Confidence, State, Verdict

_UNSEEN = CodexThreadState()
_NEEDS_PERSON = {
    Fault.AUTH: (Cause.AUTH, "Run codex login or replace its API key, and restart Codex."),
    Fault.BILLING: (Cause.BILLING, "Add credit."),
    Fault.TOO_LONG: (Cause.CONTEXT_FULL, "Open its thread in Codex, and run /compact."),
}
_REFUSED = (Cause.API_ERROR, "Open its thread in Codex, and mend what the error names.")


def thread_of(seen: Observation) -> CodexThreadState:
    return seen.codex_thread or _UNSEEN


def can_be_reached(seen: Observation) -> bool:
    """Whether the daemon has the thread, or could be given it."""
    thread = thread_of(seen)
    return thread.unheld or (thread.daemon is Daemon.RUNNING and not thread.outside_daemon)


def out_of_reach(status: AgentStatus) -> tuple[Action, ...]:
    if can_be_reached(status.seen):
        return ()
    talking = (Action.SAY, Action.INTERRUPT, Action.ANSWER)
    only_needs_its_timer = status.verdict.cause is Cause.NO_REARM
    return talking if only_needs_its_timer else (*talking, Action.REVIVE)


def on_codex(verdict: Verdict, advice: str = "", remedy: Action | None = None, doubt: str = "") -> Verdict:
    """A verdict from the rules for Claude Code, less what holds only there: its registry, and its terminal."""
    confidence = Confidence.LIKELY if doubt else Confidence.PROVEN
    return replace(verdict, confidence=confidence, doubt=doubt, advice=advice or verdict.advice, remedy=remedy)


def _process_doubt(case: Case) -> str:
    return "" if thread_of(case.seen).pid else "We cannot see which process holds its thread. Check that Codex runs."


def client_gone(case: Case) -> Verdict | None:
    thread = thread_of(case.seen)
    session = case.loop.session
    if not thread.unheld or session is None:
        return None
    if thread.lost_in_a_crash:
        summary = "Codex's daemon crashed, or its host restarted, and nothing has opened the thread again."
    elif thread.cut_short:
        summary = "Codex went in the middle of a turn, and no process has its thread open."
    else:
        summary = "No Codex process has its thread open, so nothing can begin its next turn."
    evidence = case.loop.at(session.last_offset, "the last record; no live process holds this thread")
    advice = "Revive it: that opens the thread in Codex's daemon, which is started if need be."
    since = max(session.last_at or 0, case.memory.client_gone or 0)
    return make_verdict(State.DEAD, Cause.PROCESS_GONE, since, evidence, summary=summary, advice=advice)


def client_stopped(case: Case) -> Verdict | None:
    thread = thread_of(case.seen)
    if not thread.stopped:
        return None
    evidence = Evidence(f"{thread.home}/thread-writer-locks", f"pid {thread.pid}, which holds its thread, is stopped")
    advice = f"Type fg in its terminal, or run: kill -CONT {thread.pid}"
    return make_verdict(State.STUCK, Cause.CLIENT_STOPPED, None, evidence, advice=advice, remedy=None)


def open_prompt(case: Case) -> Verdict | None:
    """By the daemon's own word."""
    prompt = case.seen.prompt
    since = thread_of(case.seen).waiting_since
    if prompt is None or since is None:
        return None
    cause = Cause.QUESTION if prompt.is_question else Cause.PERMISSION
    evidence = case.loop.at_last_turn("Codex's daemon says that this turn waits for a person")
    summary = f"It asks “{prompt.summary}”" if prompt.is_question else f"It waits for leave to run “{prompt.summary}”."
    if prompt.options:
        return make_verdict(State.BLOCKED, cause, since, evidence, summary=summary)
    advice = "Attach, and answer it there."
    return make_verdict(State.BLOCKED, cause, since, evidence, summary=summary, advice=advice, remedy=Action.ATTACH)


def unanswered_call(case: Case) -> Verdict | None:
    """Outside the daemon only the call is recorded, and no prompt. One that was allowed would soon have its result."""
    thread = thread_of(case.seen)
    approval = thread.approval
    if approval is None or not case.lapsed(approval.answer_due):
        return None
    if not (approval.escalated or thread.pid):  # a client that has gone leaves the same record
        return None
    return make_verdict(
        State.BLOCKED,
        Cause.PERMISSION,
        approval.asked,
        case.loop.at(approval.offset, "this call has no result, and would have one if it were running"),
        detail=f"It asks to run: {approval.command}" if approval.command else "",
        advice="Open its terminal and allow or refuse the call.",
        remedy=None,
        doubt=_process_doubt(case),
    )


def hung_turn(case: Case, afterwards: str) -> Verdict | None:
    hung = turns.hung_turn(case)
    if hung is None:
        return None
    return on_codex(hung, f"Interrupt it. {afterwards}", Action.INTERRUPT, _process_doubt(case))


def spinning(case: Case) -> Verdict | None:
    spin = None if thread_of(case.seen).unheld else nowhere.spinning(case)
    return spin and on_codex(spin, "Say what it is missing, or end the loop.", Action.END)


def compacting_in_circles(case: Case) -> Verdict | None:
    circles = nowhere.compacting_in_circles(case)
    advice = "Interrupt it, and then have it read less at once."
    return circles and on_codex(circles, advice, Action.INTERRUPT)


def working(case: Case) -> Verdict | None:
    verdict = turns.working(case)
    return verdict and on_codex(verdict, doubt=_process_doubt(case))


def what_codex_said(case: Case, error: ApiError) -> str:
    if error.resets_at:
        return f"The reset is at {clock(error.resets_at, case.now)}."
    return f"Codex said “{safe_line(error.text, 140).rstrip('.')}”."


def error_for_a_person(case: Case, error: ApiError, since: float, offset: int, afterwards: str) -> Verdict | None:
    """None for an error that may pass by itself."""
    evidence = case.loop.at(offset, error.text)
    said = what_codex_said(case, error)
    if error.resets_at and not case.passed(error.resets_at - errors.FAR_RESET):
        return make_verdict(State.BLOCKED, Cause.USAGE_LIMIT, since, evidence, detail=said)
    if error.fault not in _NEEDS_PERSON and not error.needs_person:
        return None
    cause, advice = _NEEDS_PERSON.get(error.fault, _REFUSED)
    return make_verdict(
        State.BLOCKED, cause, since, evidence, detail=said, advice=f"{advice} {afterwards}", remedy=Action.REVIVE
    )


def doubt_about_opening(seen: Observation) -> str:
    """A thread keeps its sandbox and its approvals, but not the rest of a command line. Empty if there is no doubt."""
    thread = thread_of(seen)
    if thread.unheld and thread.outside_daemon:
        return (
            "it ran outside Codex's daemon, perhaps with -c options that restricted it, and the daemon would drop those"
        )
    return ""


def why_its_going_stands(seen: Observation) -> str:
    """Why a watcher must not open a thread again. Empty if it is open, or went in a crash."""
    thread = thread_of(seen)
    if thread.unheld and not thread.lost_in_a_crash:
        return "nothing shows that Codex crashed, so it may have been closed on purpose"
    return "" if can_be_reached(seen) else "it runs outside Codex's daemon, where we cannot reach it"


def clients(seen: Observation) -> tuple[tuple[str, str], ...]:
    return (("Codex", seen.session.version if seen.session else ""),)
