"""Rules about the client's process: whether it is there, runs, and waits for a person."""

from console.judge.case import Case, make_verdict
from console.judge.doing import open_call
from console.judge.shutdown import was_ended_by_a_shutdown, was_exited
from console.model.base import Evidence, Status
from console.model.session import (
    Life,
    WakeOutcome,
)
from console.model.verdict import Cause, State, Verdict

OWN_DIALOG = 10  # a person's own command opens one, and /background shows one while it works


def process_doubt(case: Case) -> str:
    if case.loop.client is None:
        return "The client's registry does not show its process from here. Check that the client is running."
    if case.loop.client.life is Life.LIKELY:
        return "Its process was matched by pid and a start time that is only close. Check that the client is running."
    return ""


def twin(case: Case) -> Verdict | None:
    live = case.loop.live
    if len(live) < 2:
        return None
    evidence = (Evidence(client.path, f"pid {client.pid} is alive and holds the session") for client in live)
    pids = " and ".join(str(client.pid) for client in live)
    return make_verdict(State.RUNAWAY, Cause.TWIN, case.loop.started, *evidence, detail=f"Their pids are {pids}.")


def client_stopped(case: Case) -> Verdict | None:
    """No record says when it was stopped, so this is dated at its last sign of life."""
    client = case.loop.client
    if client is None or not client.stopped:
        return None
    since = max(client.started, client.activity_at, case.loop.last_record_at)
    return make_verdict(State.STUCK, Cause.CLIENT_STOPPED, since, Evidence(client.path, f"pid {client.pid} is stopped"))


def waiting_on_person(case: Case) -> Verdict | None:
    client = case.loop.client
    if client is None or not case.loop.waiting:
        return None
    if client.waiting_for == "dialog open" and case.loop.just_now(client.activity_at, OWN_DIALOG):
        return None
    wants_permission = client.waiting_for.endswith(("permission prompt", "request"))
    cause = Cause.PERMISSION if wants_permission else Cause.QUESTION
    evidence = Evidence(client.path, f"the client is waiting: {client.waiting_for or 'it does not say for what'}")
    asked = client.asks
    if not asked and wants_permission and case.loop.recorded_turn:
        asked = open_call(case.loop.recorded_turn)
    detail = f"It asks: “{asked}”." if asked else ""
    return make_verdict(State.BLOCKED, cause, client.activity_at, evidence, detail=detail)


def _how_it_left(case: Case) -> str:
    session = case.loop.session
    if case.seen.clients:  # only a client that has no time to leave stays in the registry
        return "It crashed or was killed."
    if session and session.successor:
        return "It was moved to the background, where no client holds it now."
    if session is None or session.left_at is None:
        return "It left no record of why."
    if was_exited(session):
        return "Someone exited it."
    if was_ended_by_a_shutdown(case.seen, case.memory):
        return "Its host was shut down."
    if session.wake and session.wake.outcome is WakeOutcome.PENDING:
        return "Its terminal was closed, or a signal such as a shutdown's stopped it."
    return "It was exited, its terminal was closed, or a signal stopped it."


def _gone_since(case: Case) -> float | None:
    signs = [client.activity_at or client.started for client in case.seen.clients]
    last_sign = max(case.loop.last_record_at, case.memory.client_gone or 0, *signs)
    if not last_sign and case.marker:
        return case.marker.written
    return last_sign


def _no_longer_running(case: Case) -> list[Evidence]:
    return [Evidence(client.path, f"pid {client.pid} is no longer that client") for client in case.seen.clients]


def process_gone(case: Case) -> Verdict | None:
    if not case.loop.gone:
        return None
    evidence = _no_longer_running(case)
    session = case.loop.session
    if session:
        evidence.insert(
            0, Evidence(session.path, "the last record; no live process holds this session", session.last_offset)
        )
    is_in_the_background = session is not None and session.successor and not case.seen.clients
    if session and session.switched_away and not is_in_the_background:
        summary = "Its client went on to another session, and its wake was lost."
        return make_verdict(State.DEAD, Cause.PROCESS_GONE, _gone_since(case), *evidence, summary=summary)
    return make_verdict(State.DEAD, Cause.PROCESS_GONE, _gone_since(case), *evidence, detail=_how_it_left(case))


def heir_unknown(case: Case) -> Verdict | None:
    """Its client is gone, and an entry that cannot be read may be that of another which took the session up."""
    clients = case.seen.clients
    if case.seen.registry is not Status.UNREADABLE or not clients:
        return None
    if any(client.life is not Life.GONE for client in clients):
        return None
    summary = "Its client is gone, and the registry cannot be read to tell whether another took its place."
    return make_verdict(State.UNKNOWN, Cause.UNREADABLE, None, *_no_longer_running(case), summary=summary)
