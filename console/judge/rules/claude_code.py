"""Rules for any loop that Claude Code paces: spending, the process, the turn, the wake."""

from console.judge.case import Case, make_verdict
from console.judge.doing import at_work, open_call
from console.judge.situation import SLOW_WRITE
from console.model.base import Evidence, Status
from console.model.keys import Action
from console.model.session import (
    STORM_FIRES,
    STORM_WINDOW,
    Activity,
    ApiError,
    Fault,
    Life,
    Origin,
    Session,
    TaskKind,
    Wake,
    WakeOutcome,
    WakeSource,
)
from console.model.text import count, safe_line
from console.model.times import HOUR, MINUTE, clock, span
from console.model.verdict import Cause, State, Verdict

FAR_RESET = 5 * HOUR
FAILURES_TO_BE_STUCK = 3
EXIT_TAKES = 2
OWN_DIALOG = 10  # a person's own command opens one, and /background shows one while it works
WELL_AFTER = 5 * MINUTE  # slow Stop hooks, and stamps out of order, stay within this
SETTLE = 1.0  # a queued notice or a held wake opens the next turn within this, and a wake fires within twice it
_CLOCK_SET_BACK = "Its wake was armed at a time still to come, so the clock was set back. Ask it for its CronList."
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
        return make_verdict(State.UNKNOWN, cause, None, summary=blindness.why.rstrip(".") + ".", advice=advice)
    return None


def twin(case: Case) -> Verdict | None:
    if len(live := case.run.live) < 2:
        return None
    evidence = (Evidence(client.path, f"pid {client.pid} is alive and holds the session") for client in live)
    pids = " and ".join(str(client.pid) for client in live)
    return make_verdict(State.RUNAWAY, Cause.TWIN, case.run.started, *evidence, detail=f"Their pids are {pids}.")


def wake_storm(case: Case) -> Verdict | None:
    session, turn = case.run.session, case.run.last_turn
    recent = [at for at in session.fires if not case.passed(at + STORM_WINDOW)] if session else []
    if len(recent) <= STORM_FIRES or case.run.gone or not (session and turn):
        return None
    evidence = case.run.at(turn.offset, f"{len(recent)} scheduled fires in 10 minutes led up to this record")
    return make_verdict(State.RUNAWAY, Cause.WAKE_STORM, session.storm_began or recent[STORM_FIRES], evidence)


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
            return make_verdict(State.RUNAWAY, Cause.OVER_BUDGET, spend.since, evidence, summary=summary)
    return None


def client_stopped(case: Case) -> Verdict | None:
    """No record says when it was stopped, so this is dated at its last sign of life."""
    if not ((client := case.run.client) and client.stopped):
        return None
    since = max(client.started, client.activity_at, (case.run.session and case.run.session.last_at) or 0)
    return make_verdict(State.STUCK, Cause.CLIENT_STOPPED, since, Evidence(client.path, f"pid {client.pid} is stopped"))


def waiting_on_person(case: Case) -> Verdict | None:
    if not (case.run.waiting and (client := case.run.client)):
        return None
    if client.waiting_for == "dialog open" and case.run.just_now(client.activity_at, OWN_DIALOG):
        return None
    asks = client.waiting_for.endswith(("permission prompt", "request"))
    cause = Cause.PERMISSION if asks else Cause.QUESTION
    evidence = Evidence(client.path, f"the client is waiting: {client.waiting_for or 'it does not say for what'}")
    turn = case.run.recorded_turn
    asked = client.asks or (open_call(turn) if turn and asks else "")
    detail = f"It asks: “{asked}”." if asked else ""
    return make_verdict(State.BLOCKED, cause, client.activity_at, evidence, detail=detail)


def _how_it_left(case: Case) -> str:
    """At /exit a client records that it drops its wake or its jobs. On a signal it does not."""
    session = case.run.session
    if session is None or session.left_at is None:
        return "It left no record of why."
    if session.dropped_at and session.left_at - session.dropped_at < EXIT_TAKES:
        return "Someone exited it."
    if session.wake and session.wake.outcome is WakeOutcome.PENDING:
        return "Its terminal was closed, or a signal such as a shutdown's stopped it."
    return "It was exited, its terminal was closed, or a signal stopped it."


