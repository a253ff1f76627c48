"""A Stop hook that keeps a session at one task, with the state file and the messages that the Ralph plugin has."""

import json
import re
import sys
from pathlib import Path

payload = json.load(sys.stdin)
path = Path(".claude/ralph-loop.local.md")
if not path.exists():
    sys.exit()

_, head, prompt = path.read_text().split("---\n", 2)
fields = dict(row.split(": ", 1) for row in head.splitlines())
if fields["session_id"] != payload["session_id"]:
    sys.exit()

promise = f"<promise>{json.loads(fields['completion_promise'])}</promise>"
if promise in payload.get("last_assistant_message", ""):
    path.unlink()
    print(f"Ralph loop: Detected {promise}")
    sys.exit()

iteration = int(fields["iteration"]) + 1
draft = path.with_suffix(".new")
draft.write_text(re.sub(r"(?m)^iteration: .*", f"iteration: {iteration}", path.read_text()))
draft.replace(path)
print(json.dumps({"decision": "block", "reason": prompt, "systemMessage": f"Ralph iteration {iteration}"}))
