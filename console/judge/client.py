"""Rules for any loop that Claude Code paces: spending, the process, the turn, the wake."""

from console.judge.case import Case, verdict
from console.model.base import Evidence
from console.model.keys import Action
from console.model.session import STORM_FIRES, STORM_WINDOW, Ending, Fate, Fault, Life, TaskKind, Turn, Wake, WakeSource
from console.model.text import count, safe_line
from console.model.times import HOUR, clock, span
from console.model.verdict import Cause, State, Verdict

FAR_RESET = 5 * HOUR
SETTLE = 1.0  # a queued notice or a held wake opens the next turn within this, and a wake fires within twice it
_NEEDS_PERSON = {Fault.AUTH: Cause.AUTH, Fault.BILLING: Cause.BILLING, Fault.TOO_LONG: Cause.CONTEXT_FULL}


def process_doubt(case: Case) -> str:
    if case.run.client is None:
        return "The client's registry does not show its process from here. Check that the client is running."
    if case.run.client.life is Life.LIKELY:
        return "Its process was matched by pid and a start time that is only close. Check that the client is running."
    return ""


def blind(case: Case) -> Verdict | None:
    if blindness := case.seen.blind:
        cause = Cause.UNREACHABLE if blindness.unreachable else Cause.UNREADABLE
        advice = "Check its path, in --home or the settings." if blindness.misplaced else ""
        return verdict(State.UNKNOWN, cause, None, summary=blindness.why.rstrip(".") + ".", advice=advice)
    return None


def twin(case: Case) -> Verdict | None:
    if len(live := case.run.live) < 2:
        return None
    evidence = (Evidence(client.path, f"pid {client.pid} is alive and holds the session") for client in live)
    pids = " and ".join(str(client.pid) for client in live)
    return verdict(State.RUNAWAY, Cause.TWIN, case.run.started, *evidence, detail=f"Their pids are {pids}.")


def wake_storm(case: Case) -> Verdict | None:
    session, turn = case.run.session, case.run.last_turn
    recent = [at for at in session.fires if not case.passed(at + STORM_WINDOW)] if session else []
    if len(recent) <= STORM_FIRES or case.run.gone or not (session and turn):
        return None
    evidence = case.run.at(turn.offset, f"{len(recent)} scheduled fires in 10 minutes led up to this record")
    return verdict(State.RUNAWAY, Cause.WAKE_STORM, session.storm_began or recent[STORM_FIRES], evidence)


def over_budget(case: Case) -> Verdict | None:
    run = case.run
    spend = run.session and run.session.spend
    ended = case.marker and not case.marker.declared and (case.memory.end or not run.wake)
    if not spend or ended or not (run.wake or run.open_turn or run.tasks):
        return None
    for used, most, noun in (
        (spend.wakes, case.agent.max_wakes, "wake"),
        (spend.tokens, case.agent.max_tokens, "token"),
    ):
        if most and used > most:
            summary = f"This run has used {count(used, noun)}, and its budget is {most:,}."
            evidence = run.last_turn and run.at(run.last_turn.offset, f"{count(used, noun)} counted up to this record")
            return verdict(State.RUNAWAY, Cause.OVER_BUDGET, spend.since, evidence, summary=summary)
    return None


def waiting_on_person(case: Case) -> Verdict | None:
    if not (case.run.waiting and (client := case.run.client)):
        return None
    asks = client.waiting_for.endswith(("permission prompt", "request"))
    evidence = Evidence(client.path, f"the client is waiting: {client.waiting_for or 'it does not say for what'}")
    return verdict(State.BLOCKED, Cause.PERMISSION if asks else Cause.QUESTION, client.activity_at, evidence)


def process_gone(case: Case) -> Verdict | None:
    run = case.run
    if not run.gone:
        return None
    signs = [client.activity_at or client.started for client in case.seen.clients]
    signs += [(run.session and run.session.last_at) or 0, case.memory.client_gone or 0]
    evidence = [Evidence(client.path, f"pid {client.pid} is no longer that client") for client in case.seen.clients]
    last = run.session and run.at(run.session.last_offset, "the last record; no live process holds this session")
    how = "It crashed or was killed." if evidence else "It exited."
    since = max(signs) or (case.marker and case.marker.written)
    return verdict(State.DEAD, Cause.PROCESS_GONE, since, last, *evidence, detail=how)


