"""The Codex side of an ENGRAM home: the bridge, the timer and the thread."""

import os
import time

from msgspec.structs import replace

from console.host.files import Look, as_int
from console.host.host import Host
from console.host.owners import Owner
from console.host.units import TIMER_UNIT, is_unit
from console.model.base import Refusal
from console.model.codex import Bridge, CodexThreadState, Timer
from console.model.engram import Marker
from console.model.session import Ending, Session
from console.model.text import safe_line
from console.model.times import parse_iso
from console.sources.codex.holder import find_holder
from console.sources.codex.rollout import Rollout, find_rollout
from console.sources.engram.home import SessionMarker

BRIDGE_SCRIPT = "codex-umwelt-wake.py"
HOST_STATE = "codex-wake/loop-host-state"
_ASK_EVERY = 10
_ASK_AN_UNARMED_TIMER_EVERY = 3


class CodexSide:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._rollout = Rollout()
        self._found: dict[str, str] = {}
        self._timer: Timer | None = None
        self._no_timer = ""
        self._asked_about: object = None
        self._asked_at = 0.0
        self._unanswered: float | None = None

    def read(
        self, look: Look, home: str, owner: Owner, marker: Marker, sessions: list[SessionMarker]
    ) -> tuple[Bridge, Session | None]:
        path = f"{home}/codex-wake/status.json"
        status = look.json(path).value or {}
        thread = safe_line(status.get("thread_id"), 128)
        saved_unit = look.text(f"{home}/{HOST_STATE}/timer-unit")
        self._ask_systemd(look, owner, marker, saved_unit if is_unit(saved_unit, TIMER_UNIT) else None)
        session, thread_state = self._read_thread(look, owner, thread, sessions)
        began = marker.activated or 0
        bridge = Bridge(
            path,
            pid=self._bridge_pid(look, home),
            mode=safe_line(status.get("mode"), 40),
            detail=safe_line(status.get("detail")),
            cycled=parse_iso(status.get("last_cycle_at")),
            queue=as_int(status.get("queue_depth")) or 0,
            thread=thread,
            loop_threads=tuple(each.id for each in sessions if each.written >= began or not each.written),
            timer=self._timer,
            no_timer=self._no_timer,
            host_state_saved=os.path.isdir(f"{home}/{HOST_STATE}"),
            thread_state=thread_state,
            unanswered=self._first_unanswered(marker, session),
        )
        return bridge, session

    def _is_alive(self, look: Look, pid: int) -> bool:
        """A live process is watched, so that its end brings another look."""
        if start := self._host.processes.start(pid):
            look.processes[pid] = start
        return bool(start)

    def _bridge_pid(self, look: Look, home: str) -> int | None:
        """Its status file is no help: it says `running: true` even after a crash."""
        written = look.text(f"{home}/codex-wake/watcher.pid")
        if not written.isdecimal() or len(written) > 9:
            return None
        pid = int(written)
        return pid if self._host.processes.script_of(pid) == BRIDGE_SCRIPT and self._is_alive(look, pid) else None

    def _find_rollout(self, owner: Owner, thread: str, sessions: list[SessionMarker]) -> str | None:
        named = next((each.path for each in sessions if each.id == thread and each.written), None)
        ours = os.environ.get("CODEX_HOME") if owner.uid == os.geteuid() else None
        path = named or self._found.get(thread) or find_rollout(ours or f"{owner.login}/.codex", thread)
        if path:
            self._found = {thread: path}
        return path

    def _read_thread(
        self, look: Look, owner: Owner, thread: str, sessions: list[SessionMarker]
    ) -> tuple[Session | None, CodexThreadState]:
        if (path := self._find_rollout(owner, thread, sessions)) is None:
            return None, CodexThreadState()
        session, state = self._rollout.read(look, path, thread)
        if (holder := find_holder(look, path.rpartition("/sessions/")[0], thread)) is None:
            return session, state
        if holder.pid and self._is_alive(look, holder.pid):
            stopped = look.stopped[holder.pid] = self._host.processes.is_stopped(holder.pid)
            state = replace(state, pid=holder.pid, stopped=stopped)
        state = replace(state, unheld=not state.pid)
        turn = session.turn
        if turn is None or turn.ending or (state.pid and holder.since <= turn.started):
            return session, state
        latest, latest_state = self._rollout.read(look, path, thread)
        if latest != session:  # the turn ended, and its client left, between our two reads
            return latest, replace(latest_state, unheld=state.unheld)
        # A killed client writes no end to its turn, and neither does the one that resumes the thread.
        session = replace(session, turn=replace(turn, ending=Ending.INTERRUPTED))
        return session, replace(state, cut_short=True, approval=None)

    def _first_unanswered(self, marker: Marker, session: Session | None) -> float | None:
        """systemd keeps only a timer's newest firing."""
        last_sign = max(marker.written or 0, (session and session.last_at) or 0)
        firings = (self._unanswered, self._timer and self._timer.last)
        self._unanswered = min((at for at in firings if at and at > last_sign), default=None)
        return self._unanswered

    def _is_time_to_ask(self, now: float) -> bool:
        age = time.monotonic() - self._asked_at
        if self._timer is None:
            return age > _ASK_EVERY
        if self._timer.next is None:
            return age > _ASK_AN_UNARMED_TIMER_EVERY
        return age > _ASK_EVERY or self._timer.next <= now

    def _ask_systemd(self, look: Look, owner: Owner, marker: Marker, unit: str | None) -> None:
        about = (marker.declared, marker.stamp, unit)
        if about == self._asked_about and not self._is_time_to_ask(look.now):
            return
        self._asked_about = about
        self._asked_at = time.monotonic()
        self._timer = None
        self._no_timer = ""
        if marker.declared:
            try:
                self._timer = self._host.units.timer(owner.uid, unit)
            except Refusal as error:
                self._no_timer = str(error)
