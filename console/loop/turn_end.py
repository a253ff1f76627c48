"""The session in which a Stop hook runs, as the console will see it if the hook lets the turn end."""

import time

from msgspec.structs import replace

from console.host.files import Document, Look, as_dict
from console.host.processes import Processes
from console.loop.guard_note import lists_a_wake
from console.model.base import Status
from console.model.observation import Observation
from console.model.session import Activity, Client, Ending, Life, Session, TaskKind, WakeOutcome, WakeSource
from console.sources.claude.folders import root_of_transcript
from console.sources.claude.sessions.paths import session_of
from console.sources.claude.sessions.sessions import Sessions

_FLUSH_WAIT = 1  # the client buffers its transcript, so a turn's last records can come a moment after the hook begins


def seen_at_rest(payload: Document, now: float) -> Observation:
    """It has the session and its client, and nothing of a kind of loop."""
    path = str(payload.get("transcript_path") or "")
    root = root_of_transcript(path)
    name = session_of(path)
    look = Look(now)
    sessions = Sessions(Processes())
    _wait_for_the_last_reply(sessions, look, path, payload)
    sessions.registry(look, root)
    chain = sessions.chain(look, root, name)
    holder = chain.live if chain else None
    client = replace(holder or Client(0, "", name, Life.ALIVE, 0), life=Life.ALIVE, activity=Activity.BUSY)
    session = _ended(sessions.follow(look, path, [client], jobs=True), payload)
    client = replace(client, activity=_activity(session, payload), activity_at=now)
    return Observation("", "", root, session=session, registry=Status.PRESENT, clients=(client,))


def _wait_for_the_last_reply(sessions: Sessions, look: Look, path: str, payload: Document) -> None:
    """A turn that is closed is an earlier one, where the client says that this turn has a last reply to write."""
    awaited = (Ending.ANSWERED,) if "last_assistant_message" in payload else tuple(Ending)
    deadline = time.monotonic() + _FLUSH_WAIT
    while time.monotonic() < deadline:
        turn = sessions.glance(look, path).turn
        if turn and turn.ending in awaited:
            return
        time.sleep(0.05)


def _ended(session: Session, payload: Document) -> Session:
    """What the client says of its wake is trusted over the transcript. It does not list its own retry."""
    if session.turn:
        session = replace(session, turn=replace(session.turn, ending=Ending.CLOSED))
    wake = session.wake
    if wake is None or wake.outcome is not WakeOutcome.PENDING or wake.source is WakeSource.FALLBACK:
        return session
    if _may_hold_a_wake(payload):
        return session
    return replace(session, wake=replace(wake, outcome=WakeOutcome.UNLISTED))


def _may_hold_a_wake(payload: Document) -> bool:
    """2.1.293 lists its wake like any job that fires once. The clients that mark it also say when each job fires."""
    listed = payload.get("session_crons")
    if not isinstance(listed, list) or lists_a_wake(payload):
        return True
    return any(job.get("recurring") is False and "next_fire_at" not in job for job in map(as_dict, listed))


def _activity(session: Session, payload: Document) -> Activity:
    """What the registry will say: it stays busy for a fairy, and shows any other task."""
    if not payload.get("background_tasks", session.tasks):
        return Activity.IDLE
    if any(task.kind is TaskKind.FAIRY for task in session.tasks):
        return Activity.BUSY
    return Activity.SHELL