def process_gone(case: Case) -> Verdict | None:
    run = case.run
    if not run.gone:
        return None
    signs = [client.activity_at or client.started for client in case.seen.clients]
    signs += [(run.session and run.session.last_at) or 0, case.memory.client_gone or 0]
    evidence = [Evidence(client.path, f"pid {client.pid} is no longer that client") for client in case.seen.clients]
    last = run.session and run.at(run.session.last_offset, "the last record; no live process holds this session")
    how = "It crashed or was killed." if evidence else _how_it_left(case)
    summary = ""
    if run.session and run.session.successor and not evidence:
        how = "It was moved to the background, where no client holds it now."
    elif run.session and run.session.switched_away:
        summary, how = "Its client went on to another session, and its wake was lost.", ""
    since = max(signs) or (case.marker and case.marker.written)
    return make_verdict(State.DEAD, Cause.PROCESS_GONE, since, last, *evidence, summary=summary, detail=how)


def heir_unknown(case: Case) -> Verdict | None:
    """Its client is gone, and an entry that cannot be read may be that of another which took the session up."""
    clients = case.seen.clients
    if case.seen.registry is not Status.UNREADABLE or not clients or any(c.life is not Life.GONE for c in clients):
        return None
    evidence = (Evidence(client.path, f"pid {client.pid} is no longer that client") for client in clients)
    summary = "Its client is gone, and the registry cannot be read to tell whether another took its place."
    return make_verdict(State.UNKNOWN, Cause.UNREADABLE, None, *evidence, summary=summary)


def _is_shorter_than_it_was(case: Case, session: Session) -> bool:
    known = case.memory.read_up_to
    if known is None or known.session != session.id or session.last_offset >= known.offset:
        return False
    return (session.last_at or 0) <= known.at and case.passed(known.at + SLOW_WRITE)


def _stops_in_mid_turn(case: Case) -> bool:
    """However a turn that the model has answered ends, its client records that."""
    run = case.run
    turn = run.last_turn
    if turn is None or turn.ending or not turn.replied or turn.started < run.started:
        return False
    if run.client is None or run.recorded_turn:
        return False
    return run.wake is None or run.client.activity_at > turn.last_at + WELL_AFTER


def transcript_is_cut(case: Case) -> Verdict | None:
    """A transcript only grows. What is left of one would pass for a loop that has ended, died or is well."""
    session = case.run.session
    if session is None or not (_is_shorter_than_it_was(case, session) or _stops_in_mid_turn(case)):
        return None
    summary = "Its transcript was cut short, so it no longer shows how the loop stands."
    advice = "Look at its terminal. We can see it again after its next turn."
    evidence = case.run.at(session.last_offset, "the last record that is left")
    return make_verdict(State.UNKNOWN, Cause.UNREADABLE, None, evidence, summary=summary, advice=advice)


def transcript_is_behind(case: Case) -> Verdict | None:
    """A transcript can stop growing while its session works on. What it says is then no guide."""
    run = case.run
    session, client = run.session, run.client
    if not (session and session.last_at) or run.gone:
        return None
    signs = {"its Stop hook ran": session.hook_at, "a person sent it a prompt": client and client.prompted_at}
    # These have other causes too, so they count only where a wake has come due and no turn or task was under way.
    if run.wake and run.last_turn and run.last_turn.ending and not session.tasks:
        changed = client and client.activity is Activity.IDLE and client.activity_at > client.started + MINUTE
        weak = {
            "a subagent wrote": session.subagent_at,
            "it went idle": client.activity_at if client and changed else 0,
        }
        signs |= {sign: at for sign, at in weak.items() if at and at >= run.wake.due}
    sign, at = max(((sign, at or 0) for sign, at in signs.items()), key=lambda each: each[1])
    if at < session.last_at + WELL_AFTER or run.just_now(at) or run.just_now(client and client.activity_at):
        return None
    ended, later = clock(session.last_at, case.now), clock(at, case.now)
    summary = f"Its transcript has stopped growing: it ends at {ended}, but {sign} at {later}."
    advice = "Look at its terminal. Until the client saves its transcript again, we cannot see its wake."
    evidence = run.at(session.last_offset, "the last record")
    return make_verdict(State.UNKNOWN, Cause.NO_EVIDENCE, None, evidence, summary=summary, advice=advice)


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
    return make_verdict(
        State.STUCK, Cause.HUNG_TURN, deadline, evidence, summary=summary, detail=detail, doubt=process_doubt(case)
    )


