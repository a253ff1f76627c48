"""Stands in for ssh: runs its command through a shell, as sshd does. The host's name picks a misbehaviour."""

import json
import os
import subprocess
import sys
import time

host, command = sys.argv[-2:]
hello = {"type": "hello", "protocol": 2, "clock": time.time()}


def say(*messages):
    print("\n".join(each if isinstance(each, str) else json.dumps(each) for each in messages), flush=True)


if host == "down":
    sys.exit("ssh: connect to host down port 22: Connection refused")
elif host in ("newer", "garbled", "flood", "silent"):
    lines = {
        "newer": [hello | {"protocol": 99}],
        "garbled": [hello, "{]"],
        "flood": [hello, "x" * (18 << 20)],
        "silent": [hello],
    }
    say(*lines[host])
    sys.stdin.read()
elif host in ("skewed", "lossy"):
    probe = subprocess.Popen(["sh", "-c", command], stdout=subprocess.PIPE)
    for data in probe.stdout:
        message = json.loads(data)
        if host == "lossy" and message["type"] == "outcome" and message["outcome"].get("ended"):
            os._exit(255)
        say(message | ({"clock": message["clock"] + 3600} if host == "skewed" and "clock" in message else {}))
else:
    say("Welcome! This line comes from a login script.")
    with open(f"{os.environ['HOME']}/connections", "a") as log:
        print(os.getpid(), file=log)
    os.execvp("sh", ["sh", "-c", f"exec {command}"])
