"""An agent's systemd user units."""

import json
import os
import re
from contextlib import suppress

from msgspec.structs import replace

from console.host.files import as_dict, as_list
from console.host.programs import output
from console.model.base import Refusal
from console.model.codex import Timer
from console.model.text import safe_line
from console.model.times import as_time

WAKE_UNIT = "codex-umwelt-wake.service"
TIMER_UNIT = "codex-loop-heartbeat.timer"
_QUICK = 3


def is_unit(name: str, ending: str) -> bool:
    """A name from an agent's files must be a plain unit name, and one of ENGRAM's: never an option or a path."""
    return name.endswith(ending) and bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9:_.@-]{0,200}", name))


class Units:
    """This host's systemd. The demo puts a simulated one in its place. Each method raises Refusal."""

    def run(self, uid: int, *arguments: str, timeout: float = 30) -> str:
        if os.geteuid() not in (0, uid):
            raise Refusal("only the agent's own user can ask its systemd")
        machine = () if os.geteuid() == uid else (f"--machine={uid}@.host",)
        environment = {"XDG_RUNTIME_DIR": f"/run/user/{uid}"} | os.environ  # sudo does not set it
        return output("systemctl", "--user", *machine, *arguments, timeout=timeout, environment=environment)

    def timer(self, uid: int, unit: str | None) -> Timer:
        """The timer of this name, or else the heartbeat timer that is due first."""
        pattern = unit or f"*{TIMER_UNIT}"
        timers = self._listed(uid, pattern)
        if timers:
            timer = min(timers, key=lambda timer: timer.next or float("inf"))
        else:  # a timer that is stopped and disabled is not listed
            timer = Timer(unit or self._installed(uid, pattern), None)
        return timer if timer.next else self._with_state(uid, timer)

    def _listed(self, uid: int, pattern: str) -> list[Timer]:
        listing = self.run(uid, "list-timers", "--all", "--output=json", "--", pattern, timeout=_QUICK)
        try:
            rows = [as_dict(row) for row in as_list(json.loads(listing))]
        except (ValueError, RecursionError):
            raise Refusal("this systemd cannot list its timers as JSON") from None
        return [
            Timer(safe_line(row.get("unit")), as_time(row.get("next"), 10**6), as_time(row.get("last"), 10**6))
            for row in rows
        ]

    def _installed(self, uid: int, pattern: str) -> str:
        with suppress(Refusal):  # it exits 1 when nothing matches
            words = self.run(uid, "list-unit-files", "--no-legend", "--", pattern, timeout=_QUICK).split()
            return next((word for word in words if is_unit(word, TIMER_UNIT)), "")
        return ""

    def _with_state(self, uid: int, timer: Timer) -> Timer:
        """Only its state tells a stopped timer from an elapsed one, and from one whose service is running."""
        if not is_unit(timer.unit, TIMER_UNIT):
            return timer
        with suppress(Refusal):
            shown = self.run(uid, "show", "--property=SubState,Unit", "--", timer.unit, timeout=_QUICK)
            values = dict(line.split("=", 1) for line in shown.splitlines() if "=" in line)
            service = values.get("Unit", "")
            state = safe_line(values.get("SubState"), 40)
            return replace(timer, state=state, service=service if is_unit(service, ".service") else "")
        return timer