def working(case: Case) -> Verdict | None:
    if not (turn := case.run.open_turn):
        return None
    evidence = case.run.at(turn.offset, "the turn's newest record")
    return make_verdict(State.WORKING, None, turn.started, evidence, summary=at_work(turn), doubt=process_doubt(case))


def _what_it_said(case: Case, error: ApiError) -> str:
    if error.resets_at:
        return f"The reset is at {clock(error.resets_at, case.now)}."
    return f"The client said “{safe_line(error.text, 140).rstrip('.')}”."


def _cause_for_a_person(case: Case, error: ApiError) -> Cause | None:
    if error.resets_at and not case.passed(error.resets_at - FAR_RESET):
        return Cause.USAGE_LIMIT
    return Cause.API_ERROR if error.needs_person else _NEEDS_PERSON.get(error.fault)


def failing_turns(case: Case) -> Verdict | None:
    """A cron loop ticks on through any error. Its next try is not work until the API has answered it."""
    run = case.run
    if not (run.session and (failures := run.session.failures)) or failures.last_at < run.started:
        return None
    turn, error = run.open_turn, failures.error
    if turn and (turn.replied or turn.origin in (Origin.HUMAN, Origin.REVIVE) or case.passed(turn.last_at + HOUR)):
        return None
    evidence, said = run.at(failures.offset, error.text), _what_it_said(case, error)
    if cause := _cause_for_a_person(case, error):
        return make_verdict(State.BLOCKED, cause, failures.since, evidence, detail=said)
    will_reset = error.resets_at and not case.lapsed(error.resets_at + case.limits.grace)
    tries_again = turn or (run.wake and not case.lapsed(run.wake.due + run.wake.slack + case.limits.grace))
    if failures.count < FAILURES_TO_BE_STUCK or will_reset or not tries_again:
        return None
    summary = f"Its last {failures.count:,} scheduled turns each ended in an API error."
    advice = "Wait, if it is an outage. If the API rejects its history, run /clear or /rewind in its terminal."
    return make_verdict(
        State.STUCK,
        Cause.API_ERROR,
        failures.since,
        evidence,
        summary=summary,
        detail=said,
        advice=advice,
        remedy=Action.ATTACH,
    )


def api_error(case: Case) -> Verdict | None:
    return failed_turn(case, case.run.wake)


def failed_turn(case: Case, wake: Wake | None) -> Verdict | None:
    run = case.run
    if not ((error := run.error) and (turn := run.last_turn)):
        return None
    evidence, said = run.at(turn.offset, error.text), _what_it_said(case, error)
    if cause := _cause_for_a_person(case, error):
        return make_verdict(State.BLOCKED, cause, turn.last_at, evidence, detail=said)
    cause = Cause.USAGE_LIMIT if error.fault is Fault.QUOTA else Cause.API_ERROR
    hopes = [at for at in (wake and wake.due + wake.slack, error.resets_at) if at]
    fairies = [each for each in run.running(TaskKind.FAIRY) if not case.lapsed(each.heard + case.limits.quiet_turn)]
    callers = fairies or ((case.marker is None or case.marker.on_call) and run.running(TaskKind.MONITOR))
    if callers or any(not case.lapsed(at + case.limits.grace) for at in hopes):
        return make_verdict(State.LATE, cause, turn.last_at, evidence, detail=said, doubt=process_doubt(case))
    return make_verdict(State.DEAD, cause, max([turn.last_at, *hopes]), evidence, detail=said)


