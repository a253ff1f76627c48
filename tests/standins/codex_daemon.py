"""A daemon that holds one thread, and answers each method with what `answers.json` in its Codex home says.

It is for the answers that the real one does not give. Run with the home, the thread and the socket's path.
"""

import fcntl
import json
import os
import sys
from pathlib import Path

from websockets.sync.server import unix_serve

home = Path(sys.argv[1])


def converse(client):
    for frame in client:
        request = json.loads(frame)
        with (home / "requests.jsonl").open("a") as log:
            print(frame, file=log)
        answers = json.loads((home / "answers.json").read_text())
        for answer in answers.get(request.get("method"), []):
            if answer is None:
                return
            client.send(answer if isinstance(answer, str) else json.dumps({"id": request["id"]} | answer))


with (home / f"thread-writer-locks/{sys.argv[2]}.lock").open() as lock, unix_serve(converse, sys.argv[3]) as server:
    fcntl.flock(lock, fcntl.LOCK_EX)
    (home / "app-server-control/app-server-control.sock").symlink_to(sys.argv[3])
    print(os.getpid(), flush=True)
    server.serve_forever()
