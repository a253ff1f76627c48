"""Stands in for the steward program by playing back its recorded runs: $DRY for a dry run, $REAL for any other."""

import json
import os
import sys
from pathlib import Path

if "--help" in sys.argv:
    sys.exit(print("usage: engram loop {status,apply,clear,propose-from-report,steward-once}"))
sys.stdin.read()  # as the real one does: a pipe left open would hang here
run = json.loads(Path(os.environ["DRY" if "--dry-run" in sys.argv else "REAL"]).read_text())
if "--dry-run" not in sys.argv and (stored := run["files_after"].get("loop-adjustment.json")):
    Path(os.environ["ENGRAM_LOOP_ADJUSTMENT_FILE"]).write_text(
        stored if isinstance(stored, str) else json.dumps(stored)
    )
print(run["stdout"], end="")
print(run["stderr"], end="", file=sys.stderr)
sys.exit(run["exit"])
