"""How the last client of a session was started. The start of any other client, even of that session, is no answer."""

from typing import NamedTuple

from console.actions.context import ActionContext
from console.host.files import Look
from console.model.session import Client, Session
from console.model.terminal import Launch
from console.sources.claude.folders import root_of_transcript
from console.sources.claude.sessions.launch import recorded_launch
from console.sources.claude.sessions.registry import Registry

_HOOK_DELAY = 10  # seconds between the start of a turn and its hook, at most

NAMING_OPTIONS = ("--resume", "-r", "--session-id")


class LastStart(NamedTuple):
    launch: Launch | None = None
    is_disputed: bool = False  # the hook's record, which the agent can write, differs from what its process showed


def root_of(session: Session) -> str:
    return root_of_transcript(session.path)


def registered_clients(context: ActionContext, session: Session) -> list[Client]:
    """The interactive ones, of any session. A crash leaves its entry behind, and an exit does not."""
    clients = Registry(context.host.processes).read(Look(0), root_of(session)).value or []
    return [client for client in clients if not client.headless]


def _someone_else_left(launch: Launch, session: Session, *, crashed: bool) -> bool:
    if (session.last_left_at or 0) <= launch.since:
        return False
    return crashed or session.left_at is None


def _ran_without_its_hooks(launch: Launch, session: Session) -> bool:
    """Only a record that was ever renewed can tell."""
    was_renewed = launch.hooked_at > launch.since + 1
    return bool(was_renewed and session.turn and session.turn.started > launch.hooked_at + _HOOK_DELAY)


def _was_replaced(launches: list[Launch], session: Session, client: Client | None) -> bool:
    """Whether some client that has left no trace of its own has held the session since."""
    newest = max(launches, key=lambda launch: launch.since)
    if (client and client.alive) or session.successor:
        return False
    if client is None and any(_ran_without_its_hooks(each, session) for each in launches if each.session == session.id):
        return True
    if newest.session != session.id or newest.background:
        return False
    return _someone_else_left(newest, session, crashed=client is not None)


def _known_launches(session: Session, ids: list[str], clients: list[Client], remembered: Launch | None) -> list[Launch]:
    """The most trusted first: what processes show, what the journal remembers, and what the hook recorded."""
    shown = [client.launch for client in clients]
    recorded = [recorded_launch(root_of(session), name) for name in ids]
    return [each for each in (*shown, remembered, *recorded) if each and each.program and each.session in ids]


def _last_client(clients: list[Client], newest: Launch) -> Client | None:
    """The registry's entry for the last client. None if that one has exited, and so has no entry."""
    client = max(clients, key=lambda each: (each.alive, each.started), default=None)
    if client and (client.alive or client.started >= newest.started):
        return client
    return None


def _with_last_terminal(launch: Launch, known: list[Launch]) -> Launch:
    in_a_terminal = [each for each in known if each.socket and each.since <= launch.since]
    if not in_a_terminal:
        return launch
    return launch.following(max(in_a_terminal, key=lambda each: each.since))


def last_start(context: ActionContext, session: Session, remembered: Launch | None) -> LastStart:
    ids = [name for name in (session.successor, session.id, *session.predecessors) if name]
    clients = [client for client in registered_clients(context, session) if client.session in ids]
    known = _known_launches(session, ids, clients, remembered)
    if not known:
        return LastStart()

    newest = max(known, key=lambda each: each.since)
    client = _last_client(clients, newest)
    last = client or newest
    its_own = [each for each in known if each.pid == last.pid and abs(each.started - last.started) < 1]
    if not its_own or _was_replaced(its_own, session, client):
        return LastStart()

    launch = _with_last_terminal(its_own[0], known)
    return LastStart(launch, is_disputed=any(each.options != launch.options for each in its_own))


def starting_pid(context: ActionContext) -> int | None:
    """A client that was started on this session, and has not yet reached the registry."""
    session = context.seen.session
    pids = context.host.processes.naming(NAMING_OPTIONS, session.id) if session else []
    return pids[0] if pids else None
