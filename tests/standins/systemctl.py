"""Stands in for `systemctl --user` with one timer, as systemd 252 answers. Its state is in $STANDIN/units.json."""

import json
import os
import sys
from pathlib import Path

CHANGES = {
    "enable": {"enabled": True},
    "disable": {"enabled": False},
    "restart": {"active": True},
    "start": {"active": True},
    "stop": {"active": False},
}

path = Path(os.environ["STANDIN"], "units.json")
state = json.loads(path.read_text())
timer = state["timer"]
verb, *names = (word for word in sys.argv[1:] if not word.startswith("-"))
if verb == state.get("fails"):
    sys.exit(f"Failed to {verb} unit")
if verb == "list-timers":  # one that is both stopped and disabled is not listed
    row = {"unit": timer, "next": state["next"] if state["active"] else None, "last": state.get("last", 0)}
    print(json.dumps([row] if state["active"] or state["enabled"] else []))
elif verb == "list-unit-files":
    print(timer, "enabled" if state["enabled"] else "disabled", "enabled")
elif verb == "show":
    running = "waiting" if state["next"] else state.get("unarmed", "elapsed")
    print(f"Unit={timer.replace('.timer', '.service')}\nSubState={running if state['active'] else 'dead'}")
else:
    if timer in names:
        state |= CHANGES[verb]
    state["log"].append(" ".join([verb, *names]))
    path.write_text(json.dumps(state))
