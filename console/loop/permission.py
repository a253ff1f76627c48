"""The PermissionRequest hook. While the client shows its dialog, this offers the same request on a private socket.

Whoever connects is sent the request, and may send back a decision. The hook runs in every session, so it uses only
modules that are quick to load.
"""

import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress

from console.host import sockets
from console.host.descent import descends_from
from console.host.small_files import read_object
from console.loop.hook_table import HookCall
from console.sources.claude.folders import socket_folder
from console.sources.claude.permission.request import Dialog

_LOOK_EVERY = 0.2  # seconds
_DIALOG_OPENS_WITHIN = 2
# The client shows a background subagent's dialog only once its hooks have ended, so that wait must be short.
_SUBAGENT_DIALOG_OPENS_WITHIN = 0.2


def hold(call: HookCall) -> None:
    """Returns when a decision has been printed, the dialog has closed, or the client has gone."""
    if call.headless or not call.root or call.client is None:
        return
    entry_path = f"{call.root}/sessions/{call.client}.json"
    patience = _SUBAGENT_DIALOG_OPENS_WITHIN if call.payload.get("agent_id") else _DIALOG_OPENS_WITHIN
    entry = _entry_once_waiting(entry_path, patience)
    if entry is None:
        return
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ending, lambda *_: sys.exit(0))
    folder = socket_folder(call.root)
    os.umask(0o077)
    os.makedirs(folder, exist_ok=True)
    _clear_away_dead_sockets(folder)
    _Holder(call, call.client, folder, Dialog(call.payload, entry_path, entry, call.now)).serve()


def _entry_once_waiting(path: str, patience: float) -> dict[str, object] | None:
    """None if no dialog opens. The client may then be waiting for this hook, and nobody would know."""
    deadline = time.monotonic() + patience
    while True:
        entry = read_object(path)
        if str(entry.get("entrypoint")).startswith("sdk"):
            return None
        if entry.get("status") == "waiting":
            return entry
        if time.monotonic() > deadline:
            return None
        time.sleep(0.02)


def _clear_away_dead_sockets(folder: str) -> None:
    """Those of hooks that were killed. A name with a dot in front is about to be used."""
    for name in os.listdir(folder):
        with suppress(OSError):
            if not name.startswith(".") and _is_dead(f"{folder}/{name}"):
                os.unlink(f"{folder}/{name}")


def _is_dead(path: str) -> bool:
    try:
        with sockets.connected(path):
            return False
    except ConnectionRefusedError:
        return True


class _Holder:
    def __init__(self, call: HookCall, client: int, folder: str, dialog: Dialog) -> None:
        self._call = call
        self._client = client
        self._folder = folder
        self._dialog = dialog
        self._identity = os.urandom(8).hex()
        self._answers: object = {}  # to the earlier parts of a question
        self._is_decided = False

    @property
    def _path(self) -> str:
        return f"{self._folder}/{self._client}-{self._identity}"

    def serve(self) -> None:
        try:
            with sockets.listening(self._path) as server:
                while not self._is_over():
                    if select.select([server], [], [], _LOOK_EVERY)[0]:
                        with suppress(OSError), server.accept()[0] as line:
                            self._talk(line)
        finally:
            with suppress(OSError):
                os.unlink(self._path)

    def _is_over(self) -> bool:
        return self._is_decided or _nobody_reads_our_output() or self._dialog.has_closed()

    def _talk(self, line: socket.socket) -> None:
        line.settimeout(sockets.PATIENCE)
        held = {"id": self._identity, "since": self._call.now, "request": self._call.payload, "answers": self._answers}
        sockets.send(line, held)
        if answer := sockets.receive(line):
            sockets.send(line, {"refused": self._take(answer, sockets.peer_pid(line))})

    def _take(self, answer: dict[str, object], peer: int) -> str:
        """Why the answer was refused. Empty if it was taken."""
        if self._is_the_agents_own(peer):
            return "an agent's own processes may not answer its prompts"
        if self._is_over():
            self._is_decided = True
            return "the prompt has been answered in its terminal"
        if "decision" in answer:
            output = {"hookEventName": "PermissionRequest", "decision": answer["decision"]}
            print(json.dumps({"hookSpecificOutput": output}), flush=True)
            self._is_decided = True
        else:
            self._go_to_next_part(answer.get("answers"))
        return ""

    def _go_to_next_part(self, answers: object) -> None:
        """Each part has an id of its own. The new name also tells every console to look again."""
        before = self._path
        self._identity = os.urandom(8).hex()
        self._answers = answers
        os.rename(before, self._path)

    def _is_the_agents_own(self, peer: int) -> bool:
        marks = {f"CLAUDE_PID={self._client}", f"CLAUDE_CODE_SESSION_ID={self._call.payload.get('session_id')}"}
        if descends_from(peer, {self._client}, marks):
            return True
        try:
            os.getsid(peer)
        except ProcessLookupError:  # it has handed the connection on and gone, so nothing can be known of it
            return True
        return False


def _nobody_reads_our_output() -> bool:
    """The client's end closes however the client ends, by `kill -9` too."""
    output = select.poll()
    output.register(sys.stdout, select.POLLHUP)
    return any(events & (select.POLLHUP | select.POLLERR) for _, events in output.poll(0))
