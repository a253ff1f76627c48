"""Stands in for `systemctl --user`, and keeps its state in $STANDIN/units.json."""

import json
import os
import sys
from pathlib import Path

path = Path(os.environ["STANDIN"], "units.json")
state = json.loads(path.read_text())
verb, *names = (word for word in sys.argv[1:] if not word.startswith("-"))
if verb == state.get("fails"):
    sys.exit(f"Failed to {verb} unit")
if verb == "list-timers":
    print(json.dumps([{"unit": state["timer"], "next": state["next"] if state["active"] else None, "last": None}]))
    sys.exit()
if names == [state["timer"]]:
    key, value = {"enable": ("enabled", True), "disable": ("enabled", False), "stop": ("active", False)}.get(
        verb, ("active", True)
    )
    state[key] = value
state["log"].append(" ".join([verb, *names]))
path.write_text(json.dumps(state))
