"""Stands in for Claude Code in a terminal: client.py TRANSCRIPT KEYLOG [dialog]. Logs every key that it is sent.

As the real one does, it asks for bracketed pastes, and shows a dim placeholder in its empty box. It makes an
attachment of the path of an image or a PDF. After the word "vanish", it draws no box.
"""

import os
import re
import sys
import textwrap
import time
import tty

from console.demo.scribe import Scribe

RULE = "─" * 70
PLACEHOLDER = "\x1b[7mS\x1b[0;2mend a message to try again\x1b[0m"
DIALOG = f"{RULE}\n Do you want to proceed?\n ❯ 1. Yes\n   2. No"

scribe, dialog, draft = Scribe(sys.argv[1], time.time), sys.argv[3:] == ["dialog"], ""
tty.setcbreak(0)
while True:
    rows = "\n  ".join(textwrap.wrap(draft, 66)) or PLACEHOLDER
    box = f"{RULE}\n❯\u00a0{rows}\n{RULE}"
    box = "" if "vanish" in draft else box
    print(f"\x1b[?2004h\x1b[2J\x1b[H❯ an earlier prompt\n\n{DIALOG if dialog else box}", flush=True)
    keys = re.sub(r"\x1b\[20[01]~", "", os.read(0, 4096).decode())
    with open(sys.argv[2], "a") as log:
        log.write(keys)
    draft = "" if keys == "\x15" else draft + re.sub(r"/\S+\.(png|pdf)", "[Image #1]", keys)
    if keys == "\n" and not dialog:
        scribe.typed(draft.strip())
        scribe.armed(time.time() + 900, "<loop-wake> Carry on.", 900)
        scribe.ended()
        draft = ""
