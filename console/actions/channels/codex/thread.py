"""One thread, in Codex's daemon. Each method raises Refusal, and NoAnswer where the daemon may have acted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from console.actions.channels.codex.starting import start_command, start_daemon
from console.actions.context import ActionContext
from console.host.files import Document, as_dict, as_list
from console.host.rpc import NoAnswer, Rpc
from console.judge.rules.codex import thread_of
from console.model.action import Outcome, Result
from console.model.base import Refusal, Status
from console.model.codex import Daemon
from console.sources.codex import daemon
from console.sources.codex.daemon import ThreadStatus
from console.sources.codex.prompts import Request, pending_request
from console.sources.codex.rollout import last_rights

R = TypeVar("R")

_PATIENCE = 15
_OUTSIDE = (
    "its thread runs outside Codex's daemon, as with `codex exec` or `codex -c`, so only its own terminal can reach it"
)
# From the narrowest to the widest, as a rollout names them and as the daemon does.
_SANDBOXES = {"read-only": "readOnly", "workspace-write": "workspaceWrite", "danger-full-access": "dangerFullAccess"}


class DaemonThread:
    def __init__(self, connection: Rpc, thread: str, rollout: str) -> None:
        self._daemon = connection
        self._id = thread
        self._rollout = rollout

    def status(self) -> ThreadStatus:
        return daemon.read_thread(self._daemon, self._id).status

    def open(self) -> None:
        """An active goal goes on as soon as its thread is open, so it is held until the thread's rights are known."""
        if self.status() is not ThreadStatus.NOT_LOADED:
            return
        had = last_rights(self._rollout)
        was_active = self.goal_status() == "active"
        if was_active:
            self.set_goal("paused")
        try:
            opened = self._daemon.call("thread/resume", threadId=self._id, excludeTurns=True)
        except Refusal:
            if was_active and self.status() is ThreadStatus.NOT_LOADED:
                self.set_goal("active")
            raise
        self._check_rights(had, opened)
        if was_active:
            self.set_goal("active")

    def _check_rights(self, had: Document, opened: Document) -> None:
        sandbox = as_dict(opened.get("sandbox"))
        if "type" not in sandbox or "approvalPolicy" not in opened:
            raise self._daemon.not_understood("a thread's rights")
        if _is_wider(had, sandbox, opened["approvalPolicy"]):
            if self.goal_status() not in ("", "complete"):  # so that only a person sets it going
                self.set_goal("paused")
            raise Refusal(
                "Codex opened its thread with more rights than its last turn had, so no turn was begun; "
                "attach, and check /permissions"
            )

    def start_turn(self, text: str) -> None:
        """If a turn is running, the text joins that one."""
        answer = self._daemon.call("turn/start", threadId=self._id, input=[{"type": "text", "text": text}])
        if "id" not in as_dict(answer.get("turn")):
            raise self._daemon.not_understood("an answer to turn/start")

    def interrupt(self) -> None:
        turns = self._daemon.call("thread/turns/list", threadId=self._id, limit=1).get("data")
        newest = as_dict(next(iter(as_list(turns)), None))
        if "id" not in newest:
            raise self._daemon.not_understood("a list of turns")
        if newest.get("status") != "inProgress":
            raise Refusal("no turn is running, so there is nothing to interrupt")
        self._daemon.call("turn/interrupt", threadId=self._id, turnId=newest["id"])

    def goal_status(self) -> str:
        """Empty if it has no goal."""
        answer = self._daemon.call("thread/goal/get", threadId=self._id)
        if "goal" not in answer:
            raise self._daemon.not_understood("a goal")
        return str(as_dict(answer["goal"]).get("status") or "")

    def set_goal(self, status: str) -> None:
        answer = self._daemon.call("thread/goal/set", threadId=self._id, status=status)
        stated = as_dict(answer.get("goal")).get("status")
        if not isinstance(stated, str):
            raise self._daemon.not_understood("a goal")
        if stated != status:
            raise Refusal(f"Codex keeps the goal {stated}")

    def clear_goal(self) -> None:
        self._daemon.call("thread/goal/clear", threadId=self._id)

    def request(self) -> Request:
        """Its own, or else a subagent's."""
        own = daemon.read_thread(self._daemon, self._id)
        waiting = own if own.status is ThreadStatus.WAITING else daemon.waiting_subagent(self._daemon, self._id)
        if waiting is None:
            raise Refusal("nothing was sent: no prompt is open")
        return pending_request(self._daemon, waiting.id, waiting.rollout)

    def reply(self, request: Request, option: int) -> None:
        self._daemon.reply(request.id, request.results[option - 1])

    def hears_it_resolved(self, request: Request, seconds: float) -> bool:
        for message in self._daemon.unasked(seconds):
            is_about_it = as_dict(message.get("params")).get("requestId") == request.id
            if message.get("method") == "serverRequest/resolved" and is_about_it:
                return True
        return False


def _is_wider(had: Document, sandbox: Document, approval_policy: object) -> bool:
    """False where the thread has run no turn, and so had nothing."""
    before = as_dict(had.get("sandbox_policy"))
    if before.get("type") not in _SANDBOXES:
        return False
    order = list(_SANDBOXES.values())
    if sandbox["type"] not in order[: order.index(_SANDBOXES[before["type"]]) + 1]:
        return True
    gains_the_network = sandbox.get("networkAccess") and not before.get("network_access")
    if gains_the_network and before["type"] != "danger-full-access":
        return True
    return had.get("approval_policy") == "untrusted" and approval_policy != "untrusted"


def way_in(context: ActionContext) -> tuple[str, ...]:
    """The command that must start the daemon first, if any. Changes nothing, and raises Refusal if there is no way."""
    session = context.seen.session
    state = thread_of(context.seen)
    if session is None or session.status is not Status.PRESENT:
        raise Refusal("its thread's rollout cannot be read")
    if state.pid and state.outside_daemon:
        raise Refusal(_OUTSIDE)
    if state.stopped:
        raise Refusal(f"Codex is stopped; as the agent, run: kill -CONT {state.pid}")
    if state.daemon is Daemon.RUNNING:
        return ()
    if not state.unheld:
        raise Refusal("Codex's daemon is not running, and nothing shows that no other Codex has the thread open")
    return start_command(state.home, session.path)


@contextmanager
def reached(context: ActionContext) -> Iterator[DaemonThread]:
    """Starts the daemon if need be."""
    home = thread_of(context.seen).home
    if command := way_in(context):
        start_daemon(home, command)
    if not daemon.has_a_socket(home):
        raise Refusal(f"{daemon.NAME} has no socket of its own user's at {home}/{daemon.SOCKET}")
    assert context.seen.session
    with daemon.connected(home, _PATIENCE) as connection:
        yield DaemonThread(connection, context.seen.session.id, context.seen.session.path)


def allowing_for_silence(action: Callable[[ActionContext, R], Outcome]) -> Callable[[ActionContext, R], Outcome]:
    """A request that got no answer may have been carried out all the same."""

    def act(context: ActionContext, request: R) -> Outcome:
        try:
            return action(context, request)
        except NoAnswer as error:
            return Outcome(f"{error}, so it may or may not have been done; peek at it", Result.UNKNOWN)

    return act
