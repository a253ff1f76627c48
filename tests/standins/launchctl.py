"""Stands in for `launchctl`, by its manual. It runs the job that it is given, and keeps the pid in ~/launchd-job."""

import os
import plistlib
import signal
import subprocess
import sys
from pathlib import Path

loaded = Path.home() / "launchd-job"
verb, target, *paths = sys.argv[1:]
if verb == "print" and target.count("/") > 1 and not loaded.exists():
    sys.exit("Could not find service")
if verb == "bootstrap":
    if loaded.exists():
        sys.exit("Bootstrap failed")
    job = plistlib.loads(Path(paths[0]).read_bytes())
    environment = job["EnvironmentVariables"] | {"HOME": str(Path.home())}
    with open(job["StandardOutPath"], "a") as log:
        loaded.write_text(str(subprocess.Popen(job["ProgramArguments"], env=environment, stdout=log, stderr=log).pid))
if verb == "bootout":
    os.kill(int(loaded.read_text()), signal.SIGTERM)
    loaded.unlink()