def hung_turn(case: Case) -> Verdict | None:
    if not ((turn := case.run.open_turn) and case.run.session):
        return None
    heard = [task.active_at or 0 for task in case.run.running(TaskKind.FAIRY)]
    quiet_since = max(turn.last_at, case.run.session.subagent_at or 0, *heard)
    if not case.lapsed(deadline := quiet_since + case.limits.quiet_turn):
        return None
    summary = f"A turn is open and has written nothing for over {span(case.limits.quiet_turn)}."
    detail = f"It is waiting on a {turn.tool} call." if turn.tool else "It is waiting on the model."
    evidence = case.run.at(turn.offset, "the turn's last record")
    return verdict(
        State.STUCK, Cause.HUNG_TURN, deadline, evidence, summary=summary, detail=detail, doubt=process_doubt(case)
    )


def working(case: Case) -> Verdict | None:
    if not (turn := case.run.open_turn):
        return None
    evidence = case.run.at(turn.offset, "the turn's newest record")
    return verdict(State.WORKING, None, turn.started, evidence, doubt=process_doubt(case))


def api_error(case: Case) -> Verdict | None:
    return failed_turn(case, case.run.wake)


def failed_turn(case: Case, wake: Wake | None) -> Verdict | None:
    run = case.run
    if not ((error := run.error) and (turn := run.last_turn)):
        return None
    evidence, said = run.at(turn.offset, error.text), f"The client said “{safe_line(error.text, 140).rstrip('.')}”."
    if error.resets_at:
        said = f"The reset is at {clock(error.resets_at, case.now)}."
    if cause := _NEEDS_PERSON.get(error.fault):
        return verdict(State.BLOCKED, cause, turn.last_at, evidence, detail=said)
    cause = Cause.USAGE_LIMIT if error.fault is Fault.QUOTA else Cause.API_ERROR
    if error.resets_at and not case.passed(error.resets_at - FAR_RESET):
        return verdict(State.BLOCKED, cause, turn.last_at, evidence, detail=said)
    hopes = [at for at in (wake and wake.due + wake.slack, error.resets_at) if at]
    fairies = [each for each in run.running(TaskKind.FAIRY) if not case.lapsed(each.heard + case.limits.quiet_turn)]
    callers = fairies or (case.marker and case.marker.on_call and run.running(TaskKind.MONITOR))
    if callers or any(not case.lapsed(at + case.limits.grace) for at in hopes):
        return verdict(State.LATE, cause, turn.last_at, evidence, detail=said, doubt=process_doubt(case))
    return verdict(State.DEAD, cause, max([turn.last_at, *hopes]), evidence, detail=said)


def armed(case: Case) -> Verdict | None:
    run = case.run
    if not (wake := run.wake):
        return None
    due = wake.due + wake.slack
    evidence = run.at(wake.offset, "the cron job" if wake.source is WakeSource.CRON else "the wake was armed here")
    if case.lapsed(due + case.limits.grace):
        return verdict(State.DEAD, Cause.WAKE_MISSED, due, evidence)
    if case.passed(due + 2 * SETTLE):
        return verdict(State.LATE, Cause.WAKE_OVERDUE, due, evidence, doubt=process_doubt(case))
    since = run.last_turn.last_at if run.last_turn else wake.armed_at
    return verdict(
        State.SUSPENDED if case.deferring else State.SLEEPING, None, since, evidence, doubt=process_doubt(case)
    )


def fairy_wait(case: Case) -> Verdict | None:
    if not (fairies := case.run.running(TaskKind.FAIRY)):
        return None
    newest = max(fairies, key=lambda fairy: fairy.heard)
    evidence = case.run.at(newest.offset, f"fairy launched: {newest.description}")
    if case.lapsed(deadline := newest.heard + case.limits.quiet_turn):
        summary = f"Only a fairy can wake it, and {newest.description} has gone silent."
        advice = "Revive it, so that it checks on the fairy and arms a wake."
        return verdict(
            State.STUCK, Cause.NO_PROGRESS, deadline, evidence, summary=summary, advice=advice, remedy=Action.REVIVE
        )
    since = case.run.last_turn and case.run.last_turn.last_at
    summary = f"No timer is armed; it wakes when {newest.description} reports back."
    return verdict(State.ON_CALL, None, since, evidence, summary=summary, doubt=process_doubt(case))


