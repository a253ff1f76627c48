"""The watcher as a process of its own, where there is no service manager."""

import json
import os
import signal
import subprocess
from contextlib import suppress

from console.config.settings import state_folder
from console.host import writing
from console.host.patience import comes_true
from console.host.processes import Processes
from console.host.small_files import read_object
from console.setup.services.service import STOP_WAIT, log_path, watch_command

# They would tie the watcher, and each client that it resumes, to the pane or the session in which `setup` was run.
_OF_THE_CALLER = "TMUX TMUX_PANE CLAUDECODE CLAUDE_PID CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SESSION_ID INVOCATION_ID"


class Detached:
    name = "a detached process, as there is no service manager here"

    def __init__(self) -> None:
        self._record = f"{state_folder()}/detached-watcher.json"

    def is_installed(self) -> bool:
        return os.path.lexists(self._record)

    def where_to_read(self) -> str:
        return log_path()

    def start(self) -> list[str]:
        self._stop()
        writing.make_folder_of(self._record)
        environment = {name: value for name, value in os.environ.items() if name not in _OF_THE_CALLER.split()}
        writing.write(log_path(), b"", like=writing.PRIVATE)
        with writing.explained("start the watcher"), open(log_path(), "ab") as log:
            watcher = subprocess.Popen(
                watch_command(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=os.path.expanduser("~"),
                env=environment,
                start_new_session=True,
            )
        record = {"pid": watcher.pid, "start": Processes().start(watcher.pid)}
        try:
            writing.write(self._record, json.dumps(record).encode(), like=writing.PRIVATE)
        except BaseException:  # with no record, it could never be found again
            watcher.kill()
            raise
        return [
            f"Started a detached watcher, pid {watcher.pid}, which writes to {log_path()}.",
            "A restart of the host will end it. Run `engram-console setup` again after one.",
        ]

    def _running_pid(self) -> int | None:
        """By its start time too, since another process may have that id by now."""
        record = read_object(self._record)
        pid = record.get("pid")
        if not isinstance(pid, int) or not record.get("start"):
            return None
        return pid if Processes().start(pid) == record["start"] else None

    def _stop(self) -> None:
        for how in (signal.SIGTERM, signal.SIGKILL):
            pid = self._running_pid()
            if pid is None:
                return
            with writing.explained(f"stop the watcher, pid {pid}"), suppress(ProcessLookupError):
                os.kill(pid, how)
            comes_true(lambda: self._running_pid() is None, STOP_WAIT)

    def remove(self) -> list[str]:
        self._stop()
        writing.remove(self._record)
        return ["Stopped the detached watcher."]
