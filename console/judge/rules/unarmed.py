"""A Claude Code loop that nothing will wake: since when, and how it came to that."""

from msgspec.structs import replace

from console.judge.case import Case, make_verdict
from console.judge.situation import WELL_AFTER
from console.model.base import Evidence
from console.model.keys import Action
from console.model.session import Ending, Session, TaskKind, Turn, WakeOutcome, WakeSource
from console.model.text import safe_line
from console.model.verdict import Cause, State, Verdict


def _fatal_turn(case: Case, session: Session) -> Turn | None:
    """Later turns that also armed nothing do not move the time of death."""
    fatal = session.fatal_turn
    if fatal is None or not (session.wake or session.loop_asked):
        return session.turn
    declared_at = case.marker.activated if case.marker else None
    if declared_at and fatal.last_at < declared_at:  # it was the death of an earlier loop
        return session.turn
    return fatal


def _last_arm(session: Session) -> Evidence | None:
    if session.wake is None:
        return None
    return Evidence(session.path, "the last wake was armed here", session.wake.offset)


def _end_of(turn: Turn | None, session: Session) -> Evidence | None:
    if turn is None:
        return None
    return Evidence(session.path, "the turn ended here, with no wake armed", turn.offset)


def _lost_a_wake(session: Session, restarted_at: float) -> bool:
    """A self-paced wake lives in the client's memory, so a restart drops it."""
    wake = session.wake
    if wake is None or wake.armed_at >= restarted_at:
        return False
    return wake.outcome not in (WakeOutcome.FIRED, WakeOutcome.STOPPED)


def _cut_a_turn_short(session: Session, turn: Turn | None, restarted_at: float) -> bool:
    if turn is None or turn.started >= restarted_at:
        return False
    return turn.ending is None or turn.error is not None or bool(session.tasks)


def _lost_a_job(case: Case, session: Session) -> bool:
    return any(job.carried_at and job.recurring and not case.loop.still_has(job) for job in session.jobs)


def _restart_began(case: Case, turn: Turn | None) -> float:
    """When the old client went, if that was watched. Otherwise, when the new one came."""
    went = case.memory.client_gone or 0
    turn_began = turn.started if turn else 0
    return went if turn_began <= went <= case.loop.started else case.loop.started


def _lost_in_restart(case: Case, session: Session, turn: Turn | None) -> Verdict | None:
    client = case.loop.client
    if client is None:
        return None
    restarted_at = case.loop.started
    summary = ""
    if _lost_a_job(case, session):
        summary = "Its client was restarted, and a cron job from before a /clear does not survive that."
    elif not (_lost_a_wake(session, restarted_at) or _cut_a_turn_short(session, turn, restarted_at)):
        return None
    before = _last_arm(session) or _end_of(turn, session)
    restart = Evidence(client.path, f"pid {client.pid} took the session up after that")
    return make_verdict(State.DEAD, Cause.WAKE_LOST, _restart_began(case, turn), before, restart, summary=summary)


def _wake_dropped(_: Case, session: Session, turn: Turn | None) -> Verdict | None:
    wake = session.wake
    if wake is None or wake.outcome in (WakeOutcome.FIRED, WakeOutcome.PENDING):
        return None
    if turn and turn is not session.fatal_turn and turn.started > wake.outcome_at:  # a later turn is to blame
        return None
    summary = ""
    if wake.outcome is WakeOutcome.STOPPED:
        summary = "The agent cancelled its own wake, and left the loop declared."
    dropped = Evidence(session.path, "the wake was dropped here", wake.outcome_offset)
    return make_verdict(State.DEAD, Cause.WAKE_CANCELLED, wake.outcome_at, dropped, _last_arm(session), summary=summary)


def _esc_before_any_reply(case: Case, session: Session, turn: Turn | None) -> Verdict | None:
    client = case.loop.client
    if client is None or not case.loop.abandoned:
        return None
    if session.fatal_turn and turn is not session.turn:  # it was dead before that
        return None
    prompt = case.loop.at_last_turn("this prompt got no reply, and the client went idle")
    doubt = "Esc before any reply leaves no record. Ask it for its CronList: an empty one settles it."
    return make_verdict(State.DEAD, Cause.WAKE_CANCELLED, client.activity_at, prompt, _last_arm(session), doubt=doubt)


def _interrupted(_: Case, session: Session, turn: Turn | None) -> Verdict | None:
    if turn is None or turn.ending is not Ending.INTERRUPTED:
        return None
    summary = "Someone interrupted the turn before it armed a wake."
    evidence = (_end_of(turn, session), _last_arm(session))
    return make_verdict(State.DEAD, Cause.WAKE_CANCELLED, turn.last_at, *evidence, summary=summary)


def _why_nothing_is_armed(session: Session, turn: Turn | None) -> str:
    spent_jobs = [job for job in session.jobs if not job.due]
    if any(job.recurring and job.expires for job in spent_jobs):
        return "Its cron job has expired."
    if any(job.durable for job in spent_jobs):
        return "Its cron job is no longer in scheduled_tasks.json."
    if turn and turn.rejected_arm:
        return "Its ScheduleWakeup call was rejected."
    if session.wake and session.wake.source is WakeSource.FALLBACK:
        return "Before that, an API error had used up the client's one retry."
    return ""


def _doubt(case: Case) -> str:
    client = case.loop.client
    if client and client.activity_at > max(case.loop.last_record_at, case.loop.started) + WELL_AFTER:
        return "Its client has stirred since the last record, if only to close a dialog. See that in its terminal."
    if case.loop.running(TaskKind.SHELL):
        return "That command will wake it if it ever ends. See in its terminal whether it is waiting for that."
    return ""


def _armed_nothing(case: Case, session: Session, turn: Turn | None) -> Verdict:
    detail = _why_nothing_is_armed(session, turn)
    if commands := case.loop.running(TaskKind.SHELL):
        detail = f"{detail} A background command still runs: {commands[-1].description}.".strip()
    death = make_verdict(
        State.DEAD,
        Cause.NO_REARM,
        turn.last_at if turn else None,
        _end_of(turn, session),
        _last_arm(session),
        detail=detail,
        advice="" if case.loop.client else "Revive it, if its client is still running.",
        doubt=_doubt(case),
    )
    return _with_its_words(death, session)


def _never_began(case: Case) -> Verdict | None:
    if not case.loop.untouched:
        return None
    summary = "Its session has run no turn, so no wake is armed."
    return make_verdict(State.DEAD, Cause.NO_REARM, case.loop.started, summary=summary)


def unarmed(case: Case) -> Verdict | None:
    """Nothing is left to wake the session. A live monitor does not save a heartbeat loop."""
    session = case.loop.session
    if session is None:
        return None
    turn = _fatal_turn(case, session)
    if turn is None and session.wake is None:
        return _never_began(case)
    for explanation in (_lost_in_restart, _wake_dropped, _esc_before_any_reply, _interrupted):
        if death := explanation(case, session, turn):
            return death
    return _armed_nothing(case, session, turn)


def _with_its_words(death: Verdict, session: Session) -> Verdict:
    """An agent that stopped to ask, or that meant to stop, needs a person's words and not "carry on"."""
    since = session.since_last_arm
    if session.question:
        said = f"It asks: “{session.question}”"
        advice = "Answer it, with say."
    elif since.declined:
        said = f"It said “{safe_line(since.words_before, 200)}”, and chose not to arm one when it was asked."
        advice = "Read its last words. Then answer it with say, or end the loop."
    else:
        return death
    return replace(death, summary=f"{death.summary} {said}", advice=advice, remedy=Action.SAY)
