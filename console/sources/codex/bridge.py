"""The Codex side of an ENGRAM home: the bridge, the timer and the thread."""

import os
import time

from console.host.files import Look, as_int
from console.host.host import Host
from console.host.owners import Owner
from console.host.units import TIMER_UNIT, is_unit
from console.model.base import Refusal
from console.model.codex import Bridge, CodexThreadState, Timer
from console.model.engram import Marker
from console.model.session import Session
from console.model.text import safe_line
from console.model.times import parse_iso
from console.sources.codex.rollout import find_rollouts
from console.sources.codex.thread import CodexThread, SeenThread
from console.sources.engram.home import SessionMarker

BRIDGE_SCRIPT = "codex-umwelt-wake.py"
HOST_STATE = "codex-wake/loop-host-state"
_ASK_EVERY = 10
_ASK_AN_UNARMED_TIMER_EVERY = 3


class CodexSide:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._thread = CodexThread(host.processes)
        self._found: dict[str, str] = {}
        self._timer: Timer | None = None
        self._no_timer = ""
        self._asked_about: object = None
        self._asked_at = 0.0
        self._unanswered: float | None = None

    def read(
        self, look: Look, home: str, owner: Owner, marker: Marker, sessions: list[SessionMarker], *, metered: bool
    ) -> tuple[Bridge, SeenThread]:
        path = f"{home}/codex-wake/status.json"
        status = look.json(path).value or {}
        thread = safe_line(status.get("thread_id"), 128)
        saved_unit = look.text(f"{home}/{HOST_STATE}/timer-unit")
        self._ask_systemd(look, owner, marker, saved_unit if is_unit(saved_unit, TIMER_UNIT) else None)
        began = marker.activated or 0
        rollout = self._find_rollout(owner, thread, sessions)
        seen = SeenThread(None, CodexThreadState())
        if rollout:
            seen = self._thread.read(look, rollout, thread, began if metered else None)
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
            unanswered=self._first_unanswered(marker, seen.session),
        )
        return bridge, seen

    def _bridge_pid(self, look: Look, home: str) -> int | None:
        """Its status file is no help: it says `running: true` even after a crash."""
        written = look.text(f"{home}/codex-wake/watcher.pid")
        if not written.isdecimal() or len(written) > 9:
            return None
        pid = int(written)
        start = self._host.processes.start(pid)
        if start is None or self._host.processes.script_of(pid) != BRIDGE_SCRIPT:
            return None
        look.processes[pid] = start
        return pid

    def _find_rollout(self, owner: Owner, thread: str, sessions: list[SessionMarker]) -> str | None:
        for each in sessions:
            if each.id == thread and each.written:
                return each.path
        if thread and thread not in self._found:
            ours = os.environ.get("CODEX_HOME") if owner.uid == os.geteuid() else None
            path = find_rollouts(ours or f"{owner.login}/.codex").get(thread)
            self._found = {thread: path} if path else {}
        return self._found.get(thread)

    def _first_unanswered(self, marker: Marker, session: Session | None) -> float | None:
        """systemd keeps only a timer's newest firing."""
        last_record = session.last_at if session else None
        last_sign = max(marker.written or 0, last_record or 0)
        firings = (self._unanswered, self._timer.last if self._timer else None)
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