def between_turns(case: Case) -> Verdict | None:
    """No death is called in the instant between one turn's end and a queued turn's start."""
    session, turn = case.run.session, case.run.last_turn
    if not (session and turn):
        return None
    last = max(turn.last_at, session.queued_at or 0)
    if case.passed(last + SETTLE) or last > case.now + SETTLE:
        return None
    return verdict(State.WORKING, None, turn.started)


def _fatal_turn(case: Case) -> Turn | None:
    """Later turns that also armed nothing do not move the time of death."""
    session = case.run.session
    fatal = session.fatal_turn if session and session.wake else None
    this_loop = fatal and fatal.last_at >= ((case.marker and case.marker.activated) or 0)
    return fatal if this_loop else case.run.last_turn


def unarmed(case: Case) -> Verdict | None:
    """Nothing is left to wake the session. A live monitor does not save a heartbeat loop."""
    run = case.run
    if (session := run.session) is None:
        return None
    wake, turn = session.wake, _fatal_turn(case)
    if turn is None and wake is None:
        summary = "Its session has run no turn, so no wake is armed."
        return verdict(State.DEAD, Cause.NO_REARM, run.started, summary=summary) if run.untouched else None
    arm = wake and run.at(wake.offset, "the last wake was armed here")
    end = turn and run.at(turn.offset, "the turn ended here, with no wake armed")
    unspent = wake and wake.fate in (Fate.PENDING, Fate.UNLISTED) and wake.armed_at < run.started
    cut_short = turn and turn.started < run.started and (turn.ending is None or session.tasks or turn.error)
    dropped_at_exit = wake and wake.fate is Fate.CANCELLED and wake.armed_at < run.started
    if run.client and (unspent or cut_short or dropped_at_exit):
        restart = Evidence(run.client.path, f"pid {run.client.pid} started after that")
        went = case.memory.client_gone or 0  # known only if we watched the old one go
        since = went if (turn.started if turn else 0) <= went <= run.started else run.started
        return verdict(State.DEAD, Cause.WAKE_LOST, since, arm or end, restart)
    current = wake and (turn is None or wake.fate_at >= turn.started or turn is session.fatal_turn)
    if wake and current and wake.fate is not Fate.FIRED and wake.fate is not Fate.PENDING:
        summary = "The agent cancelled its own wake, and left the loop declared." if wake.fate is Fate.STOPPED else ""
        cancel = run.at(wake.fate_offset, "the wake was dropped here")
        return verdict(State.DEAD, Cause.WAKE_CANCELLED, wake.fate_at, cancel, arm, summary=summary)
    if run.abandoned and run.client and run.last_turn and (turn is run.last_turn or not session.fatal_turn):
        prompt = run.at(run.last_turn.offset, "this prompt got no reply, and the client went idle")
        doubt = "Esc before any reply leaves no record. Ask it for its CronList: an empty one settles it."
        return verdict(State.DEAD, Cause.WAKE_CANCELLED, run.client.activity_at, prompt, arm, doubt=doubt)
    if turn and turn.ending is Ending.INTERRUPTED:
        summary = "Someone interrupted the turn before it armed a wake."
        return verdict(State.DEAD, Cause.WAKE_CANCELLED, turn.last_at, end, arm, summary=summary)
    detail = "Its ScheduleWakeup call was rejected." if turn and turn.rejected_arm else ""
    if wake and wake.source is WakeSource.FALLBACK and not detail:
        detail = "Before that, an API error had used up the client's one retry."
    advice = "" if run.client else "Revive it, or resume the session if the client has gone."
    return verdict(State.DEAD, Cause.NO_REARM, turn and turn.last_at, end, arm, detail=detail, advice=advice)