def queue_is_stuck(case: Case) -> Verdict | None:
    run = case.run
    since = run.session and run.session.queued_since
    if not (run.session and since and since >= run.started) or run.just_now(run.client and run.client.activity_at):
        return None
    since = max(since, run.last_turn.last_at if run.last_turn else 0)
    if not case.lapsed(since + case.limits.grace):
        return None
    summary = "A notice or a wake is queued, and the client opens no turn for it."
    evidence = run.at(run.session.last_offset, "queued, with no turn after it")
    return make_verdict(State.DEAD, Cause.WAKE_MISSED, since, evidence, summary=summary)


def armed(case: Case) -> Verdict | None:
    run = case.run
    if not (wake := run.wake):
        return None
    due = wake.due + wake.slack
    evidence = run.at(wake.offset, "the cron job" if wake.source is WakeSource.CRON else "the wake was armed here")
    if run.client and run.client.activity_at > due and run.just_now(run.client.activity_at):
        return make_verdict(State.WORKING, None, run.client.activity_at)  # a dialog held the wake, and it fires now
    if case.lapsed(due + case.limits.grace):
        return make_verdict(State.DEAD, Cause.WAKE_MISSED, due, evidence)
    if case.passed(due + 2 * SETTLE):
        return make_verdict(State.LATE, Cause.WAKE_OVERDUE, due, evidence, doubt=process_doubt(case))
    since = run.last_turn.last_at if run.last_turn else wake.armed_at
    state = State.SUSPENDED if case.deferring else State.SLEEPING
    is_retry = wake.source is WakeSource.FALLBACK
    detail = "The last turn armed none, so this is the client's own retry, which comes once." if is_retry else ""
    doubt = process_doubt(case) if case.passed(wake.armed_at - WELL_AFTER) else _CLOCK_SET_BACK
    return make_verdict(state, None, since, evidence, detail=detail, doubt=doubt)


def fairy_wait(case: Case) -> Verdict | None:
    if not (fairies := case.run.running(TaskKind.FAIRY)):
        return None
    newest = max(fairies, key=lambda fairy: fairy.heard)
    evidence = case.run.at(newest.offset, f"fairy launched: {newest.description}")
    if case.lapsed(deadline := newest.heard + case.limits.quiet_turn):
        summary = f"Only a fairy can wake it, and {newest.description} has gone silent."
        advice = "Revive it, so that it checks on the fairy and arms a wake."
        return make_verdict(
            State.STUCK, Cause.NO_PROGRESS, deadline, evidence, summary=summary, advice=advice, remedy=Action.REVIVE
        )
    since = case.run.last_turn and case.run.last_turn.last_at
    summary = f"No timer is armed; it wakes when {newest.description} reports back."
    return make_verdict(State.ON_CALL, None, since, evidence, summary=summary, doubt=process_doubt(case))


def unrecorded_task(case: Case) -> Verdict | None:
    """A plugin's monitor starts with no tool call, so only the registry shows it."""
    run = case.run
    if not (run.session and run.client) or run.client.activity is not Activity.SHELL or run.session.tasks:
        return None
    evidence = Evidence(run.client.path, "the client says that a monitor or a command runs")
    summary = "No timer is armed; a monitor or a command runs, whose start is not recorded."
    doubt = "It may be a command that never reports. Type /tasks in its terminal to see what it is."
    return make_verdict(State.ON_CALL, None, run.client.activity_at, evidence, summary=summary, doubt=doubt)


def between_turns(case: Case) -> Verdict | None:
    """No death is called in the instant before a queued turn starts, or a closing client is gone."""
    run = case.run
    if not ((session := run.session) and (turn := run.last_turn)):
        return None
    if run.just_now(turn.last_at, SETTLE) or run.turn_is_coming or run.just_now(session.dropped_at):
        return make_verdict(State.WORKING, None, turn.started)
    if run.task_is_ending and not run.tasks:
        return make_verdict(State.ON_CALL, None, turn.last_at)
    return None
