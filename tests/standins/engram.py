"""Stands in for the steward program, with the traps that the real one was recorded to have.

$STANDIN names a folder: `setup.json` there says how it behaves, and each call is logged to `calls.jsonl`.
"""

import json
import os
import sys
from pathlib import Path

folder, arguments = Path(os.environ["STANDIN"]), sys.argv[1:]
setup = json.loads((folder / "setup.json").read_text())
with (folder / "calls.jsonl").open("a") as log:
    null = os.path.samestat(os.fstat(0), os.stat(os.devnull))
    call = {"argv": arguments, "null_stdin": null, "cwd": os.getcwd(), "mode": os.environ.get("ENGRAM_MODE")}
    print(json.dumps(call), file=log)
stored = Path(os.environ.get("ENGRAM_LOOP_ADJUSTMENT_FILE") or Path.home() / ".engram/loop-adjustment.json")
given = (
    json.loads(arguments[arguments.index("--json") + 1]) if "--json" in arguments and arguments[0] == "loop" else None
)


def answer(document, code=0):
    print(json.dumps(document, indent=2))
    sys.exit(code)


if setup.get("unrelated"):
    sys.exit("engram: unknown command")
if "--help" in arguments:
    print("usage: engram loop {status,apply,clear,propose-from-report,steward-once}")
elif setup.get("crash"):
    sys.exit("Traceback (most recent call last):\nsqlite3.OperationalError: database is locked")
elif arguments[0] == "continuity":
    answer({"passed": setup["recalls"], "recall_ms": 12.0}, 0 if setup["recalls"] else 1)
elif arguments[1] == "clear":  # says `cleared` even when it keeps the file
    if not setup.get("keeps"):
        stored.unlink()
    answer({"cleared": True, "active": False})
elif arguments[1] == "apply":  # ignores --dry-run
    stored.write_text(json.dumps(given))
    answer({"applied": True, "warnings": []})
else:
    debt = given if given is not None else setup.get("debt")
    regime = "offline" if debt is None else "debt_heavy" if debt.get("deferred_evidence", 0) >= 100 else "healthy"
    adjustment = {"regime": regime, "reason": "deferred≈900", "ttl_hours": 12, "budgets": {"evidence_drain": 1000}}
    applied, mop = regime != "healthy" and "--dry-run" not in arguments, None
    if applied:  # an `offline` one too, over whatever was there
        stored.write_text(json.dumps(adjustment))
    if applied and "--mop" in arguments:
        mop = {
            "mop": {"evidence_drain": {"rejected": 600}, "stale": {"rejected": 300}, "cue_hygiene": {"skipped": True}}
        }
        if setup.get("server_up"):
            mop = {"returncode": 2, "raw": ""}
            print("hygiene: the server is up, so the store may not be opened", file=sys.stderr)
    answer(
        {
            "status": "ok",
            "regime": regime,
            "applied": applied,
            "adjustment": adjustment,
            "debt_before": debt,
            "mop": mop,
        }
    )
