"""Stands in for Claude Code in a terminal: client.py TRANSCRIPT KEYLOG [dialog]. Logs every key that it is sent."""

import os
import sys
import time
import tty

from console.demo.scribe import Scribe

scribe, dialog, draft, rule = Scribe(sys.argv[1], time.time), len(sys.argv) > 3, "", "─" * 70
tty.setcbreak(0)
while True:
    shown = f"{rule}\n Do you want to proceed?\n ❯ 1. Yes\n   2. No" if dialog else f"{rule}\n❯\u00a0{draft}\n{rule}"
    print(f"\x1b[2J\x1b[H❯ an earlier prompt\n\n{shown}", flush=True)
    keys = os.read(0, 4096).decode()
    with open(sys.argv[2], "a") as log:
        log.write(keys)
    draft += keys
    if draft.endswith("\n") and not dialog:
        scribe.typed(draft.strip())
        scribe.armed(time.time() + 900, "<loop-wake> Carry on.", 900)
        scribe.ended()
        draft = ""
