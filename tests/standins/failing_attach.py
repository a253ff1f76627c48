"""Stands in for tmux, and passes everything on to the real one except an attach."""

import os
import shutil
import sys

if "attach-session" in sys.argv:
    sys.exit("open terminal failed: not a terminal")
os.execv(shutil.which("tmux", path=os.pathsep.join(os.get_exec_path()[1:])), ["tmux", *sys.argv[1:]])
