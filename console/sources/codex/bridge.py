"""The Codex side of an ENGRAM home: the bridge, the timer and the thread."""

import os
import time

from console.host.files import Look, as_int
from console.host.host import Host
from console.host.owners import Owner
from console.host.units import TIMER_UNIT, is_unit
from console.model.base import Refusal
from console.model.codex import Bridge, Timer
from console.model.engram import Marker
from console.model.session import Session
from console.model.text import safe_line
from console.model.times import parse_iso
from console.sources.codex.rollout import Rollout, find_rollout
from console.sources.engram.home import SessionMarker

BRIDGE_SCRIPT = "codex-umwelt-wake.py"
HOST_STATE = "codex-wake/loop-host-state"
_ASK_EVERY = 20


class CodexSide:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._rollout = Rollout()
        self._found: dict[str, str] = {}
        self._timer: tuple[Timer | None, str] = (None, "")
        self._asked: tuple[object, float] = (None, 0)

    def read(
        self, look: Look, home: str, owner: Owner, marker: Marker, sessions: list[SessionMarker]
    ) -> tuple[Bridge, Session | None]:
        status = look.json(path := f"{home}/codex-wake/status.json").value or {}
        written = look.text(f"{home}/codex-wake/watcher.pid")
        pid = int(written) if written.isdecimal() and len(written) < 10 else None
        if pid and self._host.processes.script_of(pid) == BRIDGE_SCRIPT and (start := self._host.processes.start(pid)):
            look.processes[pid] = start
        else:  # its status file says `running: true` even after a crash
            pid = None
        thread, saved = safe_line(status.get("thread_id"), 128), look.text(f"{home}/{HOST_STATE}/timer-unit")
        timer, no_timer = self._ask_systemd(look, owner, marker, saved if is_unit(saved, TIMER_UNIT) else None)
        threads = [each.id for each in sessions if each.written >= (marker.activated or 0) or not each.written]
        bridge = Bridge(
            path,
            pid,
            safe_line(status.get("mode"), 40),
            safe_line(status.get("detail")),
            parse_iso(status.get("last_cycle_at")),
            as_int(status.get("queue_depth")) or 0,
            thread,
            tuple(threads),
            timer,
            no_timer,
            os.path.isdir(f"{home}/{HOST_STATE}"),
        )
        rollout = next((each.path for each in sessions if each.id == thread and each.written), self._found.get(thread))
        codex_home = (owner.uid == os.geteuid() and os.environ.get("CODEX_HOME")) or f"{owner.login}/.codex"
        if rollout := rollout or find_rollout(codex_home, thread):
            self._found = {thread: rollout}
        return bridge, self._rollout.read(look, rollout, thread) if rollout else None

    def _ask_systemd(self, look: Look, owner: Owner, marker: Marker, unit: str | None) -> tuple[Timer | None, str]:
        if not marker.declared:
            return None, ""
        timer, age = self._timer[0], time.monotonic() - self._asked[1]
        triggered = timer and (timer.next or 0) <= look.now
        if self._asked[0] != (marker.stamp, unit) or age > _ASK_EVERY or triggered:
            self._asked = (marker.stamp, unit), time.monotonic()
            try:
                self._timer = self._host.units.timer(owner.uid, unit), ""
            except Refusal as error:
                self._timer = None, str(error)
        return self._timer
