"""Stands in for ENGRAM's Codex bridge, which no registry has: its pid file and its status, each second.

Run with the path of a `codex-wake` folder. The status takes its other keys from `wanted.json` there.
"""

import json
import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

folder = Path(sys.argv[1])
(folder / "watcher.pid").write_text(f"{os.getpid()}\n")
status = {"status_version": 2, "running": True, "pid": os.getpid(), "started_at": datetime.now(UTC).isoformat()}
status |= {"mode": "idle", "detail": "", "queue_depth": 0}
while True:
    now = {"last_cycle_at": datetime.now(UTC).isoformat()} | json.loads((folder / "wanted.json").read_text())
    (folder / "status.new").write_text(json.dumps(status | now))
    (folder / "status.new").replace(folder / "status.json")
    time.sleep(1)
