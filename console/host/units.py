"""An agent's systemd user units."""

import json
import os
import re

from console.host.files import as_dict, as_list
from console.host.programs import output
from console.model.base import Refusal
from console.model.codex import Timer
from console.model.text import safe_line
from console.model.times import as_time

WAKE_UNIT = "codex-umwelt-wake.service"
TIMER_UNIT = "codex-loop-heartbeat.timer"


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
        listing = self.run(uid, "list-timers", "--all", "--output=json", "--", unit or f"*{TIMER_UNIT}", timeout=3)
        try:
            rows = [as_dict(row) for row in as_list(json.loads(listing))]
        except (ValueError, RecursionError):
            raise Refusal("this systemd cannot list its timers as JSON") from None
        timers = [
            Timer(safe_line(row.get("unit")), *(as_time(row.get(key), 10**6) for key in ("next", "last")))
            for row in rows
        ]
        if not timers and unit is None:
            raise Refusal("systemd lists no heartbeat timer")
        return min(timers, key=lambda timer: timer.next or float("inf"), default=Timer(unit or "", None))
