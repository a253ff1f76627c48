"""One Codex thread: what its rollout says, corrected by who holds it and by what the daemon says."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from console.host.files import Look
from console.host.processes import Processes
from console.judge.timeline.tokens import TokenCount
from console.model.base import Refusal
from console.model.codex import CodexThreadState, Daemon
from console.model.prompt import Prompt
from console.model.session import Ending, Session, Turn
from console.sources.codex import daemon
from console.sources.codex.daemon import DaemonProcess, ThreadStatus
from console.sources.codex.holder import Holder, find_holder, opener
from console.sources.codex.prompts import Request, pending_request
from console.sources.codex.rollout import Rollout, home_of
from console.sources.codex.subagents import Descendants, SubagentWork

_PATIENCE = 1  # a daemon that is slower than this holds up no look
_PROMPT_OPENS_WITHIN = 5
_ASK_EVERY = 2
_WAITS_FOR_SUBAGENTS = "wait_agent"


class SeenThread(NamedTuple):
    session: Session | None
    state: CodexThreadState
    prompt: Prompt | None = None


class _Asked(NamedTuple):
    request: Request
    offset: int  # of the turn's last record then


class CodexThread:
    def __init__(self, processes: Processes, *, has_a_goal: bool = False) -> None:
        self._processes = processes
        self._has_a_goal = has_a_goal
        self._rollout = Rollout(has_a_goal=has_a_goal)
        self._asked: _Asked | None = None
        self._outside_daemon: bool | None = None
        self._lost_in_a_crash = False
        self._count: TokenCount | None = None  # which `_subagent_work` adds to
        self._subagent_work: SubagentWork | None = None
        self._descendants: Descendants | None = None

    def read(self, look: Look, path: str, thread: str, count_since: float | None) -> SeenThread:
        seen = self._read_its_own(look, path, thread, count_since)
        return seen._replace(session=seen.session and self._with_subagents(look, seen.session))

    def _with_subagents(self, look: Look, session: Session) -> Session:
        """They are sought only for a budget, or while it waits for them, since their work is then its sign of life."""
        count = self._rollout.token_count
        if count and session.spend:
            if count is not self._count or self._subagent_work is None:
                self._count = count
                self._subagent_work = SubagentWork(session.path, count.since, count.add_from_a_subagent)
            self._subagent_work.read()
            session = replace(session, spend=replace(session.spend, tokens=count.total))
        if session.turn and session.turn.tool == _WAITS_FOR_SUBAGENTS:
            look.expire_in(_ASK_EVERY)
            self._descendants = self._descendants or Descendants(session.path)
            session = replace(session, subagent_at=self._descendants.last_written())
        return session

    def _read_its_own(self, look: Look, path: str, thread: str, count_since: float | None) -> SeenThread:
        home = home_of(path)
        session = self._rollout.read(look, path, thread, count_since)
        shared = daemon.find_daemon(look, self._processes, home)
        holder = find_holder(look, home, thread)
        if holder is None and self._has_a_goal:
            holder = Holder(shared.pid if shared.stands is Daemon.RUNNING else opener(os.path.realpath(path)))
        state = self._held_by(look, CodexThreadState(home, daemon=shared.stands), holder, shared, session)
        turn = session.turn
        if turn is None or turn.ending:
            self._asked = None
            return SeenThread(session, state)
        if holder is None or (state.pid and holder.since <= turn.started):
            return self._in_a_turn(look, session, turn, state)
        latest = self._rollout.read(look, path, thread, count_since)
        if latest != session:  # the turn ended, and its client left, between our two reads
            return SeenThread(latest, state)
        # A killed client writes no end to its turn, and neither does the one that resumes the thread.
        session = replace(session, turn=replace(turn, ending=Ending.INTERRUPTED))
        return SeenThread(session, replace(state, cut_short=True))

    def _held_by(
        self, look: Look, state: CodexThreadState, holder: Holder | None, shared: DaemonProcess, session: Session
    ) -> CodexThreadState:
        if holder is None:
            return state
        start = self._processes.start(holder.pid) if holder.pid else None
        if holder.pid is None or start is None:
            if self._outside_daemon is None:
                self._outside_daemon = self._rollout.began_outside_daemon
            if shared.stands is not Daemon.RUNNING:  # a new daemon wipes out the traces, so we remember
                could_have_run_it = shared.started <= (session.last_at or 0) and not self._outside_daemon
                self._lost_in_a_crash = shared.stands is Daemon.CRASHED and (self._lost_in_a_crash or could_have_run_it)
            return replace(
                state, unheld=True, outside_daemon=self._outside_daemon, lost_in_a_crash=self._lost_in_a_crash
            )
        look.processes[holder.pid] = start
        look.stopped[holder.pid] = self._processes.is_stopped(holder.pid)
        self._lost_in_a_crash = False
        self._outside_daemon = shared.stands is not Daemon.RUNNING or shared.pid not in (None, holder.pid)
        return replace(state, pid=holder.pid, stopped=look.stopped[holder.pid], outside_daemon=self._outside_daemon)

    def _in_a_turn(self, look: Look, session: Session, turn: Turn, state: CodexThreadState) -> SeenThread:
        """No file shows a prompt. So while a call is open we ask the daemon, and otherwise go by the call's age."""
        guessed = SeenThread(session, replace(state, approval=self._rollout.approval))
        may_wait = bool(turn.tool or self._asked)
        if not may_wait or state.stopped or state.outside_daemon or not daemon.has_a_socket(state.home):
            return guessed
        is_new = look.now - turn.last_at < _PROMPT_OPENS_WITHIN
        look.expire_in(0 if is_new else _ASK_EVERY)
        try:
            if not self._ask(session, turn, state.home):
                return guessed
        except Refusal:
            if self._asked is None or self._asked.offset != turn.offset:
                return guessed
        if self._asked is None:
            return SeenThread(session, state)
        request = self._asked.request
        return SeenThread(session, replace(state, waiting_since=request.asked or turn.last_at), request.prompt)

    def _ask(self, session: Session, turn: Turn, home: str) -> bool:
        """False if the daemon does not have the thread."""
        with daemon.connected(home, _PATIENCE) as connection:
            own = daemon.read_thread(connection, session.id)
            waiting = own if own.status is ThreadStatus.WAITING else None
            if waiting is None and (turn.tool == _WAITS_FOR_SUBAGENTS or self._asked):
                waiting = daemon.waiting_subagent(connection, session.id)
            request = waiting and pending_request(connection, waiting.id, waiting.rollout)
        self._asked = request and _Asked(request, turn.offset)
        return own.status is not ThreadStatus.NOT_LOADED
